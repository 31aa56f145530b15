//! The public face: engines, joins, indexes, neighbour lists, buffers and frames, and the self-test.

pub mod engine;
pub mod index;
pub mod interop;
pub mod join;
pub mod neighbor_list;
pub mod selftest;
