//! Joins against a naive oracle. Every test needs an adapter; a software one will do.

mod api;
mod bad_input;
mod boundaries;
mod clustering;
mod embedded;
mod expected;
mod index_files;
mod known_traps;
mod margins;
mod measures;
mod memory;
mod metric;
mod nearest;
mod oracle;
mod own_radii;
mod periodic;
mod precision;
mod properties;
mod sets;
mod setups;
mod shaders;
mod spheres;
mod strings;
mod table;
mod totals;
mod tuning;
