//! One query's nearest so far, exactly.

use std::collections::BinaryHeap;

use crate::candidates::ranking::Ranked;
use crate::measures::common::criterion::Criterion;

/// Orders as the float does, with both zeros alike.
fn ordered(rank: f64) -> i64 {
    let bits = (rank + 0.0).to_bits() as i64;
    bits ^ (bits >> 63 & i64::MAX)
}

fn rank_of(ordered: i64) -> f64 {
    f64::from_bits((ordered ^ (ordered >> 63 & i64::MAX)) as u64)
}

pub struct NearestList {
    criterion: Criterion,
    dimensions: usize,
    k: usize,
    heap: BinaryHeap<(i64, u32)>,
    /// Only what comes before this rank and id gets in.
    worst: (f64, u32),
    /// And nothing does that filters see as farther than this.
    pub reach: f64,
}

impl NearestList {
    pub fn new(criterion: Criterion, dimensions: usize, k: usize) -> Self {
        let mut best =
            Self { criterion, dimensions, k, heap: BinaryHeap::new(), worst: (0.0, 0), reach: 0.0 };
        best.drain(&mut Vec::new());
        best
    }

    #[inline]
    pub fn wants(&self, rank: f64, id: u32) -> bool {
        rank < self.worst.0 || (rank == self.worst.0 && id < self.worst.1)
    }

    /// Whether even a copy of the query, with this id, would get in.
    #[inline]
    pub fn could_want(&self, id: u32) -> bool {
        self.wants(self.criterion.least_rank(), id)
    }

    #[inline]
    pub fn offer(&mut self, rank: f64, id: u32) {
        if !self.wants(rank, id) {
            return;
        }
        if self.heap.len() < self.k {
            self.heap.push((ordered(rank), id));
        } else if let Some(mut top) = self.heap.peek_mut() {
            *top = (ordered(rank), id);
        }
        if let Some(&(top, id)) = self.heap.peek().filter(|_| self.heap.len() == self.k) {
            let rank = rank_of(top);
            (self.worst, self.reach) =
                ((rank, id), self.criterion.at_rank(rank).radii(self.dimensions).outer);
        }
    }

    /// Appends the ids, nearest first, and gets ready for the next query.
    pub fn drain(&mut self, ids: &mut Vec<u32>) {
        let mut entries = std::mem::take(&mut self.heap).into_vec();
        entries.sort_unstable();
        ids.extend(entries.drain(..).map(|(_, id)| id));
        self.heap = entries.into();
        self.start_under(self.criterion);
    }

    /// The entries, nearest first.
    pub fn into_ranked(self) -> Vec<Ranked> {
        let mut entries = self.heap.into_vec();
        entries.sort_unstable();
        entries.into_iter().map(|(rank, id)| (rank_of(rank), id)).collect()
    }

    /// Gives an empty list the criterion of its next query.
    pub fn start_under(&mut self, criterion: Criterion) {
        self.criterion = criterion;
        self.worst = (self.criterion.sign() * self.criterion.threshold(), u32::MAX);
        self.reach = self.criterion.radii(self.dimensions).outer;
    }
}
