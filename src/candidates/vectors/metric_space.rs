//! Vectors as packed records, for the algorithms that know only a metric.

use std::sync::Arc;

use super::device::tiles::with_norm;
use crate::base::error::Result;
use crate::candidates::metric::{MetricSpace, Slack};
use crate::candidates::packed::{LayoutCache, PackedPair, Space};
use crate::data::records::{Candidate, Chunk, Quad, Records, Shape};
use crate::data::vectors::frame::{Frame, Precision};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::transform::Transform;
use crate::exec::{Rows, Side};
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;
use crate::measures::common::criterion::Criterion;
use crate::measures::common::margin::{Extent, Margin};

pub const PRECISIONS: [Precision; 3] =
    [Precision::Lattice, Precision::Lossless, Precision::Rounded];

shader_struct! {
    pub struct MeasureUniform as "VectorMeasure" {
        margin: Margin,
        padding: [u32; 2],
        columns: u32,
        padding_after: [u32; 3],
    }
}

/// What an index keeps of such a join: the frame, and the layouts in it.
pub struct MetricCache {
    pub transform: Transform,
    pub frame: Frame,
    /// The greatest radius that the frame can answer.
    pub reach: f64,
    pub layouts: Arc<LayoutCache>,
}

pub fn complete(kernel: Variant, norm: Norm) -> Variant {
    with_norm(kernel.with_file("candidates/vectors/metric_space.wgsl"), norm)
}

#[derive(Clone)]
pub struct VectorSpace<'s> {
    pub left: Option<Vectors<'s>>,
    pub right: Vectors<'s>,
    pub criterion: Criterion,
    pub own_radii: Option<Arc<[f64]>>,
    pub kept: Arc<MetricCache>,
    /// For records of each grade.
    pub margins: [Margin; 3],
}

impl<'s> VectorSpace<'s> {
    fn side(&self, side: Side) -> &Vectors<'s> {
        self.left.as_ref().filter(|_| side == Side::Left).unwrap_or(&self.right)
    }

    fn shape(&self) -> Shape {
        Shape { columns: self.kept.frame.axes.len().div_ceil(4), signature_columns: 0 }
    }

    fn margin(&self, [left, right]: [&Records; 2]) -> &Margin {
        &self.margins[usize::from(left.grade.max(right.grade))]
    }

    /// Calls `each` with the sum between the query and each of `places`.
    #[inline(always)]
    fn sums(
        &self,
        [left, right]: [&Records; 2],
        query: u32,
        places: impl Iterator<Item = u32>,
        mut each: impl FnMut(f32),
    ) {
        let own: Vec<Quad> =
            (0..left.shape.columns).map(|column| left.quad(query, column)).collect();
        let sum_to = |norm: Norm, place: u32| {
            let mut sums = [0.0; 4];
            for (column, own) in own.iter().enumerate() {
                for ((sum, &own), other) in sums.iter_mut().zip(own).zip(right.quad(place, column))
                {
                    *sum = norm.add(*sum, f32::from_bits(own) - f32::from_bits(other));
                }
            }
            match norm {
                Norm::Chebyshev => sums.into_iter().fold(0.0, f32::max),
                _ => (sums[0] + sums[1]) + (sums[2] + sums[3]),
            }
        };
        match self.criterion.norm() {
            Norm::Euclidean => places.for_each(|place| each(sum_to(Norm::Euclidean, place))),
            Norm::Manhattan => places.for_each(|place| each(sum_to(Norm::Manhattan, place))),
            Norm::Chebyshev => places.for_each(|place| each(sum_to(Norm::Chebyshev, place))),
        }
    }
}

fn extent_of(head: Quad) -> Extent {
    Extent { size: f32::from_bits(head[1]), largest: f32::from_bits(head[3]) }
}

