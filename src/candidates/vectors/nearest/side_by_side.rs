//! The definition between one query and many long rows.
//!
//! A defined sum takes its terms in axis order, so each addition waits for the one before. Here the terms
//! are made by vector instructions, and the sums of several rows advance side by side. Every rounding
//! is still the definition's.

use fearless_simd::{Level, dispatch};

use crate::base::column;
use crate::candidates::ranking::Ranked;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::{Exact, with_slice};
use crate::measures::common::criterion::Criterion;

/// A processor overlaps the sums of shorter rows by itself.
const LEAST_DIMENSIONS: usize = 24;
const ROWS: usize = 8;
/// The terms of so many axes of each row stay in the nearest cache.
const AXES: usize = 64;
const LINE_BYTES: usize = 64;

pub fn suits(criterion: Criterion, table: &Table) -> bool {
    let is_a_sum = criterion.is_in_open_space(table) && criterion.norm() != Norm::Chebyshev;
    is_a_sum && table.dimensions >= LEAST_DIMENSIONS
}

/// Adds the rank of each of `ids`, under a criterion that this [`suits`].
pub fn rank(
    criterion: Criterion,
    [left, right]: &[Table; 2],
    left_id: u32,
    ids: &[u32],
    ranked: &mut Vec<Ranked>,
) {
    let query: Vec<f64> = with_slice!(left.values, values => values[left.span(left_id)].iter().map(|it| it.wide()).collect());
    let start = ranked.len();
    with_slice!(right.values, points => dispatch!(Level::new(), _ => match criterion.norm() {
        _ if criterion.is_cosine() => add_sums(&query, points, ids, ranked, |a, b| a * b),
        Norm::Euclidean => add_sums(&query, points, ids, ranked, |a, b| (a - b) * (a - b)),
        _ => add_sums(&query, points, ids, ranked, |a, b| (a - b).abs()),
    }));
    for (sum, id) in &mut ranked[start..] {
        *sum = match left.row_squares.zip(right.row_squares) {
            Some((left, right)) => {
                let squares = [left[left_id as usize], right[*id as usize]];
                criterion.sign() * criterion.of_product(*sum, squares)
            }
            None => criterion.norm().length_at(*sum),
        };
    }
}

#[inline(always)]
fn add_sums<T: Exact>(
    query: &[f64],
    points: &[T],
    ids: &[u32],
    found: &mut Vec<Ranked>,
    term: impl Fn(f64, f64) -> f64,
) {
    let mut terms = [[0.0; AXES]; ROWS];
    for (first_row, group) in (0..).step_by(ROWS).zip(ids.chunks(ROWS)) {
        let mut sums = [0.0; ROWS];
        for (first_axis, own) in (0..).step_by(AXES).zip(query.chunks(AXES)) {
            let part = |id: u32| &points[id as usize * query.len() + first_axis..][..own.len()];
            for &id in ids.iter().skip(first_row + ROWS).take(ROWS) {
                part(id)
                    .iter()
                    .step_by(LINE_BYTES / size_of::<T>())
                    .for_each(|it| column::prefetch(it));
            }
            for (terms, &id) in terms.iter_mut().zip(group) {
                for ((to, &a), b) in terms.iter_mut().zip(own).zip(part(id)) {
                    *to = term(a, b.wide());
                }
            }
            for axis in 0..own.len().min(AXES) {
                sums.iter_mut().zip(&terms).for_each(|(sum, terms)| *sum += terms[axis]);
            }
        }
        found.extend(sums.into_iter().zip(group.iter().copied()));
    }
}
