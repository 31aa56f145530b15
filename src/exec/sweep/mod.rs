//! The loop that every pass runs: block pair by block pair, batch by batch, on each device in turn.
//!
//! One thread serves all devices, and waits for none while another has a batch ready. A device works
//! through a group of pairs. With none left to take, it takes a pair from another's group, and at last
//! shares another's pair: both then hold its blocks, and draw batches from one ledger.
//! The CPU is one more worker, which rests while a device serves, unless it wins a race.

mod laps;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;
use crate::base::stats::{Meter, Stage};
use crate::base::{headroom, runtime};
use crate::exec::blocks::BlockPair;
use crate::exec::candidates::{Sharing, Traits};
use crate::exec::cpu_lane::CpuLane;
use crate::exec::lane::Work;
use crate::exec::ledger::Ledger;
use crate::exec::pacer::Pacer;
use crate::exec::pass::between;
use crate::exec::ring::{Ring, RingRoom, SlotSize};
use crate::exec::roster::Roster;
use crate::exec::schedule::{Group, Schedule};
use crate::exec::sink::Sink;
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;

/// How long the thread rests when no device has a batch ready.
const REST: Duration = Duration::from_micros(20);
/// The words that a first batch compares. Nothing has timed the engine on this work yet, and nothing
/// can cancel a batch, so even the slowest has to be done with them in a moment.
const SAMPLED_WORDS: f64 = (1 << 27) as f64;
/// A ledger has a few spans for each tile of queries, and gathering them on all cores copies them.
const LEDGER_BYTES_A_QUERY: usize = 4;

/// What turns the batches of a block pair into committed matches.
enum Lane<'l> {
    Gpu(Box<Ring<'l>>),
    Cpu(CpuLane<'l>),
}

/// A device, or the CPU.
#[derive(Default)]
struct Worker<'s> {
    gpu: Option<&'s Gpu>,
    /// Whether it takes its turns.
    is_active: bool,
    pacer: Pacer,
    group: Group<'s>,
    lane: Option<Lane<'s>>,
    /// The number of the open pair that its lane is on.
    pair_number: usize,
}

impl Worker<'_> {
    fn is_on(&self, pair_number: usize) -> bool {
        self.lane.is_some() && self.pair_number == pair_number
    }
}

/// A pair that has been begun.
struct OpenPair<'s> {
    number: usize,
    pair: BlockPair<'s>,
    ledger: Ledger,
}

/// Whose error ended a worker's turn.
enum Failure {
    Worker(Error),
    Sink(Error),
}

pub struct Sweep<'s> {
    schedule: &'s Schedule<'s>,
    traits: Traits,
    meter: &'s Meter,
    /// The stretch of the join's progress that it covers.
    progress: Range<f64>,
    /// The devices, and last the CPU.
    workers: Vec<Worker<'s>>,
    /// The numbers of the groups that no device has taken.
    untaken: Range<usize>,
    /// What lost devices have left.
    returned: Vec<Group<'s>>,
    open: Vec<OpenPair<'s>>,
    opened: usize,
    /// The queries of the finished pairs, and of all pairs.
    finished_queries: f64,
    all_queries: f64,
    matches: u64,
    /// Its time so far, but for that of a stream's consumer.
    seconds: f64,
}

fn queries_of(pair: &BlockPair) -> f64 {
    pair.left.rows.len() as f64
}

impl<'s> Sweep<'s> {
    /// With no `gpus`, it runs on the CPU.
    pub fn new(
        schedule: &'s Schedule<'s>,
        gpus: &'s [Arc<Gpu>],
        meter: &'s Meter,
        progress: Range<f64>,
    ) -> Self {
        let devices =
            gpus.iter().map(|gpu| Worker { gpu: Some(gpu), is_active: true, ..Worker::default() });
        let cpu = Worker { is_active: gpus.is_empty(), ..Worker::default() };
        Self {
            schedule,
            traits: schedule.pass.candidates.traits(),
            meter,
            progress,
            workers: devices.chain([cpu]).collect(),
            untaken: 0..schedule.group_count(),
            returned: Vec::new(),
            open: Vec::new(),
            opened: 0,
            finished_queries: 0.0,
            all_queries: schedule.queries() as f64,
            matches: 0,
            seconds: 0.0,
        }
    }

    /// Gives `sink` every match of the schedule.
    pub async fn run<'r: 's>(mut self, roster: &mut Roster<'r>, sink: &mut dyn Sink) -> Result<()> {
        while !self.is_done() {
            self.round(roster, sink).await?;
            self.race_if_due(roster, sink).await?;
        }
        Ok(())
    }

