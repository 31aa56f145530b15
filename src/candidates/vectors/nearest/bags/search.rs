//! Two device blocks, and the dispatches by which a batch of queries climbs the ladder.
//!
//! Where a block meets itself, a batch is compared only with the points after it, and each pair goes
//! into the bags of both of its points. The batches before it have done the same for its own bags. If
//! one of those fails, the later ones start their bags afresh and meet every point.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Zeroable;

use super::kernels::{Bag, BagKernels, Entry, RungUniform, ScanShape};
use super::ladder::Rung;
use super::memory::{BagMemory, Sizes};
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::device::tiles::{self, SketchesUniform, WALK_STEPS};
use crate::candidates::vectors::nearest::index::{Effort, NearestIndex, query_spans};
use crate::candidates::vectors::nearest::on_gpu::DevicePair;
use crate::candidates::vectors::panel::PANEL;
use crate::candidates::vectors::sketch::Sketcher;
use crate::exec::sink::BatchUniform;
use crate::exec::{BlockPair, GpuSearch, Keep, Ledger, Stages, WorkItem};
use crate::gpu::memory::{Allocator, Buffer, Role};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder};

/// With so many workgroups, the last of a dispatch leave a large device idle only briefly.
const GROUPS_A_DISPATCH: u64 = 1 << 14;
/// A whole number of turns for every filter.
const LEAST_WINDOW: u32 = 384;
/// The entries of a bag for each thread that selects among them. With few queries, only latency counts.
const ENTRIES_A_THREAD: u32 = 8;
const FEW_QUERIES: u32 = 32;
/// As in `select.wgsl`.
const LEAST_SELECTING_TEAM: u32 = 4;
/// In place of the next query of a mutual search, once a batch has failed.
const BROKEN: u32 = u32::MAX;

/// What puts candidates into the bags.
#[derive(Clone, Copy)]
enum Filling {
    /// A tile filter, which takes windows of up to this many candidates. Its survivors have yet to be measured.
    Filter {
        most_window: u32,
    },
    Scan(ScanShape),
}

pub struct BagSearch {
    pair: DevicePair,
    memory: BagMemory,
    filling: Filling,
    kernels: BagKernels,
    own: Vec<(&'static str, Buffer)>,
    /// What holds for all dispatches.
    common: RungUniform,
    /// Each batch writes these anew.
    rung_uniforms: Vec<Buffer>,
    /// The query at which the next batch has to start to be mutual.
    next_query: AtomicU32,
    k: u32,
    quads: u32,
}

impl BagSearch {
    pub async fn open(
        join: &NearestIndex<'_>,
        sketcher: &Sketcher,
        blocks: BlockPair<'_>,
        allocator: Allocator<'_>,
        spare_bytes: u64,
    ) -> Result<(Box<dyn GpuSearch>, Ledger)> {
        let (gpu, shape, comparison) = (allocator.gpu, sketcher.shape, join.record_kernels());
        let [queries, points] = [blocks.left, blocks.right].map(|block| block.rows.len() as u32);
        let (filling, fill) = if join.effort == Effort::Unfiltered || queries <= join.most_scanned {
            let scan = ScanShape::for_queries(queries);
            (Filling::Scan(scan), scan.variant(comparison))
        } else {
            let filter = tiles::variant(gpu, comparison.norm, shape).with("NEAREST", true);
            (Filling::Filter { most_window: tiles::window(shape) }, filter)
        };
        let meets_itself = std::ptr::eq(blocks.left, blocks.right)
            && blocks.keep == Keep::Others
            && matches!(filling, Filling::Filter { .. });
        let sizes = Sizes { queries, points, meets_itself };
        let memory = BagMemory::new(join, sizes, spare_bytes, gpu.binding_limit);
        let variants = BagKernels::variants(comparison, fill);
        let pair = DevicePair::new(join, blocks, allocator, variants.to_vec()).await?;

        let common = RungUniform {
            rounding: pair.rounding,
            capacity: memory.capacity,
            product_scale: match shape.filter {
                Filter::Differences => 0.0,
                _ => sketcher.product_scale() as f32,
            },
            ..Zeroable::zeroed()
        };
        let sketches = SketchesUniform {
            left_len: queries,
            right_len: points,
            width: shape.width as u32,
            ..Zeroable::zeroed()
        };
        let storage = |len: u64, each: usize| allocator.take(Role::Storage, len * each as u64);
        let bags = u64::from(memory.bags);
        let own = vec![
            ("sketches", allocator.uniform(&sketches)?),
            ("bags", storage(bags, size_of::<Bag>())?),
            ("entries", storage(bags * u64::from(memory.capacity), size_of::<Entry>())?),
            ("reaches", allocator.words(bags.next_multiple_of(PANEL as u64))?),
            ("compared_up_to", allocator.filled(&[0])?),
        ];
        let new_uniform = |_| allocator.take(Role::Uniform, size_of::<RungUniform>() as u64);
        let search = Self {
            pair,
            filling,
            kernels: BagKernels::new(gpu, variants)?,
            own,
            common,
            rung_uniforms: (0..memory.uniform_count()).map(new_uniform).collect::<Result<_>>()?,
            next_query: AtomicU32::new(if memory.is_mutual { 0 } else { BROKEN }),
            memory,
            k: join.k as u32,
            quads: comparison.quads,
        };
        if search.memory.is_mutual {
            let no_batch = allocator.uniform(&BatchUniform::zeroed())?;
            let buffers = [search.buffers(), vec![("batch", &no_batch)]].concat();
            let start = |recorder: &mut Recorder| search.start_all(recorder, &buffers);
            allocator.run("the start of a search", start).await?;
        }
        let ledger = search.ledger(queries, points);
        Ok((Box::new(search), ledger))
    }

