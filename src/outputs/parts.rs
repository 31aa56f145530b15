//! The parts of a join: searches on some of its rows, whose matches add to those of its own search.

use std::ops::{DerefMut, Range};

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::headroom;
use crate::candidates::ranking::Ranked;
use crate::candidates::{PlannedJoin, RowsSoFar, UNSETTLED};
use crate::exec::sink::{self, Demand, Detail, Found, Run, Sink};
use crate::exec::{Pass, Processor};

pub struct Part<'p> {
    pub join: PlannedJoin<'p>,
    /// The whole join's id for each of its left and its right rows, ascending. So renumbering keeps any order.
    pub ids: [&'p [u32]; 2],
    /// Whether it was planned for the CPU, wherever the whole join runs.
    pub is_for_cpu: bool,
}

impl Part<'_> {
    /// Its own rows among these of the whole join.
    pub fn rows_among(&self, rows: &Range<u32>) -> Range<u32> {
        let before = |end: u32| self.ids[0].partition_point(|&id| id < end) as u32;
        before(rows.start)..before(rows.end)
    }

    pub fn place(&self, pass: &mut Pass) {
        if self.is_for_cpu {
            pass.processor = Processor::Cpu;
        }
    }
}

/// Passes a part's matches on under the ids of the whole join.
pub struct Renumbering<'r, S> {
    pub sink: S,
    pub ids: [&'r [u32]; 2],
}

impl<S: DerefMut<Target: Sink> + Send> Sink for Renumbering<'_, S> {
    fn demand(&self) -> Demand {
        self.sink.demand()
    }

    fn least_part(&self) -> usize {
        self.sink.least_part()
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let ([left, right], has_ids) = (self.ids, self.demand().detail >= Detail::Ids);
        let renumbered = |part: &sink::Part| {
            let words = part.matches() * part.contents.words_a_match() as usize;
            headroom::check_for::<u32>(3 * part.runs.len() + if has_ids { 2 * words } else { 0 })?;
            let mut ids = Vec::new();
            let run = |run: &Run| {
                let left_id = left[run.left_id as usize];
                if !has_ids || run.start == UNSETTLED {
                    return Run { left_id, ..*run };
                }
                let start = ids.len() as u32;
                ids.extend(part.ids_of(run).iter().map(|&id| right[id as usize]));
                ids.extend_from_slice(bytemuck::cast_slice(part.sums_of(run)));
                Run { left_id, start, len: run.len }
            };
            let runs: Vec<Run> = part.runs.iter().map(run).collect();
            Ok((runs, ids))
        };
        let owned: Vec<_> = found.parts.par_iter().map(renumbered).collect::<Result<_>>()?;
        let parts = (owned.iter().zip(&found.parts))
            .map(|((runs, ids), part)| sink::Part { runs, ids, contents: part.contents })
            .collect();
        self.sink.commit(&Found { parts, ..*found })
    }
}

/// The best rows of the whole join, under the ids of a part that looks for `k` entries.
pub struct RowsOfPart<'r> {
    pub whole: &'r dyn RowsSoFar,
    pub part: &'r Part<'r>,
    pub k: usize,
}

fn place_among(ids: &[u32], id: u32) -> u32 {
    ids.partition_point(|&other| other < id) as u32
}

impl RowsSoFar for RowsOfPart<'_> {
    fn rows(&self) -> Range<u32> {
        self.part.rows_among(&self.whole.rows())
    }

    fn kth(&self, left_id: u32) -> Option<Ranked> {
        self.entry(left_id, self.k.checked_sub(1)?)
    }

    fn entry(&self, left_id: u32, before: usize) -> Option<Ranked> {
        let [left, right] = self.part.ids;
        let (rank, id) = self.whole.entry(left[left_id as usize], before)?;
        Some((rank, place_among(right, id)))
    }

    fn worst_kth(&self) -> Option<f64> {
        self.rows().try_fold(f64::NEG_INFINITY, |worst, id| Some(worst.max(self.kth(id)?.0)))
    }

    /// The parts run one after another, so these are all its own.
    fn take_unsettled(&self) -> Vec<u32> {
        let mut ids = self.whole.take_unsettled();
        ids.iter_mut().for_each(|id| *id = place_among(self.part.ids[0], *id));
        ids
    }
}
