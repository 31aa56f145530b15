//! Sinks that count.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Coverage, Detail, Found, Sink};
use crate::base::column;
use crate::base::error::Result;

/// Sees each running total, and may stop a count whose result could not be collected.
pub type Veto<'s> = &'s (dyn Fn(u64) -> Result<()> + Sync);

pub struct TotalSink<'s> {
    pub total: u64,
    veto: Veto<'s>,
}

impl<'s> TotalSink<'s> {
    pub fn new(veto: Veto<'s>) -> Self {
        Self { total: 0, veto }
    }
}

impl Sink for TotalSink<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        (Coverage::HalfPairs, Detail::Total)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.total += found.matches;
        (self.veto)(self.total)
    }
}

/// The number of matches in each row.
pub struct LengthSink<'s> {
    lengths: Vec<AtomicU32>,
    coverage: Coverage,
    total: u64,
    veto: Veto<'s>,
}

impl<'s> LengthSink<'s> {
    pub fn new(rows: u32, coverage: Coverage, veto: Veto<'s>) -> Result<Self> {
        Ok(Self { lengths: column::zeroed(rows as usize)?, coverage, total: 0, veto })
    }

    pub fn into_lengths(self) -> Vec<u32> {
        self.lengths.into_iter().map(AtomicU32::into_inner).collect()
    }
}

impl Sink for LengthSink<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        (self.coverage, Detail::Lengths)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let add_part = |part: &super::Part| {
            for runs in part.runs.chunks(64) {
                // Plain loads overlap their cache misses, which atomic additions do not.
                black_box(
                    runs.iter()
                        .fold(0, |all, run| all ^ self.lengths[run.left_id as usize].load(Relaxed)),
                );
                for run in runs {
                    self.lengths[run.left_id as usize].fetch_add(run.len, Relaxed);
                }
            }
            part.matches() as u64
        };
        self.total += found.parts.par_iter().map(add_part).sum::<u64>();
        (self.veto)(self.total)
    }
}
