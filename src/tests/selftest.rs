//! The self-test leaves no kernel out.

use std::collections::BTreeSet;

use super::portability::{kernels, matrix_kernels};
use crate::{Device, Engine};

/// The command line's test runs the usual forms of the kernels, so this one runs those for FXC.
#[test]
fn the_selftest_compiles_every_family_of_kernels() {
    let mut builder = Engine::builder().device(Device::Gpu);
    builder.request.poses_as_fxc = true;
    let mut expected = kernels();
    // The trial only times a device, and has no result to check. FXC is spared the bytes.
    let left_out = ["gpu/trial.wgsl", "candidates/vectors/tile_bytes.wgsl"];
    expected.retain(|kernel| !left_out.contains(&kernel.path));
    if builder.clone().build().unwrap().0.gpu().unwrap().matrix_units.is_some() {
        expected.extend(matrix_kernels(true));
    }
    let report = builder.selftest().unwrap();
    assert!(report.passed(), "{report}");
    let compiled: BTreeSet<_> = report.compilations.iter().map(|it| it.path).collect();
    let expected: BTreeSet<_> = expected.iter().map(|it| it.path).collect();
    let differing: Vec<_> = expected.symmetric_difference(&compiled).collect();
    assert!(differing.is_empty(), "{differing:?}\n{report}");
}
