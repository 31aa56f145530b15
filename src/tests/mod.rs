//! Tests that need the crate's insides, and span its layers.

mod binary64;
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

use crate::Engine;
use crate::base::runtime::lock;
use crate::plan::Slowdown;

/// Gives an automatic engine the profile of a machine whose CPU loses to any adapter, a software one
/// included. The CPU's own batches would correct that in time, so it holds for the next few joins.
fn believe_the_cpu_slow(engine: &Engine) {
    lock(&engine.0.experience).cpu = Slowdown::new(1e60);
}