    /// Its batches are stretches of queries, in order.
    fn ledger(&self, queries: u32, points: u32) -> Ledger {
        let mut spans = query_spans(queries, points.into());
        for span in spans.iter_mut().filter(|_| self.memory.is_mutual) {
            span.candidates = u64::from(span.len) * u64::from(points - span.tile * GROUP_SIZE);
        }
        // A tile filter takes as long for one query as for all of its tile.
        let mut ledger = Ledger::new(spans, self.queries_an_item()).with_least_items(1);
        ledger.skip_sample();
        ledger
    }

    fn queries_an_item(&self) -> u32 {
        GROUP_SIZE.min(self.memory.bags)
    }

    fn start_all(&self, recorder: &mut Recorder, buffers: &[(&str, &Buffer)]) {
        let all = RungUniform { end_query: self.memory.bags, is_mutual: 1, ..self.common };
        let mut climb = Climb { search: self, recorder, buffers, written: 0, batch: all };
        let uniform = climb.uniform(all);
        climb.for_each_query(&self.kernels.start, uniform, self.memory.bags, 1);
    }
}

/// The recording of one batch.
struct Climb<'c, 'r> {
    search: &'c BagSearch,
    recorder: &'c mut Recorder<'r>,
    buffers: &'c [(&'c str, &'c Buffer)],
    /// The uniforms that it has used.
    written: usize,
    /// What holds for all of its dispatches.
    batch: RungUniform,
}

impl<'c> Climb<'c, '_> {
    fn uniform(&mut self, value: RungUniform) -> &'c Buffer {
        let buffer = &self.search.rung_uniforms[self.written];
        self.written += 1;
        buffer.write(&[value]);
        buffer
    }

    fn dispatch(&mut self, kernel: &Kernel, uniform: &Buffer, groups: u32) {
        self.recorder.dispatch(kernel, groups, &[self.buffers, &[("rung", uniform)]].concat());
    }

    fn for_each_query(&mut self, kernel: &Kernel, uniform: &Buffer, queries: u32, team: u32) {
        self.dispatch(kernel, uniform, (queries * team).div_ceil(GROUP_SIZE));
    }

    /// The bags of `queries` take in `candidates`, after which they have seen all up to the end of `rung`.
    fn step(&mut self, queries: Range<u32>, candidates: Range<u32>, rung: &Rung) {
        let BagSearch { memory, filling, kernels, quads, .. } = self.search;
        let (tile_len, least_window, most_window) = match *filling {
            Filling::Filter { most_window } => (GROUP_SIZE, LEAST_WINDOW, most_window),
            Filling::Scan(ScanShape { queries, quads_at_once }) => {
                let turns = WALK_STEPS / quads.div_ceil(quads_at_once);
                (queries, 2 * GROUP_SIZE, 2 * GROUP_SIZE * turns.clamp(1, 32))
            }
        };
        let (len, tiles) =
            (queries.len() as u32, queries.end.div_ceil(tile_len) - queries.start / tile_len);
        let window = (candidates.len() as u64 * u64::from(tiles) / GROUPS_A_DISPATCH)
            .min(most_window.into()) as u32;
        let window = (window / least_window).max(1) * least_window;
        let entries_a_thread = if len <= FEW_QUERIES { 1 } else { ENTRIES_A_THREAD };
        let selecting_team = ((rung.rank + rung.arrivals) / entries_a_thread).next_power_of_two();
        let value = RungUniform {
            first_query: queries.start,
            end_query: queries.end,
            first_candidate: candidates.start,
            end_candidate: candidates.end,
            window: window.min(most_window),
            // The second bound keeps the loops of a full bag's threads short.
            measuring_team: rung.arrivals.max(memory.capacity * quads / (4 * WALK_STEPS)).max(8),
            selecting_team: selecting_team.clamp(LEAST_SELECTING_TEAM, GROUP_SIZE),
            rank: rung.rank,
            is_last: (rung.candidates.end == self.search.pair.right_len).into(),
            ..self.batch
        };
        let uniform = self.uniform(value);
        if !candidates.is_empty() {
            let windows = (candidates.len() as u32).div_ceil(value.window);
            self.dispatch(&kernels.fill, uniform, tiles * windows);
        }
        if matches!(filling, Filling::Filter { .. }) {
            self.for_each_query(&kernels.measure, uniform, len, value.measuring_team);
        }
        self.for_each_query(&kernels.select, uniform, len, value.selecting_team);
    }

    fn alone(mut self, queries: Range<u32>) {
        let (BagSearch { memory, kernels, .. }, len) = (self.search, queries.len() as u32);
        let uniform = self.uniform(self.batch);
        self.for_each_query(&kernels.start, uniform, len, 1);
        for rung in &memory.ladder.rungs {
            self.step(queries.clone(), rung.candidates.clone(), rung);
        }
        self.for_each_query(&kernels.emit, uniform, len, 1);
    }

    fn mutual(mut self, queries: Range<u32>) {
        let BagSearch { memory, kernels, .. } = self.search;
        let rungs = &memory.ladder.rungs;
        for (number, own) in rungs.iter().enumerate() {
            let part = queries.start.max(own.candidates.start)..queries.end.min(own.candidates.end);
            if part.is_empty() {
                continue;
            }
            for rung in &rungs[number..] {
                self.step(
                    part.clone(),
                    part.start.max(rung.candidates.start)..rung.candidates.end,
                    rung,
                );
            }
            // Once all points of a rung have been queries, all later points have seen that rung.
            if part.end == own.candidates.end && part.end < memory.bags {
                self.step(part.end..memory.bags, 0..0, own);
            }
        }
        let groups_before = self.recorder.groups_so_far();
        let uniform = self.uniform(RungUniform { groups_before, ..self.batch });
        self.dispatch(&kernels.link, uniform, 1);
        self.for_each_query(&kernels.emit, uniform, queries.len() as u32, 1);
    }
}

