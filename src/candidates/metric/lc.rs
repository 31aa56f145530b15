//! The List of Clusters. Each centre in turn takes the nearest items that are left as its bucket, so
//! every later item lies outside its ball, or on its edge.

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;

use super::measurer::{self, MOST_ROWS, Measurer};
use super::space::MetricSpace;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::sampling::scramble;
use crate::base::tuning::{self, Tuning};
use crate::candidates::packed::{
    BuildContext, Dealer, Method, MethodBytes, Packed, PackedPair, Recipe, Search, Tiles, queueing,
};
use crate::data::records::{Candidate, Quad};
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;

/// The paper's best for words.
const LEAST_DEFAULT_BUCKET: usize = 32;
/// The build compares each centre with half of the items, so larger inputs get larger buckets.
const MOST_DEFAULT_CLUSTERS: usize = 2048;
/// The items among which a round picks its centres.
const POOL: usize = 256;
/// Bounds the distances that the host holds.
const MOST_ROUND_DISTANCES: usize = 1 << 24;
/// Centres that the host compares together, before it looks for the early stop.
const CENTRES_AT_ONCE: usize = 16;

/// The words of a routed query's bits for so many clusters.
pub fn route_words(clusters: u32) -> usize {
    clusters.div_ceil(32) as usize
}

pub fn variant() -> Variant {
    queueing("candidates/metric/lc.wgsl")
}

pub struct ListOfClusters {
    /// A bucket and its centre.
    pub(super) size: u32,
    random_centres: bool,
    pub(super) early_stop: bool,
    pub(super) routes_queries: bool,
}

impl ListOfClusters {
    pub fn new(tuning: &Tuning, items: u32) -> Result<Self> {
        let forced = tuning::checked(tuning.bucket_size, 1..=1 << 24, "a bucket holds", "items")?;
        let bucket =
            forced.unwrap_or((items as usize / MOST_DEFAULT_CLUSTERS).max(LEAST_DEFAULT_BUCKET));
        Ok(Self {
            size: bucket as u32 + 1,
            random_centres: tuning.random_centers.unwrap_or(false),
            early_stop: tuning.early_stop.unwrap_or(true),
            routes_queries: tuning.routes_queries.unwrap_or(false),
        })
    }

    /// Of the ids cluster by cluster, and their covering radii.
    pub(super) fn packed(
        &self,
        space: &impl MetricSpace,
        mut ids: Vec<u32>,
        radii: &[f32],
    ) -> Result<Packed> {
        let (len, centres) =
            (ids.len() as u32, ids.iter().step_by(self.size as usize).copied().collect::<Vec<_>>());
        ids.extend(centres);
        let mut table = vec![[0; 4]; radii.len().div_ceil(4)];
        table.as_flattened_mut()[..radii.len()].copy_from_slice(bytemuck::cast_slice(radii));
        Ok(Packed { len, table: table.into(), ..Packed::plain(space.pack(Side::Right, &ids)?) })
    }

