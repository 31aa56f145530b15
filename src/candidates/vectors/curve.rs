//! A Hilbert curve through the bulk of the records, in up to three dimensions.

use super::profile::Profile;
use crate::gpu::shader_struct;

shader_struct! {
    /// `shaders/candidates/nearest/curve.wgsl` explains it.
    #[derive(Default)]
    pub struct Curve as "Curve" {
        origins: [f32; 4],
        scales: [f32; 4],
        axes: [u32; 4],
        halvings: [u32; 4],
    }
}

impl Curve {
    /// `None` unless its keys tell the distinct points of a `sample` apart. Where they do not, a
    /// cluster would stay unsorted, and a search in it would take quadratic time.
    pub fn fit(profile: &Profile, sample: &[f64]) -> Option<Self> {
        let (frame, extents) = (&profile.frame, profile.extents());
        if extents.len() > 3 {
            return None;
        }
        // A sample's range leaves out a thousandth of the points at each end.
        let side = |axis: u32| {
            extents.get(axis as usize).map_or(0.0, |[low, high]| (high - low) * 1.25) + 1e-9
        };
        let mut curve = Self { axes: [0, 1, 2, 3], ..Self::default() };
        curve.axes[..3].sort_by(|&a, &b| side(b).total_cmp(&side(a)));
        let longest = side(curve.axes[0]);
        for (halvings, &axis) in curve.halvings.iter_mut().zip(&curve.axes[..3]) {
            *halvings = ((longest / side(axis)).log2() as u32).min(u32::BITS);
            let low = extents.get(axis as usize).map_or(0.0, |[low, _]| *low);
            curve.origins[axis as usize] = (low - side(axis) / 10.0) as f32;
            curve.scales[axis as usize] = (f64::from(*halvings).exp2() / longest) as f32;
        }

        let turns =
            (0..u32::BITS).flat_map(|level| (0..3).filter(move |&at| level >= curve.halvings[at]));
        let mut cell_counts = [1.0; 3];
        turns.take(u32::BITS as usize).for_each(|at| cell_counts[curve.axes[at] as usize] *= 2.0);
        let cell_and_point = |point: &'_ [f64]| {
            let cell: [u32; 3] = std::array::from_fn(|at| {
                let value =
                    frame.axes.get(at).map_or(0.0, |&(axis, _)| frame.place(at, point[axis]));
                let along = ((value as f32 - curve.origins[at]) * curve.scales[at]).clamp(0.0, 1.0);
                (f64::from(along) * cell_counts[at]) as u32
            });
            (cell, std::array::from_fn(|axis| point.get(axis).map_or(0, |value| value.to_bits())))
        };
        let mut cells: Vec<([u32; 3], [u64; 3])> =
            sample.chunks(extents.len()).map(cell_and_point).collect();
        cells.sort_unstable();
        cells.dedup();
        (cells.windows(2).filter(|pair| pair[0].0 == pair[1].0).count() < 2).then_some(curve)
    }
}
