//! One set of result buffers. A batch writes only to its own slot, so a failed one leaves no trace.

use crate::base::error::Result;
use crate::exec::Delivery;
use crate::exec::blocks::Keep;
use crate::exec::candidates::{Feed, GpuSearch, Stages};
use crate::exec::ledger::WorkItem;
use crate::exec::sink::{BatchUniform, Detail, DeviceSink, RUNS_A_GROUP, Run, Survivors};
use crate::gpu::memory::{Allocator, Buffer, Role, allocated_size};
use crate::gpu::{Download, GROUP_SIZE, Gpu, Kernel, Pending, Recorder, Status, StatusBuffers};

/// Two batches compute while one is copied back and the host drains another.
pub const SLOTS: usize = 4;
const RUN_WORDS: u64 = size_of::<Run>() as u64 / 4;
const SURVIVOR_WORDS: u64 = size_of::<Survivors>() as u64 / 4;

/// What runs on a batch, in order. A search that records its own stages has none of the three.
pub struct BatchKernels {
    stages: Stages,
    filter: Option<Kernel>,
    search: Option<Kernel>,
    sort: Option<Kernel>,
}

impl BatchKernels {
    pub fn new(gpu: &Gpu, stages: Stages, detail: Detail) -> Result<Self> {
        let compile = |variant: Option<_>| variant.map(|it| gpu.kernel(it)).transpose();
        let [filter, search, sort] = stages.clone().variants(detail).map(compile);
        Ok(Self { stages, filter: filter?, search: search?, sort: sort? })
    }
}

/// Which lists a slot has.
#[derive(Clone, Copy)]
pub struct SlotContents {
    /// What the kernels write, and how much of that comes back to the host.
    pub written: Detail,
    pub returned: Detail,
    pub has_survivors: bool,
    /// Whether a batch can leave more runs than there is room for.
    pub is_queued: bool,
    pub keep: Keep,
}

/// The number of ids that a slot holds: a multiple of [`LEAST`](Self::LEAST), which its other sizes follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotSize(u64);

impl SlotSize {
    /// Holds all that one candidate for each query of a tile can yield, so splitting always ends.
    const LEAST: u64 = 1 << 12;
    /// Below this, a batch's round trip costs more than its work.
    const LEAST_USEFUL: u64 = 1 << 18;
    const MOST: u64 = 1 << 25;

    /// Enough for the work to take several batches, which lets them overlap.
    pub fn for_work(candidates: u64, items: u64) -> Self {
        let ids = (candidates / 8).max(items.min(candidates).saturating_mul(GROUP_SIZE.into()));
        Self(ids.clamp(Self::LEAST_USEFUL, Self::MOST).next_power_of_two())
    }

    /// Smaller batches overlap better with the host's copies.
    pub fn for_delivery(self, delivery: Delivery) -> Self {
        if delivery == Delivery::OnDevice { self } else { self.min(Self(Self::MOST / 4)) }
    }

    pub fn within(self, binding_limit: u64) -> Self {
        self.halved_while(|size| 4 * size.readback_words(Detail::Ids) > binding_limit)
    }

    pub fn with_ring_in(self, bytes: u64) -> Self {
        self.halved_while(|size| size.ring_bytes() > bytes)
    }

    fn halved_while(mut self, too_large: impl Fn(Self) -> bool) -> Self {
        while self.0 > Self::LEAST && too_large(self) {
            self.0 /= 2;
        }
        self
    }

    /// The largest size whose ring, with only the buffers for this use, takes no more than this one's.
    pub fn stretched(self, contents: SlotContents, binding_limit: u64) -> Self {
        let fits = |size: &Self| {
            size.0.is_multiple_of(Self::LEAST)
                && size.bytes_for(contents.written, contents.has_survivors) <= self.ring_bytes()
                && 4 * size.readback_words(Detail::Ids) <= binding_limit
        };
        (9..16).rev().map(|eighths| Self(self.0 / 8 * eighths)).find(fits).unwrap_or(self)
    }

    pub fn ring_bytes(self) -> u64 {
        self.bytes_for(Detail::SortedIds, true)
    }