    /// The next centres, as numbers in `rest`. Each is the item of a pool with the greatest sum of
    /// distances to the centres before it. The pool has the best of each stretch of the items, so
    /// the first centre of a round is the best of all.
    fn pick(
        &self,
        measurer: &Measurer<impl MetricSpace>,
        rest: &[(u32, f64)],
        count: usize,
    ) -> Vec<usize> {
        let luck = |at: usize| f64::from(scramble(rest[at].0 ^ scramble(rest.len() as u32)));
        let is_random = self.random_centres || rest.len() == measurer.len() as usize;
        let score = |at: usize| if is_random { luck(at) } else { rest[at].1 };
        let stretch = rest.len().div_ceil(POOL);
        let best_from = |first: usize| {
            let scored = (first..rest.len().min(first + stretch)).map(|at| (at, score(at)));
            scored.max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let mut pool: Vec<_> = (0..rest.len())
            .into_par_iter()
            .step_by(stretch)
            .with_min_len(16)
            .filter_map(best_from)
            .collect();
        let mut picks = Vec::new();
        while picks.len() < count
            && let Some(best) = (0..pool.len()).max_by(|&a, &b| pool[a].1.total_cmp(&pool[b].1))
        {
            let (pick, _) = pool.swap_remove(best);
            picks.push(pick);
            if !is_random && picks.len() < count {
                let places: Vec<u32> = pool.iter().map(|&(at, _)| rest[at].0).collect();
                let mut distances = vec![0.0; places.len()];
                measurer.on_host(rest[pick].0, &places, &mut distances);
                pool.iter_mut().zip(distances).for_each(|((_, sum), more)| *sum += f64::from(more));
            }
        }
        picks
    }

    /// The places of the items cluster by cluster, and the covering radii. A round measures several
    /// centres at once, which gives a GPU enough to do.
    async fn cluster(
        &self,
        measurer: &Measurer<'_, impl MetricSpace>,
    ) -> Result<(Vec<u32>, Vec<f32>)> {
        let (bucket, mut order, mut radii) = (self.size as usize - 1, Vec::new(), Vec::new());
        // Each place that is left, with its sum of distances to the centres.
        let mut rest: Vec<(u32, f64)> = (0..measurer.len()).map(|place| (place, 0.0)).collect();
        while !rest.is_empty() {
            let most = (MOST_ROUND_DISTANCES / rest.len()).min(MOST_ROWS).min(radii.len()).max(1);
            let picks =
                self.pick(measurer, &rest, (rest.len() / (4 * self.size as usize)).clamp(1, most));
            let places: Vec<u32> = rest.iter().map(|&(place, _)| place).collect();
            let rows = measurer
                .rows(&picks.iter().map(|&at| places[at]).collect::<Vec<_>>(), &places)
                .await?;
            let (mut taken, mut used_rows) = (vec![false; rest.len()], Vec::new());
            let shortlists: Vec<_> =
                rows.par_chunks(rest.len()).map(|row| nearest(row, &taken, 3 * bucket)).collect();
            for ((pick, row), shortlist) in
                picks.into_iter().zip(rows.chunks(rest.len())).zip(shortlists)
            {
                if std::mem::replace(&mut taken[pick], true) {
                    continue;
                }
                let mut members: Vec<_> =
                    shortlist.into_iter().filter(|&at| !taken[at]).take(bucket).collect();
                if members.len() < bucket {
                    members = nearest(row, &taken, bucket);
                }
                radii.push(members.last().map_or(0.0, |&at| row[at]));
                members.iter().for_each(|&at| taken[at] = true);
                order.extend([pick].iter().chain(&members).map(|&at| places[at]));
                used_rows.push(row);
            }
            let moved_on = |(at, &(place, sum)): (usize, &(u32, f64))| {
                let more = used_rows.iter().map(|row| f64::from(row[at]));
                (!taken[at]).then(|| (place, sum + more.sum::<f64>()))
            };
            rest = rest.par_iter().enumerate().with_min_len(4096).filter_map(moved_on).collect();
        }
        Ok((order, radii))
    }
}

/// The `count` nearest that are not taken, in order.
fn nearest(row: &[f32], taken: &[bool], count: usize) -> Vec<usize> {
    // The bits of distances, which are never negative, have their order.
    let (mut best, mut bound) = (Vec::new(), u32::MAX);
    for (at, distance) in row.iter().map(|distance| distance.to_bits()).enumerate() {
        if distance < bound && !taken[at] {
            best.push((distance, at));
            if best.len() == 2 * count {
                bound = best.select_nth_unstable(count - 1).1.0;
                best.truncate(count);
            }
        }
    }
    best.sort_unstable();
    best.into_iter().take(count).map(|(_, at)| at).collect()
}

impl fmt::Display for ListOfClusters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let centres = if self.random_centres { "random" } else { "far" };
        write!(f, "buckets of {} around {centres} centres", self.size - 1)
    }
}

