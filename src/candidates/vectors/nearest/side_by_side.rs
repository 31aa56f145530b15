//! The definition between one query and many long rows.
//!
//! A defined sum takes its terms in axis order, so each addition waits for the one before. Here each lane
//! of a vector holds the sum of one row, and every rounding is still the definition's.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};

use super::term::Term;
use crate::base::column;
use crate::candidates::ranking::Ranked;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::{Exact, with_slice};
use crate::measures::common::criterion::Criterion;

/// A processor overlaps the sums of shorter rows by itself.
const LEAST_DIMENSIONS: usize = 24;
/// Two vectors of sums hide most of an addition's latency.
const ROWS: usize = 8;
/// The axes of one step, which in f32 are a cache line.
const AXES: usize = 16;

/// The term of the definition, if that is a sum and the rows are long enough.
pub fn suited_term(criterion: Criterion, table: &Table) -> Option<Term> {
    Term::of(criterion, table).filter(|_| table.given.dimensions >= LEAST_DIMENSIONS)
}

/// Adds each of `ids` to `found`, with its defined sum.
pub fn sum(
    term: Term,
    [left, right]: &[Table; 2],
    left_id: u32,
    ids: &[u32],
    found: &mut Vec<Ranked>,
) {
    let query: Vec<f64> = with_slice!(left.given.values, values => values[left.given.span(left_id)].iter().map(|it| it.wide()).collect());
    // Each arm gets a loop of its own, with no branch on the term in it.
    with_slice!(right.given.values, points => dispatch!(Level::new(), simd => match term {
        Term::Product => add_sums(simd, Term::Product, &query, points, ids, found),
        Term::Square => add_sums(simd, Term::Square, &query, points, ids, found),
        Term::Magnitude => add_sums(simd, Term::Magnitude, &query, points, ids, found),
    }));
}

#[inline(always)]
fn add_sums<S: Simd, T: Exact>(
    simd: S,
    term: Term,
    query: &[f64],
    points: &[T],
    ids: &[u32],
    found: &mut Vec<Ranked>,
) {
    let row =
        |at: usize| &points[ids[at.min(ids.len() - 1)] as usize * query.len()..][..query.len()];
    let (steps, last_axes) = query.as_chunks::<AXES>();
    for (first, group) in (0..).step_by(ROWS).zip(ids.chunks(ROWS)) {
        let rows: [_; ROWS] = from_fn(|at| &row(first + at).as_chunks::<AXES>().0[..steps.len()]);
        let next: [_; ROWS] = from_fn(|at| row(first + ROWS + at).as_ptr());
        let mut sums = [f64x4::splat(simd, 0.0); ROWS / 4];
        for (step, own) in steps.iter().enumerate() {
            next.iter().for_each(|row| column::prefetch(row.wrapping_add(AXES * step)));
            for axis in (0..AXES).step_by(4) {
                let own = f64x4::from_slice(simd, &own[axis..][..4]);
                for (sum, rows) in sums.iter_mut().zip(rows.as_chunks::<4>().0) {
                    let a = term.of_four(simd, own, &rows[0][step][axis..]);
                    let b = term.of_four(simd, own, &rows[1][step][axis..]);
                    let c = term.of_four(simd, own, &rows[2][step][axis..]);
                    let d = term.of_four(simd, own, &rows[3][step][axis..]);
                    // This transposes four axes of four rows, and adds one axis after another.
                    let (low, high) =
                        ([a.zip_low(c), b.zip_low(d)], [a.zip_high(c), b.zip_high(d)]);
                    *sum = *sum + low[0].zip_low(low[1]) + low[0].zip_high(low[1]);
                    *sum = *sum + high[0].zip_low(high[1]) + high[0].zip_high(high[1]);
                }
            }
        }
        let sums = sums.map(<[f64; 4]>::from);
        for (at, (&sum, &id)) in sums.as_flattened().iter().zip(group).enumerate() {
            let rest = last_axes.iter().zip(&row(first + at)[AXES * steps.len()..]);
            found.push((rest.fold(sum, |sum, (&a, b)| sum + term.between(a, b.wide())), id));
        }
    }
}

impl Term {
    /// For the first four of `other`.
    #[inline(always)]
    fn of_four<S: Simd>(self, simd: S, own: f64x4<S>, other: &[impl Exact]) -> f64x4<S> {
        let other = [other[0].wide(), other[1].wide(), other[2].wide(), other[3].wide()];
        let other = f64x4::from_slice(simd, &other);
        match self {
            Self::Product => own * other,
            Self::Square => (own - other) * (own - other),
            Self::Magnitude => (own - other).abs(),
        }
    }
}