    fn bytes_for(self, detail: Detail, has_survivors: bool) -> u64 {
        let always = [RUN_WORDS * self.runs(), 2 * self.doubts(), 3 * self.items(has_survivors)];
        let optional = [
            (detail >= Detail::Ids).then_some(self.0),
            (detail >= Detail::SortedIds).then_some(self.0),
            has_survivors.then_some(SURVIVOR_WORDS * self.runs()),
        ];
        let words = always.into_iter().chain(optional.into_iter().flatten());
        let words = words.chain([self.readback_words(detail), 1, 1, 1]);
        SLOTS as u64 * words.map(|words| allocated_size(4 * words)).sum::<u64>()
    }

    /// Without a filter, each thread of each item may leave a run. With one, each survivor may;
    /// and few enough items keep the count of those within 32 bits.
    fn items(self, is_filtered: bool) -> u64 {
        let one_each = self.runs() / u64::from(GROUP_SIZE);
        if is_filtered { (4 * one_each).min(1 << 15) } else { one_each }
    }

    pub fn items_of(self, stages: &Stages) -> u64 {
        match *stages {
            Stages::Runs { ref filter, .. } => self.items(filter.is_some()),
            Stages::Queued { .. } => self.items(false),
            // Each thread may leave a run, and the probes take at most half of a chunk.
            Stages::Fed { team, .. } => self.runs() / u64::from(team.max(2)),
            Stages::Own { most_items, ids_an_item } => {
                let roomy = (self.0 / u64::from(ids_an_item)).max(1);
                self.items(false).min(roomy).min(most_items.into())
            }
        }
    }

    pub fn fill_of(self, chunk: &Feed) -> f64 {
        chunk.parts.iter().map(Vec::len).sum::<usize>() as f64
            / (chunk.most_words as u64).min(SURVIVOR_WORDS * self.runs()) as f64
    }

    /// What the ring leaves unused when its results stay on the device.
    pub fn spare_bytes(self) -> u64 {
        SLOTS as u64 * 4 * self.0 / 2
    }

    fn runs(self) -> u64 {
        self.0 / 8
    }

    fn doubts(self) -> u64 {
        self.0 / 16
    }

    fn readback_words(self, detail: Detail) -> u64 {
        let ids = if detail >= Detail::Ids { self.0 } else { 0 };
        2 * self.doubts() + RUN_WORDS * self.runs() + ids
    }
}

pub struct Slot {
    size: SlotSize,
    contents: SlotContents,
    pub status: StatusBuffers,
    parameters: BatchUniform,
    batch: Buffer,
    items: Buffer,
    doubts: Buffer,
    survivors: Option<Buffer>,
    runs: Option<Buffer>,
    ids: Option<Buffer>,
    sorted_ids: Option<Buffer>,
    pub readback: Buffer,
}

impl Slot {
    pub fn new(allocator: Allocator, size: SlotSize, contents: SlotContents) -> Result<Self> {
        let SlotContents { written, returned, has_survivors, keep, .. } = contents;
        let parameters = BatchUniform {
            id_capacity: size.0 as u32,
            doubt_capacity: size.doubts() as u32,
            run_capacity: size.runs() as u32,
            keep: keep as u32,
            item_count: 0,
            run_count: 0,
        };
        let from = |least, words| (written >= least).then(|| allocator.words(words)).transpose();
        Ok(Self {
            size,
            contents,
            parameters,
            status: StatusBuffers::new(allocator)?,
            batch: allocator.take(Role::Uniform, size_of::<BatchUniform>() as u64)?,
            items: allocator.words(3 * size.items(has_survivors))?,
            doubts: allocator.words(2 * size.doubts())?,
            survivors: has_survivors
                .then(|| allocator.words(SURVIVOR_WORDS * size.runs()))
                .transpose()?,
            runs: from(Detail::Lengths, RUN_WORDS * size.runs())?,
            ids: from(Detail::Ids, size.0)?,
            sorted_ids: from(Detail::SortedIds, size.0)?,
            readback: allocator.take(Role::Readback, 4 * size.readback_words(returned))?,
        })
    }

