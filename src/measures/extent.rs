//! The bound between two blocks of items, for programs that divide a join themselves.

use rayon::prelude::*;

use super::common::condition::Condition;
use super::common::definition::Comparison;
use super::common::geometry::Geometry;
use super::common::jaro_limit;
use super::common::typed::{Measure, Predicate, widen};
use crate::base::error::{Error, Result};
use crate::data::sparse::SparseVectors;
use crate::data::vectors::items::Vectors;

/// This is far above the rounding of 10⁸ sums, of an arcsine near 1, and of a threshold to its ratio.
const SLACK: f64 = 1e-6;

impl<M: Measure> Predicate<M> {
    /// Summarises a block of items for [`best_between`](Self::best_between): the least and the greatest
    /// value of each of some features. It leaves out missing items, and empty ones that match nothing,
    /// and is empty if no item is left. Which features those are depends on the measure and its
    /// options, and may change between releases.
    ///
    /// ```
    /// use simjoin::{Levenshtein, Strings};
    ///
    /// let (short, long) = (Strings::new(&["a", "ab"])?, Strings::new(&["abcde"])?);
    /// let (near, far) = (Levenshtein.within(2), Levenshtein.within(9));
    /// let (short, long) = (near.extent(&short)?, near.extent(&long)?);
    /// assert_eq!(near.best_between(&short, &long)?, None);
    /// assert_eq!(far.best_between(&short, &long)?, Some(3.0));
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the predicate is invalid, or a join would refuse these items.
    pub fn extent(&self, items: &M::Items<'_>) -> Result<Vec<[f64; 2]>> {
        let (rule, items) = (&self.rule, widen::<M>(items));
        rule.check().and(rule.check_items(&items))?;
        match rule.definition.comparison {
            Comparison::Geometry(geometry) => {
                rule.condition(geometry).extent(items.get::<Vectors>()?)
            }
            Comparison::Sparse => {
                let columns = items.get::<SparseVectors>()?.column_range();
                Ok(Vec::from_iter(columns.map(|range| range.map(f64::from))))
            }
            Comparison::Edits(_) | Comparison::Overlap(_) | Comparison::Jaro => {
                let (rows, least_size) = (items.packed_rows()?, rule.least_size()?.min(1));
                let sizes = (0..items.len() as u32).into_par_iter().with_min_len(1 << 10);
                let sizes = sizes.filter_map(|id| rows.content(id).map(|_| [rows.size(id); 2]));
                let sizes = sizes.filter(|&[size, _]| size >= least_size);
                let range = sizes.reduce_with(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
                Ok(Vec::from_iter(range.map(|range| range.map(f64::from))))
            }
        }
    }

    /// Bounds the pairs of an item of one block and an item of another, given their
    /// [extents](Self::extent): none has a smaller distance, or a greater similarity. It is `None`
    /// if no such pair can match, so that the two blocks need not be joined.
    ///
    /// # Errors
    /// If the predicate is invalid, or the extents cannot both be of its items.
    pub fn best_between(&self, left: &[[f64; 2]], right: &[[f64; 2]]) -> Result<Option<f64>> {
        let rule = &self.rule;
        rule.check()?;
        if left.is_empty() || right.is_empty() {
            return Ok(None);
        }
        if left.len() != right.len()
            || rule.period.as_ref().is_some_and(|it| it.len() != left.len())
        {
            return Err(Error::invalid_input("the extents differ in their features"));
        }
        // These are the two sizes that lie closest together, or else the greatest that both can have.
        let smaller = (left[0][1].min(right[0][1]) as u32).min(1 << 30);
        let larger = (left[0][0].max(right[0][0]) as u32).clamp(smaller, 1 << 30);
        let (sign, gap) = (rule.threshold.sign(), f64::from(larger - smaller));
        let best = match &rule.definition.comparison {
            Comparison::Geometry(geometry) => {
                between_boxes(*geometry, &rule.condition(*geometry), [left, right])
            }
            Comparison::Edits(_) if sign > 0.0 => gap,
            Comparison::Edits(measure) => {
                1.0 - gap / f64::from(measure.scale.of([smaller, larger]).max(1)) + SLACK
            }
            Comparison::Jaro => jaro_limit::best_between([smaller, larger]) + SLACK,
            Comparison::Sparse if left[0][1] < right[0][0] || right[0][1] < left[0][0] => {
                return Ok(None);
            }
            Comparison::Sparse => 1.0,
            Comparison::Overlap(_) if smaller == 0 => return Ok(None),
            Comparison::Overlap(measure) => {
                measure.formula.value(smaller, [smaller, larger]) + SLACK
            }
        };
        Ok(Some(best).filter(|best| sign * best <= sign * rule.threshold.value()))
    }
}

/// The boxes are those of [`Condition::extent`].
fn between_boxes(
    geometry: Geometry,
    condition: &Condition,
    [left, right]: [&[[f64; 2]]; 2],
) -> f64 {
    let gaps = left.iter().zip(right).enumerate().map(|(axis, (a, b))| {
        let direct = (a[0] - b[1]).max(b[0] - a[1]).max(0.0);
        match condition.period.as_ref().map(|lengths| lengths[axis]) {
            Some(length) if length > 0.0 => direct.min(length - (a[1] - b[0]).max(b[1] - a[0])),
            _ => direct,
        }
    });
    let (criterion, gap) = (condition.criterion, condition.criterion.norm().of(gaps));
    match geometry {
        Geometry::Norm(_) => gap * (1.0 - SLACK),
        Geometry::Directions if criterion.sign() < 0.0 => 1.0 - gap * gap / 2.0 + SLACK,
        Geometry::Directions => gap * gap / 2.0 - SLACK,
        Geometry::Products => {
            // Each step of the definition is monotone, so the corners of the boxes need no slack.
            let greatest = |(a, b): (&[f64; 2], &[f64; 2])| {
                (a[0] * b[0]).max(a[0] * b[1]).max(a[1] * b[0]).max(a[1] * b[1])
            };
            let mut terms = left.iter().zip(right).map(greatest);
            let by_lengths = terms.next_back().unwrap_or_default() * (1.0 + SLACK);
            terms.fold(0.0, |sum, term| sum + term).min(by_lengths)
        }
        Geometry::Sphere { usual, .. } => {
            (2.0 * libm::asin((gap / 2.0).min(1.0)) - SLACK)
                * criterion.sphere().unwrap_or(usual).radius
        }
    }
}
