//! Joins against a naive oracle. Every test needs an adapter; a software one will do.

mod api;
mod bad_input;
mod boundaries;
mod embedded;
mod expected;
mod known_traps;
mod margins;
mod measures;
mod memory;
mod metric;
mod nearest;
mod oracle;
mod precision;
mod properties;
mod sets;
mod setups;
mod shaders;
mod strings;
mod table;
mod tuning;
