//! A block of vectors on the host: the GPU's frame, indexes and filters, on rayon and SIMD.

pub mod block;
mod byte_filter;
pub mod byte_instruction;
pub mod tile_filter;
pub mod tile_pair;
pub mod tiles;
