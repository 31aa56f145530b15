//! What runs the batches of a block pair, and what it commits them to.

use std::ops::Range;
use std::sync::Arc;

use super::Ledger;
use super::ledger::Batch;
use super::pacer::Pacer;
use super::run::between;
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::sinks::{Found, Sink};

/// Turns batches into committed matches, on one device.
pub(super) trait Lane: Send {
    /// Starts what it can, and tells whether a step would then not have to wait for it.
    fn is_ready(&mut self, _work: &mut Work) -> Result<bool> {
        Ok(true)
    }

    /// Moves the work on, and commits at most one batch.
    fn step(&mut self, work: &mut Work) -> Result<()>;
}

/// What a lane works on, which outlives it.
pub(super) struct Work<'w> {
    pub ledger: &'w mut Ledger,
    pub pacer: &'w mut Pacer,
    pub sink: &'w mut dyn Sink,
    pub meter: &'w Meter,
    /// The part of the round that is done without this block pair, and with it.
    pub span: Range<f64>,
    /// The matches of the round so far.
    pub matches: &'w mut u64,
    pub sink_failed: bool,
}

impl Work<'_> {
    pub fn commit(&mut self, batch: &Arc<Batch>, found: &Found) -> Result<()> {
        self.ledger.commit(batch);
        *self.matches += found.matches;
        self.meter.update(|stats| stats.batches += 1);
        let expected =
            (*self.matches as f64 / between(&self.span, self.ledger.fraction_done())) as u64;
        let committed = self.meter.time(Stage::Collect, || {
            self.sink.expect(expected)?;
            self.sink.commit(found)
        });
        committed.inspect_err(|_| self.sink_failed = true)
    }
}
