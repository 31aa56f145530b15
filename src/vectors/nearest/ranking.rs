//! Ranks a query's candidates by the definition.

use crate::sinks::nearest::{Ranked, Ranking};
use crate::vectors::metric::{Criterion, Norm};
use crate::vectors::table::{Exact, Table, with_slice};

/// More rows would push each other out of the cache before they are read.
const MOST_PREFETCHED: usize = 64;

pub struct ByDefinition<'r> {
    /// The left and the right.
    pub sides: [Table<'r>; 2],
    pub criterion: Criterion,
    pub own_radii: Option<&'r [f64]>,
}

impl Ranking for ByDefinition<'_> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        let ([left, right], start) = (&self.sides, ranked.len());
        let criterion = self
            .own_radii
            .map_or(self.criterion, |it| self.criterion.at_rank(it[left_id as usize]));
        if criterion.is_in_open_space(left) {
            with_slice!(left.values, queries => with_slice!(right.values, points => {
                let (query, point) = (&queries[left.span(left_id)], |id| &points[right.span(id)]);
                // Without a branch between them, the points' cache misses overlap.
                match (criterion, query.as_array::<3>()) {
                    (Criterion::Within(Norm::Euclidean, _), Some(query)) => {
                        let gaps = |id| query.iter().zip(point(id)).map(|(a, b)| a.wide() - b.wide());
                        ranked.extend(ids.iter().map(|&id| (Norm::Euclidean.of(gaps(id)), id)));
                    }
                    _ => ranked.extend(ids.iter().map(|&id| (criterion.sign() * criterion.value(query, point(id)), id))),
                }
            }));
        } else if let Some(period) = left.given.period {
            let (norm, [left, right]) = (criterion.norm(), [left, right].map(|table| table.given));
            with_slice!(left.values, queries => with_slice!(right.values, points => {
                let span = |id: u32| id as usize * left.dimensions..(id as usize + 1) * left.dimensions;
                let distance = |id| period.between(norm, &queries[span(left_id)], &points[span(id)]);
                ranked.extend(ids.iter().map(|&id| (distance(id), id)));
            }));
        } else {
            ranked.extend(
                ids.iter().map(|&id| (criterion.value_of_rows((left, left_id), (right, id)), id)),
            );
        }
        if !criterion.accepts_all() {
            ranked
                .extract_if(start.., |(rank, _)| !criterion.accepts(criterion.sign() * *rank))
                .for_each(drop);
        }
    }

    fn prefetch(&self, left_id: u32, ids: &[u32]) {
        let [left, right] = self.sides.each_ref().map(|table| &table.given);
        left.prefetch(&[left_id]);
        right.prefetch(&ids[..ids.len().min(MOST_PREFETCHED)]);
    }

    fn sign(&self) -> f64 {
        self.criterion.sign()
    }
}
