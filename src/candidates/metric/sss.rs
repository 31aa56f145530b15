//! Sparse Spatial Selection: an item becomes a pivot if it lies at least α times the diameter from
//! every pivot before it. A table holds each pivot's distances. With no pivot, this is the nested loop.

use std::fmt;
use std::ops::Range;

use super::measurer::{self, Measurer};
use super::space::MetricSpace;
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::runtime::Coroutine;
use crate::base::tuning::{self, Tuning};
use crate::candidates::packed::{
    BuildContext, MOST_PIVOTS, Method, MethodBytes, Packed, PackedPair, Recipe, Search, Tiles,
    queueing,
};
use crate::data::records::{Candidate, Quad};
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;

const DEFAULT_MOST_PIVOTS: usize = 64;
/// Found to take the fewest distances by the authors of the index.
const DEFAULT_ALPHA: f64 = 0.4;
/// Steps from an item to the farthest one from it. The last is at least half of the diameter, and
/// mostly near it, where the diameter itself would take every pair.
const SWEEPS: usize = 3;

pub fn variant() -> Variant {
    queueing("candidates/metric/sss.wgsl").with("MOST_PIVOTS", MOST_PIVOTS as u32)
}

pub struct Pivots {
    alpha: f64,
    most: usize,
}

impl Pivots {
    pub const NONE: Self = Self { alpha: 1.0, most: 0 };

    pub fn new(tuning: &Tuning) -> Result<Self> {
        let most = tuning::checked(tuning.most_pivots, 1..=MOST_PIVOTS, "SSS takes", "pivots")?;
        let alpha = tuning.alpha.unwrap_or(DEFAULT_ALPHA);
        if !(alpha > 0.0 && alpha <= 1.0) {
            let message = format!("SSS's alpha lies above 0 and up to 1, and {alpha} does not");
            return Err(Error::invalid_option(message));
        }
        Ok(Self { alpha, most: most.unwrap_or(DEFAULT_MOST_PIVOTS) })
    }

    /// The pivots' places, and their columns end to end.
    async fn select(
        &self,
        measurer: &Measurer<'_, impl MetricSpace>,
    ) -> Result<(Vec<u32>, Vec<f32>)> {
        let places: Vec<u32> = (0..measurer.len()).collect();
        let (mut pivots, mut columns) = (vec![0], measurer.rows(&[0], &places).await?);
        let farthest = |row: &[f32]| {
            let farthest = (0..).zip(row.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1));
            farthest.unwrap_or_default()
        };
        let (mut far_end, mut diameter) = farthest(&columns);
        for _ in (1..SWEEPS).filter(|_| self.most > 1) {
            (far_end, diameter) = farthest(&measurer.rows(&[far_end], &places).await?);
        }
        let spacing = (self.alpha * f64::from(diameter)) as f32;
        let (mut to_nearest, mut next) = (columns.clone(), 1);
        while pivots.len() < self.most
            && let Some(found) =
                to_nearest[next..].iter().position(|&it| it >= spacing && it > 1e-9)
        {
            pivots.push((next + found) as u32);
            next += found + 1;
            let row = measurer.rows(&pivots[pivots.len() - 1..], &places).await?;
            to_nearest.iter_mut().zip(&row).for_each(|(least, &own)| *least = least.min(own));
            column::reserve(
                &mut columns,
                pivots.len().next_power_of_two().min(self.most) * row.len(),
            )?;
            columns.extend(row);
        }
        Ok((pivots, columns))
    }
}

impl fmt::Display for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.most {
            0 => f.write_str("every pair"),
            most => write!(f, "up to {most} pivots at alpha {}", self.alpha),
        }
    }
}

impl<S: MetricSpace> Method<S> for Pivots {
    fn algorithm(&self) -> Algorithm {
        if self.most == 0 { Algorithm::NestedLoop } else { Algorithm::Sss }
    }

    fn bytes(&self, space: &S, len: u32) -> MethodBytes {
        match len.min(self.most as u32) {
            0 => MethodBytes::default(),
            pivots => MethodBytes {
                index: space.record_bytes(pivots) + 4 * u64::from(pivots) * u64::from(len) + 16,
                building: measurer::scratch_bytes(len),
                ..MethodBytes::default()
            },
        }
    }

    fn recipe(&self) -> Option<Recipe> {
        (self.most > 0).then_some(Recipe::Pivots { most: self.most, alpha: self.alpha })
    }

    fn build<'b>(
        &'b self,
        space: &'b S,
        ids: &'b [u32],
        context: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move {
            let records = space.pack(Side::Right, ids)?;
            if self.most == 0 {
                return Ok(Packed::plain(records));
            }
            let (pivots, columns) =
                self.select(&Measurer::new(space, [&records; 2], context).await?).await?;
            drop(records);
            let word = |at: usize| columns.get(at).map_or(0, |distance| distance.to_bits());
            let table = column::generate(columns.len().div_ceil(4), |quad| {
                [0, 1, 2, 3].map(|at| word(4 * quad + at))
            })?;
            let all: Vec<u32> =
                ids.iter().copied().chain(pivots.iter().map(|&at| ids[at as usize])).collect();
            Ok(Packed {
                len: ids.len() as u32,
                table: table.into(),
                ..Packed::plain(space.pack(Side::Right, &all)?)
            })
        })
    }

    fn search<'s>(&'s self, space: &'s S, packed_pair: PackedPair) -> Result<Box<dyn Search + 's>> {
        let pivots = (packed_pair.right.len..packed_pair.right.records.len as u32).collect();
        Ok(Box::new(PivotSearch { space, packed_pair, pivots }))
    }
}

struct PivotSearch<'s, S> {
    space: &'s S,
    packed_pair: PackedPair,
    pivots: Vec<u32>,
}

impl<S: MetricSpace> Search for PivotSearch<'_, S> {
    fn tiles(&self) -> Tiles {
        Tiles::OneQuery
    }

    fn spans(&self) -> Vec<Span> {
        super::space::spans(&self.packed_pair)
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        const STEP: usize = 64;
        let (slack, reach) = (self.space.slack(), self.space.reach(&self.packed_pair, query));
        let to_pivots = &mut [0.0; MOST_PIVOTS][..self.pivots.len()];
        self.space.distances(self.packed_pair.sides(), query, &self.pivots, 1e30, to_pivots);
        let table: &[f32] = bytemuck::cast_slice(self.packed_pair.right.table_words());
        for first in window.clone().step_by(STEP) {
            let is_near = &mut [true; STEP][..STEP.min((window.end - first) as usize)];
            for (column, &own) in table.chunks(self.packed_pair.right.len as usize).zip(&*to_pivots)
            {
                let (highest, mut any) = (slack.beyond(own, reach), false);
                for (is_near, &other) in is_near.iter_mut().zip(&column[first as usize..]) {
                    *is_near &= (other <= highest) & (own <= slack.beyond(other, reach));
                    any |= *is_near;
                }
                if !any {
                    break;
                }
            }
            let survivors = (first..).zip(&*is_near).filter(|(_, is_near)| **is_near);
            candidates.extend(survivors.map(|(place, _)| Candidate::at(place)));
        }
        self.pivots.len() as u64
    }

    fn kernel(&self) -> Variant {
        variant()
    }

    fn counts(&self) -> Quad {
        self.space.slack().after([self.pivots.len() as u32, 0])
    }
}
