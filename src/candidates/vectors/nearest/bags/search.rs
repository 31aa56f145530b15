//! Two device blocks with their bags, as the executor sees them.
//!
//! Where a block meets itself, the search is *mutual*: a batch is compared only with the points after it,
//! and each pair goes into the bags of both of its points. The batches before it have done the same for
//! its own bags. If one of those fails, the later ones start their bags afresh and meet every point.

use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Zeroable;

use super::climb::{Climb, Filling, Mutual, Route};
use super::kernels::{Bag, BagKernels, Entry, MutualKernels, RungUniform, ScanShape};
use super::memory::BagMemory;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::device::sketch;
use crate::candidates::vectors::device::tiles::{self, SketchesUniform};
use crate::candidates::vectors::nearest::device_sums::{self, DeviceSums};
use crate::candidates::vectors::nearest::index::{Effort, NearestIndex, Sizes, query_spans};
use crate::candidates::vectors::nearest::on_gpu::DevicePair;
use crate::candidates::vectors::sketch::Sketcher;
use crate::exec::sink::{BatchUniform, RunContents};
use crate::exec::{BlockPair, GpuSearch, Keep, Ledger, Stages, WorkItem};
use crate::gpu::memory::{Allocator, Buffer, Role};
use crate::gpu::{GROUP_SIZE, Recorder};

/// In place of the next query of a mutual search, once a batch has failed.
const BROKEN: u32 = u32::MAX;

pub struct BagSearch {
    pair: DevicePair,
    route: Route,
    mutual: Option<Mutual>,
    sums: Option<DeviceSums>,
    own: Vec<(&'static str, Buffer)>,
    /// What holds for all dispatches.
    common: RungUniform,
    /// The query at which the next batch has to start to be mutual.
    next_query: AtomicU32,
    most_queries: u32,
    k: u32,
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
            (Filling::Scan(scan), scan.variant(comparison.norm))
        } else {
            let filter = tiles::variant(gpu, comparison.norm, shape).with("NEAREST", true);
            (Filling::Filter { most_window: tiles::window(shape) }, filter)
        };
        let meets_itself = std::ptr::eq(blocks.left, blocks.right)
            && blocks.keep == Keep::Others
            && matches!(filling, Filling::Filter { .. });
        let sizes = Sizes { queries, points, meets_itself };
        let memory = BagMemory::new(join, sizes, spare_bytes, gpu.binding_limit);
        let variants = BagKernels::variants(comparison.norm, fill);
        let mut searching = variants.to_vec();
        searching
            .extend(memory.sorted_len.iter().flat_map(|_| MutualKernels::variants(shape.filter)));
        searching.extend(memory.summed_term.map(device_sums::variant));
        let pair = DevicePair::new(join, blocks, allocator, searching).await?;
        let sums = match memory.summed_term {
            Some(term) => {
                Some(DeviceSums::open(join, term, blocks, memory.capacity, allocator).await?)
            }
            None => None,
        };