    /// Gives each worker a turn, and returns whether any did anything.
    async fn round<'r: 's>(
        &mut self,
        roster: &mut Roster<'r>,
        sink: &mut dyn Sink,
    ) -> Result<bool> {
        let mut has_moved = false;
        for at in 0..self.workers.len() {
            roster.control.check()?;
            // A device that has just been served may be ready again before the CPU's batch would end.
            let gives_way = has_moved && self.workers[at].gpu.is_none();
            if !self.workers[at].is_active || gives_way {
                continue;
            }
            let stopwatch = Stopwatch::start();
            let turn = self.turn(at, roster, sink).await;
            self.seconds += stopwatch.seconds();
            match turn {
                Ok(false) => continue,
                Ok(true) => {}
                Err(Failure::Sink(error)) => return Err(error),
                Err(Failure::Worker(error)) => self.lose(at, roster, error)?,
            }
            has_moved = true;
            roster.report(between(&self.progress, self.fraction_done()));
            roster.pause().await;
        }
        if !has_moved {
            let stopwatch = Stopwatch::start();
            self.meter.timed(Stage::Search, runtime::sleep(REST)).await;
            self.seconds += stopwatch.seconds();
        }
        Ok(has_moved)
    }

    fn is_done(&self) -> bool {
        self.untaken.is_empty()
            && self.returned.is_empty()
            && self.open.is_empty()
            && self.workers.iter().all(|worker| worker.group.is_empty())
    }

    fn fraction_done(&self) -> f64 {
        let begun =
            self.open.iter().map(|open| queries_of(&open.pair) * open.ledger.fraction_done());
        (self.finished_queries + begun.sum::<f64>()) / self.all_queries
    }

    /// Returns whether the worker did anything.
    async fn turn(
        &mut self,
        at: usize,
        roster: &Roster<'s>,
        sink: &mut dyn Sink,
    ) -> Result<bool, Failure> {
        let begins = self.workers[at].lane.is_none();
        if begins {
            self.begin(at, roster, sink).await.map_err(Failure::Worker)?;
        }
        let is_alone = self.workers.iter().filter(|worker| worker.is_active).count() == 1;
        let (done, meter) = (self.fraction_done(), self.meter);
        let Worker { pacer, lane: Some(lane), pair_number: number, .. } = &mut self.workers[at]
        else {
            return Ok(false);
        };
        let number = *number;
        let place =
            self.open.iter().position(|open| open.number == number).expect("its pair is open");
        let OpenPair { pair, ledger, .. } = &mut self.open[place];
        let share = queries_of(pair) / self.all_queries;
        let without = (done - share * ledger.fraction_done()).max(0.0);
        ledger.serve(at);
        let (progress, matches) = (without..without + share, &mut self.matches);
        let mut work = Work {
            ledger,
            pacer,
            sink,
            meter,
            control: roster.control,
            progress,
            matches,
            sink_failed: false,
        };
        let stepped = match lane {
            Lane::Cpu(lane) => lane.step(&mut work).map(|()| true),
            Lane::Gpu(ring) if is_alone => ring.step(&mut work).await.map(|()| true),
            Lane::Gpu(ring) => match ring.is_ready(&mut work) {
                // A new lane only starts its batch, so that the others get one before it takes more.
                Ok(true) if !begins => ring.step(&mut work).await.map(|()| true),
                waiting => waiting.map(|_| false),
            },
        };
        let has_moved =
            stepped.map_err(if work.sink_failed { Failure::Sink } else { Failure::Worker })?;
        if ledger.is_done() {
            meter.update(|stats| {
                stats.block_pairs += 1;
                stats.candidates += ledger.candidates();
            });
            self.finished_queries += queries_of(pair);
            let on_it = self.workers.iter_mut().filter(|worker| worker.is_on(number));
            on_it.for_each(|worker| worker.lane = None);
            self.open.swap_remove(place);
        } else if !ledger.has_more() && !ledger.awaits(at) {
            self.workers[at].lane = None;
        }
        Ok(has_moved)
    }

