//! A block of vectors on the host: the GPU's frame, indexes and filters, on rayon and SIMD.

pub mod block;
pub mod byte_filter;
pub mod tile_filter;
pub mod tiles;