        let (sorted_reaches, sorted_len) =
            (memory.bags.next_multiple_of(4), memory.sorted_len.unwrap_or(0));
        let common = RungUniform {
            rounding: pair.rounding,
            capacity: memory.capacity,
            product_scale: match shape.filter {
                Filter::Differences => 0.0,
                _ => sketcher.product_scale() as f32,
            },
            panel_words: Sketcher::panel_words(shape) as u32,
            words_a_match: run_contents(sums.as_ref()).words_a_match(),
            sorted_reaches,
            sorted_places: sorted_reaches + sorted_len,
            ..Zeroable::zeroed()
        };
        let sketches = |right_len| {
            let (left_len, width) = (queries, shape.width as u32);
            allocator.uniform(&SketchesUniform { left_len, right_len, width, ..Zeroable::zeroed() })
        };
        let storage = |len: u64, each: usize| allocator.take(Role::Storage, len * each as u64);
        let bags = u64::from(memory.bags);
        let own = vec![
            ("sketches", sketches(points)?),
            ("bags", storage(bags, size_of::<Bag>())?),
            ("entries", storage(bags * u64::from(memory.capacity), size_of::<Entry>())?),
            ("reaches", allocator.words(sorted_reaches + 2 * sorted_len)?),
            ("compared_up_to", allocator.filled(&[0])?),
        ];
        let new_mutual = |len| {
            Result::Ok(Mutual {
                kernels: MutualKernels::new(gpu, shape.filter)?,
                sorted_sketch: allocator.take(Role::Storage, sketch::bytes(shape, len))?,
                sketches: sketches(len)?,
            })
        };
        let new_uniform = |_| allocator.take(Role::Uniform, size_of::<RungUniform>() as u64);
        let search = Self {
            pair,
            mutual: memory.sorted_len.map(|len| new_mutual(len.min(queries))).transpose()?,
            own,
            common,
            next_query: AtomicU32::new(0),
            most_queries: memory.sorted_len.unwrap_or(memory.bags),
            sums,
            k: join.k as u32,
            route: Route {
                uniforms: (0..memory.uniform_count()).map(new_uniform).collect::<Result<_>>()?,
                ladder: memory.ladder,
                filling,
                kernels: BagKernels::new(gpu, variants)?,
                quads: comparison.quads,
            },
        };
        if search.mutual.is_some() {
            search.start_all(queries, allocator).await?;
        }
        let ledger = search.ledger(queries, points);
        Ok((Box::new(search), ledger))
    }

    async fn start_all(&self, queries: u32, allocator: Allocator<'_>) -> Result<()> {
        let no_batch = allocator.uniform(&BatchUniform::zeroed())?;
        let buffers = [self.buffers(), vec![("batch", &no_batch)]].concat();
        let all = RungUniform { end_query: queries, ..self.common };
        let start =
            |recorder: &mut Recorder| _ = Climb::new(&self.route, all, recorder, &buffers).start();
        allocator.run("the start of a search", start).await.map(drop)
    }

    /// Its batches are stretches of queries, in order.
    fn ledger(&self, queries: u32, points: u32) -> Ledger {
        let mut spans = query_spans(queries, points.into());
        for span in spans.iter_mut().filter(|_| self.mutual.is_some()) {
            span.candidates = u64::from(span.len) * u64::from(points - span.tile * GROUP_SIZE);
        }
        // A tile filter takes as long for one query as for all of its tile.
        let mut ledger = Ledger::new(spans, self.queries_an_item()).with_least_items(1);
        ledger.skip_sample();
        ledger
    }

    fn queries_an_item(&self) -> u32 {
        GROUP_SIZE.min(self.most_queries)
    }
}

fn run_contents(sums: Option<&DeviceSums>) -> RunContents {
    sums.map_or(RunContents::Ids, |_| RunContents::IdsAndSums)
}

impl GpuSearch for BagSearch {
    fn stages(&self) -> Stages {
        let most_summed = self.sums.as_ref().map_or(u32::MAX, DeviceSums::most_queries);
        Stages::Own {
            most_items: (self.most_queries.min(most_summed) / self.queries_an_item()).max(1),
            ids_an_item: self.queries_an_item() * (2 * self.k + 8) * self.common.words_a_match,
        }
    }

    fn run_contents(&self) -> RunContents {
        run_contents(self.sums.as_ref())
    }

    fn record(&self, recorder: &mut Recorder, items: &[WorkItem], buffers: &[(&str, &Buffer)]) {
        let start_of = |item: &WorkItem| item.tile * GROUP_SIZE + item.skip;
        let follows = |[a, b]: &[WorkItem; 2]| start_of(a) + a.take == start_of(b);
        assert!(items.array_windows().all(follows), "a ledger with no sample issues stretches");
        let first_query = start_of(&items[0]);
        let end_query = first_query + items.iter().map(|item| item.take).sum::<u32>();
        let is_next = self.next_query.load(Ordering::Relaxed) == first_query;
        let mutual = self.mutual.as_ref().filter(|_| is_next);
        let is_mutual = mutual.is_some();
        self.next_query.store(if is_mutual { end_query } else { BROKEN }, Ordering::Relaxed);
        let batch = RungUniform {
            first_query,
            end_query,
            origin: if is_mutual { 0 } else { first_query },
            is_mutual: is_mutual.into(),
            ..self.common
        };
        let climb = Climb::new(&self.route, batch, recorder, buffers);
        match mutual {
            Some(mutual) => climb.mutually(mutual),
            None => climb.alone(),
        }
        self.sums.iter().for_each(|sums| sums.record(recorder, end_query - first_query, buffers));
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