    /// Opens a lane on the worker's next pair, if there is one for it.
    async fn begin(&mut self, at: usize, roster: &Roster<'s>, sink: &mut dyn Sink) -> Result<()> {
        let is_served = |open: &&OpenPair| self.workers.iter().any(|it| it.is_on(open.number));
        let mut known =
            self.open.iter().find(|open| !is_served(open)).map(|open| (open.pair, open.number));
        if known.is_none() && !self.take_work(at) {
            let may_share = !self.schedule.is_pinned() && self.traits.sharing != Sharing::Queries;
            let shared = self.open.iter().find(|open| may_share && open.ledger.has_more());
            let Some(open) = shared else { return Ok(()) };
            known = Some((open.pair, open.number));
        }
        let (pair, number) = known.unwrap_or_else(|| (self.workers[at].group[0], self.opened));
        let gpu = self.workers[at].gpu;
        let (lane, mut ledger) =
            open_lane(self.schedule, pair, gpu, roster, self.meter, sink).await?;
        let worker = &mut self.workers[at];
        if known.is_none() {
            ledger.limit_sample((SAMPLED_WORDS / self.traits.compared_words.max(1.0)) as u64);
            if worker.pacer.has_measured() {
                ledger.skip_sample();
            }
            worker.group.pop_front();
            self.open.push(OpenPair { number, pair, ledger });
            self.opened += 1;
        }
        (worker.lane, worker.pair_number) = (Some(lane), number);
        Ok(())
    }

    /// Whether the worker's group has a pair, or has been given one.
    fn take_work(&mut self, at: usize) -> bool {
        while self.workers[at].group.is_empty()
            && let Some(group) = self
                .returned
                .pop()
                .or_else(|| self.untaken.next().map(|it| self.schedule.group(it)))
        {
            self.workers[at].group = group;
        }
        if self.workers[at].group.is_empty() && !self.schedule.is_pinned() {
            let busiest = self.workers.iter_mut().max_by_key(|worker| worker.group.len());
            let taken = busiest.and_then(|worker| worker.group.pop_back());
            self.workers[at].group.extend(taken);
        }
        !self.workers[at].group.is_empty()
    }

    fn lose(&mut self, at: usize, roster: &mut Roster, error: Error) -> Result<()> {
        let Some(gpu) = self.workers[at].gpu else { return Err(error) };
        roster.lose(gpu, error)?;
        self.dismiss(at);
        Ok(())
    }

    /// Leaves a worker's work to the others; or to the CPU, if it was the last.
    fn dismiss(&mut self, at: usize) {
        let Worker { mut group, lane, pair_number, .. } = std::mem::take(&mut self.workers[at]);
        let number = lane.map(|_| pair_number);
        if let Some(place) = self.open.iter().position(|open| Some(open.number) == number) {
            self.open[place].ledger.recall(at);
            if self.traits.sharing == Sharing::Queries {
                group.push_front(self.open.swap_remove(place).pair);
            }
        }
        self.returned.extend(Some(group).filter(|group| !group.is_empty()));
        if let [devices @ .., cpu] = &mut self.workers[..] {
            cpu.is_active |= devices.iter().all(|worker| worker.gpu.is_none());
        }
    }
}

async fn open_lane<'l>(
    schedule: &'l Schedule<'l>,
    pair: BlockPair<'l>,
    gpu: Option<&'l Gpu>,
    roster: &Roster<'l>,
    meter: &'l Meter,
    sink: &mut dyn Sink,
) -> Result<(Lane<'l>, Ledger)> {
    let (candidates, detail) = (&*schedule.pass.candidates, sink.demand().detail);
    let Some((gpu, share)) = gpu.and_then(|gpu| Some((gpu, roster.share_of(gpu)?))) else {
        let search = candidates.on_cpu(pair, meter).await?;
        roster.control.check()?;
        headroom::check_for::<[u8; LEDGER_BYTES_A_QUERY]>(pair.left.rows.len())?;
        let ledger = meter.time(Stage::Index, || search.ledger());
        return Ok((Lane::Cpu(CpuLane::new(search, meter, detail)), ledger));
    };
    // These blocks then get the buffers of earlier ones, and the ring keeps its own.
    if share.is_tight {
        gpu.evict_copies_but(&[&pair.left.device_copy, &pair.right.device_copy]);
    }
    let allocator = Allocator::new(gpu, meter).stopped_by(roster.control);
    let (search, ledger) = candidates.on_gpu(pair, allocator, share.spare_bytes, detail).await?;
    let room = RingRoom {
        largest_slot: share.largest_slot,
        useful_slot: SlotSize::for_work(ledger.candidates(), ledger.total_items()),
        is_tight: share.is_tight,
    };
    let ring = meter.time(Stage::Search, || Ring::new(allocator, search, pair.keep, room, sink))?;
    Ok((Lane::Gpu(Box::new(ring)), ledger))
}
