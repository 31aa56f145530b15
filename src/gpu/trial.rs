//! Times a kernel for a moment, before any join depends on how fast the device is.

use super::compose::{GROUP_SIZE, Variant};
use super::memory::{Allocator, Buffer};
use super::pipeline::Kernel;
use super::recorder::Recorder;
use crate::base::error::Result;
use crate::base::runtime::Stopwatch;

/// A dispatch of this length hides the round trip of its submission.
const LEAST_SECONDS: f64 = 2e-3;
/// An idle GPU needs about so long to raise its clock.
const MOST_SECONDS: f64 = 0.05;
/// A quarter of what one dimension of a dispatch allows.
pub const MOST_GROUPS: u32 = 1 << 14;
const TURNS: u32 = 64;

pub fn variant() -> Variant {
    Variant::of("gpu/trial.wgsl").with("TURNS", TURNS)
}

/// The seconds that a thread takes for a turn of a kernel that loads, shares and multiplies as joins do.
/// The trial ends as soon as that is below `expected`.
pub async fn seconds_a_turn(allocator: Allocator<'_>, expected: f64) -> Result<f64> {
    let (kernel, values) = (allocator.gpu.kernel(variant())?, allocator.filled(&[0; 1 << 14])?);
    let turns = f64::from(TURNS * GROUP_SIZE);
    Ok(seconds_a_group(allocator, &kernel, &[("values", &values)], expected * turns).await? / turns)
}

/// The least seconds that a workgroup of `kernel` took, in ever larger dispatches. Every workgroup up
/// to [`MOST_GROUPS`] has to have the same work. The trial ends as soon as that is below `expected`.
pub async fn seconds_a_group(
    allocator: Allocator<'_>,
    kernel: &Kernel,
    buffers: &[(&str, &Buffer)],
    expected: f64,
) -> Result<f64> {
    let time = async |groups| {
        let (stopwatch, record) =
            (Stopwatch::start(), |it: &mut Recorder| it.dispatch(kernel, groups, buffers));
        allocator.run("a trial of its speed", record).await.map(|_| stopwatch.seconds())
    };
    // Some drivers finish compiling at the first dispatch.
    time(1).await?;
    let (mut groups, mut least, mut spent) = (4, f64::INFINITY, 0.0);
    while spent < MOST_SECONDS && least > expected {
        let seconds = time(groups).await?;
        (least, spent) = (least.min(seconds / f64::from(groups)), spent + seconds);
        if seconds < LEAST_SECONDS {
            groups = MOST_GROUPS.min(4 * groups);
        }
    }
    Ok(least)
}
