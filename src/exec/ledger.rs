//! The work of one block pair: what is still to do, what is in flight and what is committed.
//!
//! Every pair lies in exactly one work item, and an item is in exactly one of those states. That
//! is why a batch can be rerun, split or moved to the CPU without losing or repeating a match.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::gpu::shader_struct;

/// The first batch takes this many items from all over the input, to predict the rest.
const SAMPLED_ITEMS: u64 = 64;

shader_struct! {
    /// A tile of queries against candidates `skip..skip + take` of each.
    pub struct WorkItem as "Item" {
        tile: u32,
        skip: u32,
        take: u32,
    }
}

impl WorkItem {
    fn halves(self) -> [Self; 2] {
        let first = self.take.div_ceil(2);
        [
            Self { take: first, ..self },
            Self { skip: self.skip + first, take: self.take - first, ..self },
        ]
    }
}

/// Candidates `first..first + len` of each query of a tile. Some queries may have fewer.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub tile: u32,
    pub first: u32,
    pub len: u32,
    pub candidates: u64,
}

impl Span {
    fn items(&self, windows: &[u32]) -> u32 {
        self.len.div_ceil(windows[self.tile as usize])
    }
}

pub struct Batch {
    pub items: Vec<WorkItem>,
    /// About how many candidates the items hold.
    pub weight: f64,
}

/// A clone of a new one is cheap, and serves another pass.
#[derive(Clone, Default)]
pub struct Ledger {
    spans: Arc<Vec<Span>>,
    /// For each tile, the candidates in one step along its spans.
    densities: Arc<[f32]>,
    /// For each tile, the most candidates a query of an item.
    windows: Arc<[u32]>,
    least_items: usize,
    total_items: u64,
    candidates: u64,
    /// Items whose number is a multiple of this went out with the sample.
    stride: Option<u64>,
    /// The next item not yet looked at: its number, span and window.
    next: (u64, usize, u32),
    /// Items that were looked at and did not fit their batch; the last is next.
    put_back: Vec<WorkItem>,
    to_rerun: VecDeque<Vec<WorkItem>>,
    /// Each with the number of the lane that has it.
    in_flight: Vec<(usize, Arc<Batch>)>,
    served: usize,
    /// About how many candidates the sample may have, while it is still to be issued.
    sample_weight: Option<u64>,
    committed_weight: f64,
}

impl Ledger {
    /// Cuts `spans`, which come in the order of their tiles, into items of at most `window`
    /// candidates a query.
    pub fn new(spans: Vec<Span>, window: u32) -> Self {
        Self::with_windows(spans, |_| window)
    }

    /// As [`new`](Self::new), where the cost of a candidate depends on the tile.
    pub fn with_windows(spans: Vec<Span>, window_of: impl Fn(u32) -> u32) -> Self {
        let tiles = spans.last().map_or(0, |span| span.tile + 1);
        let windows: Arc<[u32]> = (0..tiles).map(window_of).collect();
        let (mut rest, mut total_items, mut candidates) = (&spans[..], 0, 0);
        let density_of = |tile| {
            let (mut own_candidates, mut len) = (0, 0);
            while let Some((span, later)) = rest.split_first().filter(|(it, _)| it.tile == tile) {
                (own_candidates, len) =
                    (own_candidates + span.candidates, len + u64::from(span.len));
                total_items += u64::from(span.items(&windows));
                rest = later;
            }
            candidates += own_candidates;
            own_candidates as f32 / len.max(1) as f32
        };
        Self {
            densities: (0..tiles).map(density_of).collect(),
            total_items,
            candidates,
            spans: Arc::new(spans),
            windows,
            sample_weight: Some(u64::MAX),
            ..Self::default()
        }
    }

    /// New batches take at least so many whole items, however heavy, to keep as many threads busy.
    pub fn with_least_items(self, least_items: usize) -> Self {
        Self { least_items, ..self }
    }