impl<S: MetricSpace> Method<S> for ListOfClusters {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Lc
    }

    fn bytes(&self, space: &S, len: u32) -> MethodBytes {
        let clusters = len.div_ceil(self.size);
        let index = space.record_bytes(clusters) + 4 * u64::from(clusters) + 16;
        let plan =
            if self.routes_queries { 4 * u64::from(len) * route_words(clusters) as u64 } else { 0 };
        MethodBytes {
            index,
            plan,
            building: measurer::scratch_bytes(len),
            ..MethodBytes::default()
        }
    }

    fn recipe(&self) -> Option<Recipe> {
        Some(Recipe::Clusters { bucket: self.size - 1, random_centres: self.random_centres })
    }

    fn build<'b>(
        &'b self,
        space: &'b S,
        ids: &'b [u32],
        context: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move {
            let records = space.pack(Side::Right, ids)?;
            let (order, radii) =
                self.cluster(&Measurer::new(space, [&records; 2], context).await?).await?;
            let ids = order.into_iter().map(|place| records.head(place)[0]).collect();
            drop(records);
            self.packed(space, ids, &radii)
        })
    }

    fn search<'s>(&'s self, space: &'s S, packed_pair: PackedPair) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(ClusterSearch { clusters: self, space, packed_pair }))
    }

    fn dealer(&self) -> Option<&dyn Dealer<S>> {
        Some(self)
    }
}

struct ClusterSearch<'s, S> {
    clusters: &'s ListOfClusters,
    space: &'s S,
    packed_pair: PackedPair,
}

impl<S: MetricSpace> Search for ClusterSearch<'_, S> {
    fn tiles(&self) -> Tiles {
        Tiles::OneQuery
    }

    fn spans(&self) -> Vec<Span> {
        super::space::spans(&self.packed_pair)
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        let (size, right) = (self.clusters.size, &self.packed_pair.right);
        let (slack, reach) = (self.space.slack(), self.space.reach(&self.packed_pair, query));
        let radii: &[f32] = bytemuck::cast_slice(right.table_words());
        let (clusters, mut evaluations) = (window.start / size..window.end.div_ceil(size), 0);
        for first in clusters.clone().step_by(CENTRES_AT_ONCE) {
            let len = CENTRES_AT_ONCE.min((clusters.end - first) as usize);
            let radii = &radii[first as usize..][..len];
            let centres: [u32; CENTRES_AT_ONCE] =
                std::array::from_fn(|at| right.len + first + at as u32);
            let most = slack.beyond(radii.iter().copied().fold(0.0, f32::max), reach);
            let mut distances = [0.0; CENTRES_AT_ONCE];
            self.space.distances(
                self.packed_pair.sides(),
                query,
                &centres[..len],
                most,
                &mut distances[..len],
            );
            evaluations += len as u64;
            for ((cluster, &radius), distance) in (first..).zip(radii).zip(distances) {
                if distance <= slack.beyond(radius, reach) {
                    let start = cluster * size + u32::from(distance > slack.beyond(0.0, reach));
                    let end = (cluster * size).saturating_add(size);
                    candidates
                        .extend((start.max(window.start)..end.min(window.end)).map(Candidate::at));
                }
                if self.clusters.early_stop && radius > slack.beyond(distance, reach) {
                    return evaluations;
                }
            }
        }
        evaluations
    }

    fn kernel(&self) -> Variant {
        variant()
    }

    fn counts(&self) -> Quad {
        let route_words = self.packed_pair.left.routes.0;
        self.space
            .slack()
            .after([self.clusters.size, route_words << 1 | u32::from(self.clusters.early_stop)])
    }

    /// The bits of routed queries. The host ignores them, and compares the centres again.
    fn plan(&self) -> &[Quad] {
        self.packed_pair.left.routes.1.as_chunks().0
    }
}