impl Space for VectorSpace<'_> {
    fn len(&self, side: Side) -> u32 {
        self.side(side).len() as u32
    }

    fn is_self_join(&self) -> bool {
        self.left.is_none()
    }

    fn is_mutual(&self) -> bool {
        self.left.is_none() && self.own_radii.is_none()
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        let (left, right) = (self.side(Side::Left).table(), self.right.table());
        self.criterion.value_of_rows(&left, left_id, &right, right_id)
    }

    fn accepts(&self, left_id: u32, right_id: u32) -> bool {
        let own =
            self.own_radii.as_ref().map(|radii| self.criterion.at_rank(radii[left_id as usize]));
        own.unwrap_or(self.criterion).accepts(self.value(left_id, right_id))
    }

    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        let (table, frame, shape) = (self.side(side).table(), &self.kept.frame, self.shape());
        let fill = |Chunk { places, rows, .. }: Chunk| {
            let (ids, words) = (&ids[places], frame.record_words());
            let mut records = vec![0; ids.len() * words];
            let precision =
                frame.pack(&table, &Rows::List(ids.to_vec()), 0..ids.len(), &mut records);
            for (row, record) in rows.chunks_mut(1 + shape.columns).zip(records.chunks(words)) {
                let coordinates = &record[..table.dimensions];
                let extent = Extent::of(self.criterion.norm(), bytemuck::cast_slice(coordinates));
                row[0] = [record[words - 1], extent.size.to_bits(), 0, extent.largest.to_bits()];
                row[1..].as_flattened_mut()[..coordinates.len()].copy_from_slice(coordinates);
            }
            precision as u8
        };
        Records::build(side, shape, ids.len(), |_| 0, fill)
    }

    fn record_bytes(&self, len: u32) -> u64 {
        self.shape().bytes(len.into())
    }

    fn steps(&self, _: Quad) -> u32 {
        8 + self.shape().columns as u32
    }

    fn complete(&self, kernel: Variant) -> Variant {
        complete(kernel, self.criterion.norm())
    }

    fn uniform(&self, left: &Records, right: &Records) -> Vec<u32> {
        let (margin, columns) = (*self.margin([left, right]), self.shape().columns as u32);
        bytemuck::cast_slice(&[MeasureUniform {
            margin,
            padding: [0; 2],
            columns,
            padding_after: [0; 3],
        }])
        .to_vec()
    }

    fn retain_matches(
        &self,
        packed_pair: &PackedPair,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64 {
        let (sides @ [left, right], mut rechecks) = (packed_pair.sides(), 0);
        let thresholds =
            self.margin(sides).thresholds(self.criterion.norm(), extent_of(left.head(query)));
        let mut sums = Vec::with_capacity(candidates.len());
        self.sums(sides, query, candidates.iter().map(|it| it.place), |sum| sums.push(sum));
        let mut sums = sums.into_iter();
        candidates.retain(|candidate| match sums.next() {
            Some(sum) if sum <= thresholds.sure => true,
            Some(sum) if sum <= thresholds.possible => {
                rechecks += 1;
                self.accepts(left.head(query)[0], right.head(candidate.place)[0])
            }
            _ => false,
        });
        rechecks
    }
}

impl MetricSpace for VectorSpace<'_> {
    /// `docs/exactness.md` derives it.
    fn slack(&self) -> Slack {
        let factor = Norm::error_factor(self.kept.frame.axes.len()).powi(3) as f32;
        Slack { factor, term: self.margins[0].base * factor }
    }

    fn reach(&self, packed_pair: &PackedPair, query: u32) -> f32 {
        let (margin, head) =
            (self.margin(packed_pair.sides()), packed_pair.left.records.head(query));
        margin.outer + margin.error(self.criterion.norm(), extent_of(head).size)
    }

    fn distances(&self, sides: [&Records; 2], query: u32, places: &[u32], _: f32, out: &mut [f32]) {
        let (mut out, norm) = (out.iter_mut(), self.criterion.norm());
        self.sums(sides, query, places.iter().copied(), |sum| {
            out.next()
                .into_iter()
                .for_each(|distance| *distance = norm.length_at(sum.into()) as f32);
        });
    }
}
