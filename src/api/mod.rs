//! The public face: engines, joins, indexes, buffers and frames, and the self-test.

pub mod engine;
pub mod index;
pub mod interop;
pub mod join;
pub mod selftest;
