//! Tests that need the crate's insides, and span its layers.

mod buffers;
mod cold_start;
mod device_tables;
mod dropped;
mod exported;
mod faults;
mod lost_devices;
mod mirrored;
mod mishaps;
mod portability;
mod selftest;
