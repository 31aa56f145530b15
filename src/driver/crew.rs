//! The loop that every join runs: block pair by block pair, batch by batch, on each device in turn.
//!
//! One thread serves all devices, and waits for none while another has a batch ready. A device works
//! through a group of pairs. With none left to take, it takes a pair from another's group, and at last
//! shares another's pair: both then hold its blocks, and draw batches from one ledger.

use std::ops::Range;
use std::sync::Arc;

use super::cpu_lane::CpuLane;
use super::lane::{Lane, Work};
use super::pacer::Pacer;
use super::ring::{Ring, SlotSize};
use super::run::between;
use super::schedule::{Group, Schedule};
use super::{BlockPair, Driver, Job, Ledger};
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::base::stats::{Meter, Stage};
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;
use crate::sinks::Sink;

/// A device, or the CPU.
struct Seat<'c> {
    gpu: Option<&'c Gpu>,
    has_left: bool,
    pacer: Pacer,
    group: Group<'c>,
    /// With the number of its pair.
    lane: Option<(Box<dyn Lane + 'c>, usize)>,
}

/// A pair that has been begun.
struct Open<'c> {
    number: usize,
    pair: BlockPair<'c>,
    ledger: Ledger,
}

pub(super) struct Crew<'c> {
    job: &'c dyn Job,
    meter: &'c Meter,
    seats: Vec<Seat<'c>>,
    schedule: &'c Schedule<'c>,
    /// The numbers of the groups that no device has taken.
    untaken: Range<usize>,
    /// What lost devices have left.
    returned: Vec<Group<'c>>,
    open: Vec<Open<'c>>,
    opened: usize,
    /// Queries of the finished pairs, and of all.
    weights: [f64; 2],
    matches: u64,
}

fn weight(pair: &BlockPair) -> f64 {
    pair.left.rows.len() as f64
}

impl<'c> Crew<'c> {
    /// With no `gpus`, it is the CPU.
    pub fn new(
        (job, meter): (&'c dyn Job, &'c Meter),
        gpus: &'c [Arc<Gpu>],
        schedule: &'c Schedule<'c>,
    ) -> Self {
        let seat = |gpu| Seat {
            gpu,
            has_left: false,
            pacer: Pacer::default(),
            group: Group::new(),
            lane: None,
        };
        let seats = gpus
            .iter()
            .map(|gpu| Some(&**gpu))
            .chain(gpus.is_empty().then_some(None))
            .map(seat)
            .collect();
        let untaken = 0..schedule.group_count();
        let weights = [0.0, schedule.queries() as f64];
        Self {
            job,
            meter,
            seats,
            schedule,
            untaken,
            returned: Vec::new(),
            open: Vec::new(),
            opened: 0,
            weights,
            matches: 0,
        }
    }

