//! A Hilbert curve through the bulk of the records, with keys as long as their clumps need.

use super::profile::Profile;
use crate::gpu::shader_struct;

/// Each axis makes the boxes along a curve overlap more, and these fill two quads of a record.
pub const MOST_CURVE_AXES: usize = 7;
/// Most pairs are closer along such an axis than the k-th is to its query, so a split there prunes little.
const MOST_LEFT_OUT_DEVIATION: f64 = 0.5;
/// A key fills at most a quad, and each of its words takes a sort.
const MOST_KEY_WORDS: u32 = 4;

shader_struct! {
    #[derive(Default)]
    pub struct CurveAxis as "CurveAxis" {
        coordinate: u32,
        origin: f32,
        scale: f32,
        halvings: u32,
    }
}

shader_struct! {
    /// `shaders/candidates/nearest/curve.wgsl` explains it.
    #[derive(Default)]
    pub struct Curve as "Curve" {
        axes: [CurveAxis; MOST_CURVE_AXES],
        key_words: u32,
        padding: [u32; 3],
    }
}

impl Curve {
    /// The curve with the shortest keys that tell the distinct points of a `sample` apart, if any do.
    /// Where they do not, a clump would stay unsorted, and a search in it would take quadratic time.
    ///
    /// It runs through the leading axes alone. So any others have to be too short to prune at the usual
    /// `distance` of a query's k-th.
    pub fn fit(profile: &Profile, sample: &[f64], distance: f64) -> Option<Self> {
        let (extents, axes) = (profile.extents(), &profile.frame.axes);
        let is_short = |&(axis, _): &(usize, f64)| {
            let values = sample.iter().skip(axis).step_by(axes.len());
            let len = values.len() as f64;
            let mean = values.clone().sum::<f64>() / len;
            (values.map(|value| (value - mean).powi(2)).sum::<f64>() / len).sqrt()
                <= MOST_LEFT_OUT_DEVIATION * distance
        };
        if !axes.iter().skip(MOST_CURVE_AXES).all(is_short) {
            return None;
        }
        // A sample's range leaves out a thousandth of the points at each end.
        let side = |at: usize| (extents[at][1] - extents[at][0]) * 1.25 + 1e-9;
        let mut coordinates: Vec<usize> = (0..extents.len()).collect();
        coordinates.sort_by(|&a, &b| side(b).total_cmp(&side(a)));
        let longest = side(coordinates[0]);
        let mut axes = [CurveAxis { halvings: u32::BITS, ..CurveAxis::default() }; MOST_CURVE_AXES];
        for (axis, at) in axes.iter_mut().zip(coordinates) {
            let halvings = ((longest / side(at)).log2() as u32).min(u32::BITS);
            *axis = CurveAxis {
                coordinate: at as u32,
                origin: (extents[at][0] - side(at) / 10.0) as f32,
                scale: (f64::from(halvings).exp2() / longest) as f32,
                halvings,
            };
        }
        let mut curves =
            (1..=MOST_KEY_WORDS).map(|key_words| Self { axes, key_words, padding: [0; 3] });
        curves.find(|curve| curve.resolves(profile, sample))
    }

    /// Whether at most one pair of distinct points of `sample` shares a key.
    fn resolves(&self, Profile { frame, .. }: &Profile, sample: &[f64]) -> bool {
        let takes_turn = |level| move |&at: &usize| level >= self.axes[at].halvings;
        let turns = (0..u32::BITS).flat_map(|level| (0..MOST_CURVE_AXES).filter(takes_turn(level)));
        let mut cell_counts = [1.0; MOST_CURVE_AXES];
        turns.take((self.key_words * u32::BITS) as usize).for_each(|at| cell_counts[at] *= 2.0);
        let cell_of = |point: &[f64]| -> [u32; MOST_CURVE_AXES] {
            std::array::from_fn(|at| {
                let CurveAxis { coordinate, origin, scale, .. } = self.axes[at];
                let (axis, _) = frame.axes[coordinate as usize];
                let value = frame.place(coordinate as usize, point[axis]) as f32;
                // The shader's last cell includes the end of the axis.
                let along = ((value - origin) * scale).clamp(0.0, 1.0f32.next_down());
                (f64::from(along) * cell_counts[at]) as u32
            })
        };
        let mut cells: Vec<(_, &[u64])> = sample
            .chunks(frame.axes.len())
            .map(|point| (cell_of(point), bytemuck::cast_slice(point)))
            .collect();
        cells.sort_unstable();
        cells.dedup();
        cells.windows(2).filter(|pair| pair[0].0 == pair[1].0).count() < 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Half of the points fill the unit cube, and the others a cube of this `side` inside it.
    fn key_words(dimensions: usize, side: f64) -> Option<u32> {
        let mut random = fastrand::Rng::with_seed(1);
        let value =
            |at| if at < 500 * dimensions { random.f64() } else { 0.3 + side * random.f64() };
        let sample: Vec<f64> = (0..1000 * dimensions).map(value).collect();
        let profile = Profile::new(&sample, dimensions, 1000, [0.01, f64::INFINITY], true);
        Curve::fit(&profile, &sample, 0.1).map(|curve| curve.key_words)
    }

    #[test]
    fn keys_are_as_long_as_the_clumps_need() {
        assert_eq!([1.0, 1e-3, 1e-12].map(|side| key_words(3, side)), [Some(1), Some(2), None]);
        assert_eq!([1.0, 1e-3, 1e-4].map(|side| key_words(7, side)), [Some(1), Some(3), Some(4)]);
        assert_eq!(key_words(8, 1.0), None);
    }
}