    pub fn compute(
        &mut self,
        gpu: &Gpu,
        kernels: &BatchKernels,
        search: &dyn GpuSearch,
        items: &[WorkItem],
        chunk: Option<Feed>,
    ) -> Result<Pending> {
        self.parameters.item_count = items.len() as u32;
        self.batch.write(&[self.parameters]);
        let probes = chunk.as_ref().map(|chunk| chunk.parts[0][0]);
        match chunk.zip(self.survivors.as_ref()) {
            Some((chunk, room)) => room.write_pieces(chunk.parts),
            None => self.items.write(items),
        }
        let optional = [
            ("survivors", &self.survivors),
            ("chunk", &self.survivors),
            ("runs", &self.runs),
            ("ids", &self.ids),
            ("sorted_ids", &self.sorted_ids),
        ];
        let mut buffers =
            vec![("batch", &self.batch), ("items", &self.items), ("doubts", &self.doubts)];
        buffers.extend(
            optional.into_iter().filter_map(|(name, buffer)| Some((name, buffer.as_ref()?))),
        );
        buffers.extend(search.buffers());
        let record = |recorder: &mut Recorder| {
            let mut groups = items.len() as u32;
            let Some(main) = &kernels.search else {
                return search.record(recorder, items, &buffers);
            };
            if let Some(filter) = &kernels.filter {
                recorder.dispatch(filter, groups, &buffers);
                // A filter lists a query's survivors among at least 16 aligned candidates together.
                let most: u64 = items.iter().map(|item| u64::from(item.take / 16 + 2)).sum();
                groups = most.min(self.size.items(false)) as u32;
            }
            if let (Stages::Fed { team, .. }, Some(probes)) = (&kernels.stages, probes) {
                groups = (probes * team).div_ceil(GROUP_SIZE).max(1);
            }
            recorder.dispatch(main, groups, &buffers);
            if let Some(sort) = &kernels.sort {
                let runs = match kernels.stages {
                    Stages::Queued { most_runs, .. } => {
                        let most = items.iter().map(|item| u64::from(most_runs(item.take)));
                        most.sum::<u64>().min(self.size.runs()) as u32
                    }
                    _ => groups * GROUP_SIZE,
                };
                recorder.dispatch(sort, runs.div_ceil(RUNS_A_GROUP), &buffers);
            }
        };
        self.status.submit(gpu, record, None)
    }

    /// Starts moving a finished batch out of the slot: into any result on the device, and what the
    /// host needs of it into the readback buffer. `None` if there is nothing to move.
    pub fn start_delivery(
        &mut self,
        gpu: &Gpu,
        status: &Status,
        on_device: Option<&dyn DeviceSink>,
    ) -> Result<Option<Pending>> {
        let words = self.words(status);
        if on_device.is_none() && words == [0; 3] {
            return Ok(None);
        }
        let (runs, ids) = (self.runs.as_ref(), self.sorted_ids.as_ref().or(self.ids.as_ref()));
        let place = |recorder: &mut Recorder| {
            let Some(sink) = on_device else { return };
            self.batch.write(&[BatchUniform { run_count: status.runs, ..self.parameters }]);
            let buffers = [("batch", Some(&self.batch)), ("runs", runs), ("ids", ids)];
            let present = buffers.into_iter().filter_map(|(name, buffer)| Some((name, buffer?)));
            sink.place(recorder, status.runs, &present.collect::<Vec<_>>());
        };
        let sources: Vec<_> =
            [Some(&self.doubts), runs, ids].into_iter().flatten().zip(words).collect();
        let download = Download { sources: &sources, readback: &mut self.readback };
        self.status.submit(gpu, place, Some(download)).map(Some)
    }

    /// The share of its fullest list that a batch needed.
    pub fn fill(&self, status: &Status) -> f64 {
        let ids = if self.ids.is_some() { status.matches() } else { 0 };
        let runs = if self.runs.is_some() && self.contents.is_queued { status.runs } else { 0 };
        let lists = [
            (ids, self.size.0),
            (runs.into(), self.size.runs()),
            (status.doubts(), self.size.doubts()),
            (status.survivors.into(), self.size.runs()),
        ];
        lists.into_iter().map(|(used, room)| used as f64 / room as f64).fold(0.0, f64::max)
    }

    /// The words of doubts, runs and ids that a batch left, in the order of the readback buffer.
    pub fn words(&self, status: &Status) -> [u64; 3] {
        let from = |least, words| if self.contents.returned >= least { words } else { 0 };
        [
            2 * status.doubts(),
            from(Detail::Lengths, RUN_WORDS * u64::from(status.runs)),
            from(Detail::Ids, status.matches()),
        ]
    }
}