    /// Gives `sink` every match of the groups. It is the `span` of the progress.
    pub async fn run(
        mut self,
        driver: &mut Driver<'_>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        while !self.is_done() {
            let mut has_moved = false;
            for at in 0..self.seats.len() {
                driver.control.check()?;
                match self.turn(at, driver, sink) {
                    Ok(false) => continue,
                    Ok(true) => {}
                    Err((error, true)) => return Err(error),
                    Err((error, false)) => self.lose(at, driver, error)?,
                }
                has_moved = true;
                driver.report(between(&span, self.fraction_done()));
                driver.pause().await;
            }
            if !has_moved {
                driver.meter.time(Stage::Search, runtime::doze);
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.untaken.is_empty()
            && self.returned.is_empty()
            && self.open.is_empty()
            && self.seats.iter().all(|seat| seat.group.is_empty())
    }

    fn fraction_done(&self) -> f64 {
        let begun: f64 =
            self.open.iter().map(|open| weight(&open.pair) * open.ledger.fraction_done()).sum();
        (self.weights[0] + begun) / self.weights[1]
    }

    /// Whether the seat did anything. An error says whether it was the sink's.
    fn turn(
        &mut self,
        at: usize,
        driver: &Driver,
        sink: &mut dyn Sink,
    ) -> Result<bool, (Error, bool)> {
        let begins = self.seats[at].lane.is_none() && !self.seats[at].has_left;
        if begins {
            self.begin(at, driver, sink).map_err(|error| (error, false))?;
        }
        let (is_alone, done) =
            (self.seats.iter().filter(|seat| !seat.has_left).count() == 1, self.fraction_done());
        let Seat { pacer, lane: Some((lane, number)), .. } = &mut self.seats[at] else {
            return Ok(false);
        };
        let place =
            self.open.iter().position(|open| open.number == *number).expect("its pair is open");
        let Open { pair, ledger, number } = &mut self.open[place];
        let share = weight(pair) / self.weights[1];
        let without = (done - share * ledger.fraction_done()).max(0.0);
        ledger.serve(at);
        let (meter, span, matches) = (driver.meter, without..without + share, &mut self.matches);
        let mut work = Work { ledger, pacer, sink, meter, span, matches, sink_failed: false };
        // A new lane only starts its batch, so that the others get one before it takes more.
        let has_moved =
            is_alone || (lane.is_ready(&mut work).map_err(|error| (error, false))? && !begins);
        if has_moved {
            lane.step(&mut work).map_err(|error| (error, work.sink_failed))?;
        }
        if ledger.is_done() {
            meter.update(|stats| {
                stats.block_pairs += 1;
                stats.candidates += ledger.candidates();
            });
            self.weights[0] += weight(pair);
            let number = *number;
            self.seats.iter_mut().for_each(|seat| _ = seat.lane.take_if(|lane| lane.1 == number));
            self.open.swap_remove(place);
        } else if !ledger.has_more() && !ledger.awaits(at) {
            self.seats[at].lane = None;
        }
        Ok(has_moved)
    }

    /// Opens a lane on the seat's next pair, if there is one for it.
    fn begin(&mut self, at: usize, driver: &Driver, sink: &mut dyn Sink) -> Result<()> {
        let is_served = |open: &&Open| {
            self.seats.iter().flat_map(|seat| &seat.lane).any(|lane| lane.1 == open.number)
        };
        let mut known =
            self.open.iter().find(|open| !is_served(open)).map(|open| (open.pair, open.number));
        if known.is_none() && !self.take_work(at) {
            let may_share = !self.schedule.is_pinned() && self.job.nearest().is_none();
            let shared = self.open.iter().find(|open| may_share && open.ledger.has_more());
            let Some(open) = shared else { return Ok(()) };
            known = Some((open.pair, open.number));
        }
        let seat = &mut self.seats[at];
        let (pair, number) = known.unwrap_or_else(|| (seat.group[0], self.opened));
        let (lane, mut ledger) = open_lane((self.job, pair), seat.gpu, (driver, self.meter), sink)?;
        if known.is_none() {
            if seat.pacer.has_measured() {
                ledger.skip_sample();
            }
            seat.group.pop_front();
            self.open.push(Open { number, pair, ledger });
            self.opened += 1;
        }
        seat.lane = Some((lane, number));
        Ok(())
    }

    /// Whether the seat's group has a pair, or has been given one.
    fn take_work(&mut self, at: usize) -> bool {
        while self.seats[at].group.is_empty()
            && let Some(group) = self
                .returned
                .pop()
                .or_else(|| self.untaken.next().map(|it| self.schedule.group(it)))
        {
            self.seats[at].group = group;
        }
        if self.seats[at].group.is_empty() && !self.schedule.is_pinned() {
            let busiest = self.seats.iter_mut().max_by_key(|seat| seat.group.len());
            let taken = busiest.and_then(|seat| seat.group.pop_back());
            self.seats[at].group.extend(taken);
        }
        !self.seats[at].group.is_empty()
    }

    /// Leaves the work of a failed seat to the others; or to the CPU, if it was the last.
    fn lose(&mut self, at: usize, driver: &mut Driver, error: Error) -> Result<()> {
        let seat = &mut self.seats[at];
        let number = seat.lane.take().map(|lane| lane.1);
        let Some(gpu) = seat.gpu.take() else { return Err(error) };
        driver.lose(gpu, error)?;
        (seat.has_left, seat.pacer) = (!driver.shares.is_empty(), Pacer::default());
        if let Some(place) = self.open.iter().position(|open| Some(open.number) == number) {
            self.open[place].ledger.recall(at);
            // Another device may order its queries otherwise, and a row can be answered twice.
            if self.job.nearest().is_some() {
                seat.group.push_front(self.open.swap_remove(place).pair);
            }
        }
        self.returned
            .extend(Some(std::mem::take(&mut seat.group)).filter(|group| !group.is_empty()));
        Ok(())
    }
}

fn open_lane<'l>(
    (job, pair): (&'l dyn Job, BlockPair<'l>),
    gpu: Option<&'l Gpu>,
    (driver, meter): (&Driver, &'l Meter),
    sink: &mut dyn Sink,
) -> Result<(Box<dyn Lane + 'l>, Ledger)> {
    let Some((gpu, share)) = gpu.and_then(|gpu| Some((gpu, driver.share_of(gpu)?))) else {
        let search = job.on_cpu(pair, meter)?;
        let ledger = meter.time(Stage::Index, || search.ledger());
        return Ok((Box::new(CpuLane::new(search, meter, sink.demand().1)), ledger));
    };
    // These blocks then get the buffers of earlier ones, and the ring keeps its own.
    if share.is_tight {
        gpu.evict_copies_but(&[&pair.left.device_copy, &pair.right.device_copy]);
    }
    let allocator = Allocator::new(gpu, meter);
    let (search, ledger) = job.on_gpu(pair, allocator, share.spare_bytes, sink.demand().1)?;
    let mut size =
        SlotSize::for_work(ledger.candidates(), ledger.total_items()).min(share.largest_slot);
    // In a full budget, slots of another size would each take the place of those before.
    if share.is_tight {
        size = share.largest_slot;
    }
    let ring = meter.time(Stage::Search, || {
        Ring::new(allocator, (job, search, pair.keep), (size, share.is_tight), sink)
    })?;
    Ok((Box::new(ring), ledger))
}
