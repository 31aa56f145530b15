//! The state that a lane, on a GPU or the CPU, draws batches from and commits them to.

use std::ops::Range;
use std::sync::Arc;

use super::ledger::{Batch, Ledger};
use super::pacer::Pacer;
use super::pass::between;
use super::sink::{Found, Sink};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};

/// What a lane works on, which outlives it.
pub(super) struct Work<'w> {
    pub ledger: &'w mut Ledger,
    pub pacer: &'w mut Pacer,
    pub sink: &'w mut dyn Sink,
    pub meter: &'w Meter,
    pub control: &'w Control<'w>,
    /// The part of the sweep that is done without this block pair, and with it.
    pub progress: Range<f64>,
    /// The matches of the sweep so far.
    pub matches: &'w mut u64,
    /// Set when an error is the sink's, which no other device could avoid.
    pub sink_failed: bool,
}

impl Work<'_> {
    pub fn commit(&mut self, batch: &Arc<Batch>, found: &Found) -> Result<()> {
        self.ledger.commit(batch);
        *self.matches += found.matches;
        self.meter.update(|stats| stats.batches += 1);
        let expected =
            (*self.matches as f64 / between(&self.progress, self.ledger.fraction_done())) as u64;
        let committed = self.meter.time(Stage::Collect, || {
            self.sink.expect(expected)?;
            self.sink.commit(found)
        });
        committed.inspect_err(|_| self.sink_failed = true)
    }
}
