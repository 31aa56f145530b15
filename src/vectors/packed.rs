//! Vectors as packed records, for the algorithms that know only a metric.

use std::sync::Arc;

use super::condition::{Condition, Repeats};
use super::data::Vectors;
use super::frame::{Frame, Precision};
use super::gpu::tiles::with_norm;
use super::index;
use super::input::Points;
use super::margin::{Extent, Margin};
use super::metric::Criterion;
use super::norm::{Norm, Radii};
use super::profile::Profile;
use super::survey::sample;
use super::view::Lens;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::lock;
use crate::base::tuning::{Filter, Wishes};
use crate::candidates::Survey;
use crate::exec::{Rows, Side};
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;
use crate::metric::{self, MetricSpace, Slack};
use crate::packed::{Candidate, Chunk, Meeting, PackedSurvey, Quad, Records, Shape, Shelf, Space};

const PRECISIONS: [Precision; 3] = [Precision::Lattice, Precision::Lossless, Precision::Rounded];

shader_struct! {
    pub struct MeasureUniform as "VectorMeasure" {
        margin: Margin,
        padding: [u32; 2],
        columns: u32,
        padding_after: [u32; 3],
    }
}

/// What an index keeps of such a join: the frame, and the layouts in it.
pub struct Kept {
    pub lens: Lens,
    pub frame: Frame,
    /// The greatest radius that the frame can answer.
    pub reach: f64,
    pub shelf: Arc<Shelf>,
}

pub fn is_wished(wishes: &Wishes) -> bool {
    let walks = wishes.tuning.filter == Some(Filter::PerQuery);
    matches!(
        (wishes.algorithm, walks),
        (Algorithm::Lc | Algorithm::Sss, _) | (Algorithm::NestedLoop, true)
    )
}

pub fn complete(kernel: Variant, norm: Norm) -> Variant {
    with_norm(kernel.with_file("vectors/packed.wgsl"), norm)
}

/// `left` is `None` in a self-join.
pub fn survey<'s>(
    (left, right): (Option<&Vectors<'s>>, &Vectors<'s>),
    condition: &Condition,
    index: Option<&index::Kept>,
    wishes: &Wishes,
    control: &Control,
) -> Result<Box<dyn Survey + 's>> {
    if wishes.tuning.filter.is_some_and(|filter| filter != Filter::PerQuery) {
        let message =
            format!("`{}` compares no tiles, so it takes no such filter", wishes.algorithm);
        return Err(Error::new(ErrorKind::InvalidOption, message));
    }
    let lens = condition.lens(Repeats::Impossible);
    let criterion = condition.criterion_under(&lens);
    let read = |vectors: &Vectors<'s>| vectors.on_host(control)?.seen_through(&lens);
    let (left, right) = (left.map(read).transpose()?, read(right)?);
    let dimensions = right.table().dimensions;
    let radii = criterion.radii(dimensions);
    let suits = |kept: &Arc<Kept>| kept.lens == lens && radii.outer <= kept.reach;
    let kept = match index.and_then(|index| lock(&index.packed).clone()).filter(suits) {
        Some(kept) => kept,
        None => {
            let sides: Vec<_> =
                left.iter().chain([&right]).map(|it| Points::Host(it.table())).collect();
            let reorder = wishes.tuning.reorder_axes.unwrap_or(true);
            let Profile { frame, reach, .. } =
                sample(&sides, [radii.outer, f64::INFINITY], reorder, control)?;
            Arc::new(Kept { lens, frame, reach, shelf: Arc::default() })
        }
    };
    index.inspect(|index| *lock(&index.packed) = Some(kept.clone()));

    let own_radii = condition.own_radii.clone();
    let least = own_radii.as_ref().map(|radii| radii.iter().copied().fold(f64::INFINITY, f64::min));
    let inner = least.map_or(radii, |least| criterion.at_rank(least).radii(dimensions)).inner;
    let radii = Radii { inner: inner.min(radii.inner), ..radii }.scaled(kept.frame.scale);
    let margins = PRECISIONS.map(|it| Margin::new(criterion.norm(), radii, dimensions, it));
    let shelf = kept.shelf.clone();
    let space = VectorSpace { margins, left, right, criterion, own_radii, kept };
    let (steps, non_metric) =
        (1.0 + dimensions as f64 / 8.0, criterion.is_cosine().then_some("the cosine"));
    let mut survey = PackedSurvey::new(shelf);
    survey.add(metric::stage(space, wishes, steps, non_metric)?);
    Ok(Box::new(survey))
}

#[derive(Clone)]
struct VectorSpace<'s> {
    left: Option<Vectors<'s>>,
    right: Vectors<'s>,
    criterion: Criterion,
    own_radii: Option<Arc<[f64]>>,
    kept: Arc<Kept>,
    /// For records of each grade.
    margins: [Margin; 3],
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
        self.criterion.value_of_rows((&left, left_id), (&right, right_id))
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
        Records::build((side, shape, ids.len()), |_| 0, fill)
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
        meeting: &Meeting,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64 {
        let (sides @ [left, right], mut rechecks) = (meeting.sides(), 0);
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

    fn reach(&self, meeting: &Meeting, query: u32) -> f32 {
        let (margin, head) = (self.margin(meeting.sides()), meeting.left.records.head(query));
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
