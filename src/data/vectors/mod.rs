//! Vectors: their values, how a measure transforms them, and the f32 records that filters compare.

pub mod device_source;
pub mod frame;
pub mod half;
pub mod input;
pub mod items;
pub mod lift;
pub mod norm;
pub mod periodic;
pub mod scalar;
pub mod sphere;
pub mod table;
pub mod transform;
pub mod values;
