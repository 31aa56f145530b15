//! Ranks a query's candidates by the definition.

use super::side_by_side;
use crate::candidates::ranking::{MOST_PREFETCHED, Ranked, Ranking};
use crate::data::vectors::norm::Norm;
use crate::data::vectors::periodic::PeriodicBox;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::{Exact, Values, with_slice};
use crate::exec::sink::Sum;
use crate::measures::common::criterion::Criterion;

pub struct ByDefinition<'r> {
    /// The left and the right.
    pub sides: [Table<'r>; 2],
    pub criterion: Criterion,
    pub own_radii: Option<&'r [f64]>,
}

impl ByDefinition<'_> {
    fn criterion_of(&self, left_id: u32) -> Criterion {
        self.own_radii.map_or(self.criterion, |it| self.criterion.for_query(it[left_id as usize]))
    }

    /// The definition's last step, which turns each of the `sums` into a rank.
    fn finish_sums(&self, left_id: u32, sums: &mut [Ranked]) {
        let ([left, right], criterion) = (&self.sides, self.criterion);
        for (sum, id) in sums {
            *sum = match left.row_squares.zip(right.row_squares) {
                Some((left, right)) => {
                    let squares = [left[left_id as usize], right[*id as usize]];
                    criterion.sign() * criterion.of_product(*sum, squares)
                }
                None if criterion.multiplies() => -*sum,
                None => criterion.norm().length_at(*sum),
            };
        }
    }
}

/// Drops the entries from `start` on that are beyond the threshold.
fn keep_accepted(criterion: Criterion, ranked: &mut Vec<Ranked>, start: usize) {
    if !criterion.accepts_all() {
        ranked
            .extract_if(start.., |(rank, _)| !criterion.accepts(criterion.sign() * *rank))
            .for_each(drop);
    }
}

impl Ranking for ByDefinition<'_> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        let ([left, right], start) = (&self.sides, ranked.len());
        let criterion = self.criterion_of(left_id);
        if let Some(term) = side_by_side::suited_term(criterion, left) {
            side_by_side::sum(term, &self.sides, left_id, ids, ranked);
            self.finish_sums(left_id, &mut ranked[start..]);
        } else if criterion.is_in_open_space(left) {
            let [left, right] = [left, right].map(|table| table.given);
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
        } else if let Some(period) = left.period {
            let (norm, [left, right]) = (criterion.norm(), [left, right].map(|table| table.given));
            with_slice!(left.values, queries => with_slice!(right.values, points => {
                let distance = |id| period.between(norm, &queries[left.span(left_id)], &points[right.span(id)]);
                ranked.extend(ids.iter().map(|&id| (distance(id), id)));
            }));
        } else {
            ranked.extend(
                ids.iter().map(|&id| (criterion.value_of_rows(left, left_id, right, id), id)),
            );
        }
        keep_accepted(criterion, ranked, start);
    }

    fn rank_by_sums(&self, left_id: u32, ids: &[u32], sums: &[Sum], ranked: &mut Vec<Ranked>) {
        let start = ranked.len();
        ranked.extend(sums.iter().map(|sum| sum.get()).zip(ids.iter().copied()));
        self.finish_sums(left_id, &mut ranked[start..]);
        keep_accepted(self.criterion_of(left_id), ranked, start);
    }

    fn rank_of(&self, left_id: u32, right_id: u32) -> f64 {
        let [left, right] = &self.sides;
        self.sign() * self.criterion.value_of_rows(left, left_id, right, right_id)
    }

    /// Only in few dimensions does the ranking cost more than the search.
    fn confirm(&self, left_id: u32, ids: &[u32], values: &mut [f64]) -> bool {
        let ([left, right], criterion) = (&self.sides, self.criterion);
        let is_euclidean = matches!(
            criterion,
            Criterion::Within(Norm::Euclidean, _) | Criterion::Blurred(Norm::Euclidean, ..)
        );
        let is_plain = is_euclidean && self.own_radii.is_none();
        match (is_plain, left.given.values, right.given.values, left.given.dimensions) {
            (true, Values::F32(a), Values::F32(b), 2) => {
                euclidean::<_, 2>([a, b], left.period, left_id, ids, values)
            }
            (true, Values::F32(a), Values::F32(b), 3) => {
                euclidean::<_, 3>([a, b], left.period, left_id, ids, values)
            }
            (true, Values::F64(a), Values::F64(b), 2) => {
                euclidean::<_, 2>([a, b], left.period, left_id, ids, values)
            }
            (true, Values::F64(a), Values::F64(b), 3) => {
                euclidean::<_, 3>([a, b], left.period, left_id, ids, values)
            }
            _ => return false,
        }
        let steps = || values.array_windows().zip(ids.array_windows());
        // Ties are rare, and the first test has no branch.
        let is_in_order = steps().fold(true, |rises, ([a, b], _)| rises & (a < b))
            || steps().all(|([a, b], [a_id, b_id])| (a, a_id) < (b, b_id));
        is_in_order && values.last().is_some_and(|&farthest| criterion.accepts(farthest))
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

/// The definition, with the roots taken together.
fn euclidean<T: Exact, const DIMENSIONS: usize>(
    sides: [&[T]; 2],
    period: Option<&PeriodicBox>,
    left_id: u32,
    ids: &[u32],
    distances: &mut [f64],
) {
    let [queries, points] = sides.map(|values| values.as_chunks::<DIMENSIONS>().0);
    let (norm, query) = (Norm::Euclidean, queries[left_id as usize].map(T::wide));
    for (sum, &id) in distances.iter_mut().zip(ids) {
        let gaps = query.iter().zip(&points[id as usize]).map(|(a, b)| a - b.wide());
        *sum = gaps.fold(0.0, |sum, gap| norm.add_wide(sum, gap));
    }
    distances.iter_mut().for_each(|sum| *sum = norm.length_at(*sum));
    // Few rows reach across a wall, and the others have their distances now.
    if let Some(period) = period
        && !period.are_direct(distances)
    {
        for (distance, &id) in distances.iter_mut().zip(ids) {
            *distance = period.between(norm, &query, &points[id as usize]);
        }
    }
}