    #[cfg(test)]
    pub fn with_window(self, window: u32) -> Self {
        Self::new(self.spans.to_vec(), window)
    }

    pub fn candidates(&self) -> u64 {
        self.candidates
    }

    pub fn total_items(&self) -> u64 {
        self.total_items
    }

    pub fn fraction_done(&self) -> f64 {
        (self.committed_weight / (self.candidates as f64).max(1.0)).min(1.0)
    }

    pub fn is_done(&self) -> bool {
        !self.has_more() && self.in_flight.is_empty()
    }

    /// Whether there may be a batch to issue.
    pub fn has_more(&self) -> bool {
        self.next.0 < self.total_items || !self.put_back.is_empty() || !self.to_rerun.is_empty()
    }

    /// Whether `lane` has a batch in flight.
    pub fn awaits(&self, lane: usize) -> bool {
        self.in_flight.iter().any(|&(holder, _)| holder == lane)
    }

    /// The next batches are for `lane`.
    pub fn serve(&mut self, lane: usize) {
        self.served = lane;
    }

    /// For a lane that knows already what a batch yields, or whose batches have to be in order.
    pub fn skip_sample(&mut self) {
        self.sample_weight = None;
    }

    pub fn limit_sample(&mut self, most_weight: u64) {
        self.sample_weight = self.sample_weight.map(|weight| weight.min(most_weight));
    }

    /// The next batch: a rerun, else the sample, else new items within both limits.
    pub fn issue(&mut self, most_weight: f64, most_items: usize) -> Option<Arc<Batch>> {
        let items = match self.to_rerun.pop_front() {
            Some(mut items) => {
                self.put_back.extend(items.drain(most_items.min(items.len())..));
                items
            }
            None => match self.sample_weight.take() {
                Some(weight) => {
                    let len = weight / (self.candidates / self.total_items.max(1)).max(1);
                    let len = len.clamp(1, SAMPLED_ITEMS).max(self.least_items as u64);
                    self.sample(len.min(most_items as u64))
                }
                None => self.take_items(most_weight, most_items),
            },
        };
        let weight = items.iter().map(|&item| self.weight(item)).sum();
        let batch = (!items.is_empty()).then(|| Arc::new(Batch { items, weight }))?;
        self.in_flight.push((self.served, batch.clone()));
        Some(batch)
    }

    pub fn commit(&mut self, batch: &Arc<Batch>) {
        self.land(batch);
        self.committed_weight += batch.weight;
    }

    /// Queues a batch again in about `pieces` pieces. Returns false if it cannot get smaller.
    pub fn split(&mut self, batch: &Arc<Batch>, pieces: usize) -> bool {
        let items = match batch.items[..] {
            [item] if item.take == 1 => return false,
            [item] => &item.halves()[..],
            _ => &batch.items[..],
        };
        self.rerun(batch, items, items.len().div_ceil(pieces.max(2)));
        true
    }

    /// As [`split`](Self::split), but shortens every thread's work where it can.
    pub fn shorten(&mut self, batch: &Arc<Batch>) -> bool {
        let halves: Vec<_> = batch
            .items
            .iter()
            .flat_map(|item| item.halves())
            .filter(|item| item.take > 0)
            .collect();
        if halves.len() == batch.items.len() {
            return self.split(batch, 2);
        }
        self.rerun(batch, &halves, batch.items.len());
        true
    }

    /// Takes back what a lane had in flight when its device failed.
    pub fn recall(&mut self, lane: usize) {
        let recalled = self.in_flight.extract_if(.., |(holder, _)| *holder == lane);
        self.to_rerun.extend(recalled.map(|(_, batch)| batch.items.clone()));
    }

    fn rerun(&mut self, batch: &Arc<Batch>, items: &[WorkItem], piece_len: usize) {
        self.land(batch);
        items.chunks(piece_len).rev().for_each(|piece| self.to_rerun.push_front(piece.to_vec()));
    }

