//! The definitions that are one sum over the axes, and a last step.

use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::measures::common::criterion::Criterion;

/// What each axis adds to the sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Product,
    Square,
    Magnitude,
}

impl Term {
    /// `None` unless the definition is such a sum on the rows of `table`.
    pub fn of(criterion: Criterion, table: &Table) -> Option<Self> {
        match criterion.norm() {
            _ if !criterion.is_in_open_space(table) => None,
            _ if criterion.multiplies() => Some(Self::Product),
            Norm::Euclidean => Some(Self::Square),
            Norm::Manhattan => Some(Self::Magnitude),
            Norm::Chebyshev => None,
        }
    }

    #[inline(always)]
    pub fn between(self, own: f64, other: f64) -> f64 {
        match self {
            Self::Product => own * other,
            Self::Square => (own - other) * (own - other),
            Self::Magnitude => (own - other).abs(),
        }
    }
}
