//! Tests that need the crate's insides, and span its layers.

mod buffers;
mod faults;
mod lost_devices;
mod portability;