    fn land(&mut self, batch: &Arc<Batch>) {
        self.in_flight.retain(|(_, other)| !Arc::ptr_eq(other, batch));
    }

    fn weight(&self, item: WorkItem) -> f64 {
        f64::from(self.densities[item.tile as usize]) * f64::from(item.take)
    }

    fn item(&self, span: usize, window: u32) -> WorkItem {
        let Span { tile, first, len, .. } = self.spans[span];
        let most = self.windows[tile as usize];
        WorkItem { tile, skip: first + window * most, take: most.min(len - window * most) }
    }

    fn sample(&mut self, len: u64) -> Vec<WorkItem> {
        let stride = *self.stride.insert(self.total_items.div_ceil(len).max(1));
        let (mut items, mut first, mut wanted) = (Vec::new(), 0, 0);
        for (number, span) in self.spans.iter().enumerate() {
            let end = first + u64::from(span.items(&self.windows));
            while wanted < end {
                items.push(self.item(number, (wanted - first) as u32));
                wanted += stride;
            }
            first = end;
        }
        items
    }

    fn next_item(&mut self) -> Option<WorkItem> {
        if let Some(item) = self.put_back.pop() {
            return Some(item);
        }
        while self.next.0 < self.total_items {
            let (number, span, window) = self.next;
            if window == self.spans[span].items(&self.windows) {
                self.next = (number, span + 1, 0);
                continue;
            }
            self.next = (number + 1, span, window + 1);
            if self.stride.is_none_or(|stride| number % stride != 0) {
                return Some(self.item(span, window));
            }
        }
        None
    }

    fn take_items(&mut self, most_weight: f64, most_items: usize) -> Vec<WorkItem> {
        let (mut items, mut weight) = (Vec::new(), 0.0);
        while items.len() < most_items
            && let Some(item) = self.next_item()
        {
            if weight + self.weight(item) <= most_weight
                || items.len() < self.least_items
                || (items.is_empty() && item.take == 1)
            {
                weight += self.weight(item);
                items.push(item);
            } else if items.is_empty() {
                self.put_back.extend(item.halves().into_iter().rev());
            } else {
                self.put_back.push(item);
                break;
            }
        }
        // Items that run at the same time then share their candidates in the cache.
        if items.iter().any(|item| item.skip > 0) {
            items.sort_by_key(|item| item.skip / self.windows[item.tile as usize]);
        }
        items
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn commits_every_candidate_once_whatever_befalls_the_batches(
            longest in prop::collection::vec(0u32..70, 0..90),
            window in 1u32..40,
            fates in prop::collection::vec((0u8..5, 1usize..9, 1.0..400.0), 0..60),
        ) {
            let span = |tile, first, len| Span { tile, first, len, candidates: 3 * u64::from(len) };
            let spans = (0..).zip(&longest).flat_map(|(tile, &len)| [span(tile, 0, len / 3), span(tile, len / 3, len - len / 3)]);
            let mut ledger = Ledger::new(spans.collect(), window);
            let mut seen: Vec<Vec<u8>> = longest.iter().map(|&len| vec![0; len as usize]).collect();
            let mut fates = fates.into_iter();
            while !ledger.is_done() {
                let (fate, most_items, most_weight) = fates.next().unwrap_or((0, 8, 100.0));
                let Some(batch) = ledger.issue(most_weight, most_items) else { continue };
                prop_assert!(batch.items.len() <= most_items);
                let requeued = match fate {
                    2 => ledger.split(&batch, 3),
                    3 => ledger.shorten(&batch),
                    4 => { ledger.recall(0); true }
                    _ => false,
                };
                if !requeued {
                    ledger.commit(&batch);
                    for item in &batch.items {
                        let window = &mut seen[item.tile as usize][item.skip as usize..][..item.take as usize];
                        window.iter_mut().for_each(|times| *times += 1);
                    }
                }
            }
            prop_assert!(seen.iter().flatten().all(|&times| times == 1));
        }
    }
}
