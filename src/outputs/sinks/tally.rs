//! Sinks that count.

use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::exec::sink::{Coverage, Demand, Detail, Found, Part, Sink};

/// Sees each running total, and may stop a count whose result could not be collected.
pub type SizeCheck<'s> = &'s (dyn Fn(u64) -> Result<()> + Sync);

pub struct TotalSink<'s> {
    pub total: u64,
    check: SizeCheck<'s>,
}

impl<'s> TotalSink<'s> {
    pub fn new(check: SizeCheck<'s>) -> Self {
        Self { total: 0, check }
    }
}

impl Sink for TotalSink<'_> {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::HalfPairs, detail: Detail::Total }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.total += found.matches;
        (self.check)(self.total)
    }
}

/// The number of matches in each row.
pub struct LengthSink<'s> {
    lengths: Vec<AtomicU32>,
    coverage: Coverage,
    total: u64,
    check: SizeCheck<'s>,
}

impl<'s> LengthSink<'s> {
    pub fn new(rows: u32, coverage: Coverage, check: SizeCheck<'s>) -> Result<Self> {
        Ok(Self { lengths: column::zeroed(rows as usize)?, coverage, total: 0, check })
    }

    pub fn into_lengths(self) -> Vec<u32> {
        self.lengths.into_iter().map(AtomicU32::into_inner).collect()
    }
}

impl Sink for LengthSink<'_> {
    fn demand(&self) -> Demand {
        Demand { coverage: self.coverage, detail: Detail::Lengths }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let add_part = |part: &Part| {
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
        (self.check)(self.total)
    }
}
