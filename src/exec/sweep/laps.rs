//! The laps of a race between an automatic engine's GPU and the CPU. Each lap does some of the sweep's
//! own work, so little is lost whoever wins.

use super::{Lane, Sweep, open_lane};
use crate::base::error::Result;
use crate::base::runtime::Stopwatch;
use crate::exec::candidates::Sharing;
use crate::exec::lane::Work;
use crate::exec::pacer::Pacer;
use crate::exec::race::{Engines, Paces, Rival, Standing};
use crate::exec::roster::Roster;
use crate::exec::sink::Sink;

/// An automatic engine has these two workers.
const GPU: usize = 0;
const CPU: usize = 1;
/// A lap is timed only after so many turns. They build the CPU's index, size its batches, and take
/// in what the GPU computed while it rested.
const SETTLING_TURNS: usize = 4;

impl<'s> Sweep<'s> {
    pub(super) async fn race_if_due<'r: 's>(
        &mut self,
        roster: &mut Roster<'r>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let may_race =
            !self.workers[self.workers.len() - 1].is_active && !self.schedule.is_pinned();
        let Some(rival) = roster.rival.filter(|_| may_race) else { return Ok(()) };
        let Some(seconds) = rival.lap_seconds(self.standing()) else { return Ok(()) };
        let paces = self.race(rival, seconds, roster, sink).await?;
        self.enlist(Engines::Both);
        // If the work ran out or the GPU failed, whoever is left has batches to finish.
        let Some(paces) = paces else { return Ok(()) };
        tracing::debug!(paces.gpu, paces.cpu, paces.both, "raced the CPU");
        match (paces.winner(), self.workers[GPU].gpu) {
            (Engines::Gpu, Some(_)) => {
                roster.rival = None;
                self.dismiss(CPU);
            }
            (Engines::Cpu, Some(gpu)) => {
                roster.leave(gpu, "the GPU proved slower than the CPU");
                self.dismiss(GPU);
            }
            (Engines::Both, _) | (_, None) => {}
        }
        Ok(())
    }

    fn standing(&self) -> Standing {
        let (timing, fraction_done) = (self.workers[GPU].pacer.timing, self.fraction_done());
        let share_of_join = timing.candidates / (fraction_done * self.traits.candidates).max(1.0);
        Standing { waited_seconds: timing.least_seconds, fraction_done, share_of_join }
    }

    /// `None` if a lap could not be finished.
    async fn race<'r: 's>(
        &mut self,
        rival: Rival,
        seconds: f64,
        roster: &mut Roster<'r>,
        sink: &mut dyn Sink,
    ) -> Result<Option<Paces>> {
        let Some(gpu) = self.lap(Engines::Gpu, seconds, roster, sink).await? else {
            return Ok(None);
        };
        if self.traits.sharing == Sharing::Queries {
            let cpu = self.lap_apart(seconds, roster, sink).await?;
            return Ok(Some(Paces { gpu, cpu, both: 0.0 }));
        }
        let Some(cpu) = self.lap(Engines::Cpu, seconds, roster, sink).await? else {
            return Ok(None);
        };
        let paces = Paces { gpu, cpu, both: 0.0 };
        if !rival.is_comparable(paces) {
            return Ok(Some(paces));
        }
        let both = self.lap(Engines::Both, 2.0 * seconds, roster, sink).await?;
        Ok(both.map(|both| Paces { both, ..paces }))
    }

    fn enlist(&mut self, engines: Engines) {
        let has_gpu = self.workers[GPU].gpu.is_some();
        self.workers[GPU].is_active = has_gpu && engines != Engines::Cpu;
        self.workers[CPU].is_active = !has_gpu || engines != Engines::Gpu;
    }

    /// The share of the sweep that these engines do in a second.
    async fn lap<'r: 's>(
        &mut self,
        engines: Engines,
        seconds: f64,
        roster: &mut Roster<'r>,
        sink: &mut dyn Sink,
    ) -> Result<Option<f64>> {
        self.enlist(engines);
        let mut turns_to_settle = if engines == Engines::Gpu { 0 } else { SETTLING_TURNS };
        let (mut started, mut done_before) = (self.seconds, self.fraction_done());
        loop {
            let has_moved = self.round(roster, sink).await?;
            let is_out_of_work = self.is_done() || (engines == Engines::Cpu && !has_moved);
            if is_out_of_work || self.workers[GPU].gpu.is_none() {
                return Ok(None);
            }
            let (spent, done) = (self.seconds - started, self.fraction_done() - done_before);
            if turns_to_settle > 0 {
                turns_to_settle -= usize::from(has_moved);
                (started, done_before) = (self.seconds, self.fraction_done());
            } else if spent >= seconds && done > 0.0 {
                return Ok(Some(done / spent));
            }
        }
    }

    /// The CPU's lap where it cannot share the GPU's ledger, and so begins the GPU's pair anew. Its pace
    /// is lowered by the work that it would have to repeat.
    async fn lap_apart(
        &mut self,
        seconds: f64,
        roster: &Roster<'_>,
        sink: &mut dyn Sink,
    ) -> Result<f64> {
        let Some(open) = self.open.first() else { return Ok(0.0) };
        let (Lane::Cpu(mut lane), mut ledger) =
            open_lane(self.schedule, open.pair, None, roster, self.meter, sink).await?
        else {
            unreachable!("no GPU was given");
        };
        let share = open.pair.left.rows.len() as f64 / self.all_queries;
        let mut work = Work {
            ledger: &mut ledger,
            pacer: &mut Pacer::default(),
            sink,
            meter: self.meter,
            control: roster.control,
            progress: 0.0..share,
            matches: &mut 0,
            sink_failed: false,
        };
        let stopwatch = Stopwatch::start();
        while stopwatch.seconds() < seconds && !work.ledger.is_done() {
            lane.step(&mut work)?;
        }
        let (left, repeated) = (1.0 - self.fraction_done(), share * open.ledger.fraction_done());
        Ok(share * ledger.fraction_done() / stopwatch.seconds() * left / (left + repeated))
    }
}