impl GpuSearch for BagSearch {
    fn stages(&self) -> Stages {
        Stages::Own {
            most_items: self.memory.bags / self.queries_an_item(),
            ids_an_item: self.queries_an_item() * (2 * self.k + 8),
        }
    }

    fn record(&self, recorder: &mut Recorder, items: &[WorkItem], buffers: &[(&str, &Buffer)]) {
        let start_of = |item: &WorkItem| item.tile * GROUP_SIZE + item.skip;
        let follows = |[a, b]: &[WorkItem; 2]| start_of(a) + a.take == start_of(b);
        assert!(items.array_windows().all(follows), "a ledger with no sample issues stretches");
        let first_query = start_of(&items[0]);
        let end_query = first_query + items.iter().map(|item| item.take).sum::<u32>();
        let is_mutual = self.next_query.load(Ordering::Relaxed) == first_query;
        self.next_query.store(if is_mutual { end_query } else { BROKEN }, Ordering::Relaxed);
        let batch = RungUniform {
            first_query,
            end_query,
            origin: if is_mutual { 0 } else { first_query },
            is_mutual: is_mutual.into(),
            ..self.common
        };
        let climb = Climb { search: self, recorder, buffers, written: 0, batch };
        match is_mutual {
            true => climb.mutual(first_query..end_query),
            false => climb.alone(first_query..end_query),
        }
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let own = self.own.iter().map(|(name, buffer)| (*name, buffer));
        self.pair.buffers().into_iter().chain(own).collect()
    }

    /// These kernels doubt whole rows, and never pairs.
    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        doubts.to_vec()
    }
}
