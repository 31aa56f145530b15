//! The right side's bands of lengths, and the queries that each can serve.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::candidates::vectors::layout::Layout;
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::exec::Rows;
use crate::measures::common::criterion::{Criterion, Lengths};

/// No defined product exceeds that of two lengths by this factor, even in 10⁸ dimensions.
const SLACK: f64 = 1.0 + 1e-6;

/// What each of the lifted `points` was divided by.
pub fn lengths_of(points: Points<'_>) -> &[f64] {
    points.table().row_divisors.expect("the points are lifted")
}

/// The least and the greatest of those.
pub fn length_range(points: Points) -> [f64; 2] {
    let lengths = lengths_of(points).iter().map(|&length| [length; 2]);
    lengths.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([1.0; 2])
}

pub struct Band {
    pub layout: Arc<Layout>,
    /// It has the band's length, and that of the query whose radius is the greatest.
    pub criterion: Criterion,
    length: f64,
}

impl Band {
    /// The bands of the `whole` layout, the longest first. There is at least one.
    pub fn all(whole: &Arc<Layout>, [left, right]: [Points; 2], least: f64) -> Result<Vec<Self>> {
        let (lengths, [shortest, longest]) = (lengths_of(right), length_range(right));
        let cut = |rows: &Rows| {
            let number = |length: f64| libm::ilogb(longest / length) as usize;
            let member = |at: usize| (number(lengths[rows.id(at) as usize]), rows.id(at));
            let (mut ids, sizes) = group_each(rows.len(), number(shortest) + 1, member)?;
            let bands = column::cut(&mut ids, sizes).into_iter().filter(|ids| !ids.is_empty());
            bands.map(|ids| column::collect(ids.iter().copied()).map(Rows::List)).collect()
        };
        let layouts = match shortest == longest {
            true => std::slice::from_ref(whole),
            false => whole.parts(right.len(), Norm::Euclidean, cut)?,
        };
        let queries = length_range(left);
        let band = |layout: &Arc<Layout>| {
            let first = layout.right_rows(right.len()).id(0);
            let length = lengths.get(first as usize).copied().unwrap_or(longest);
            let criterion =
                Criterion::Product(least, Lengths::loosest(least, queries, [length; 2]));
            Self { layout: layout.clone(), criterion, length }
        };
        Ok(layouts.iter().map(band).collect())
    }

    /// Those of `rows` that are long enough to reach their `least` product with an item of this band.
    pub fn queries(
        &self,
        left: Points,
        rows: Range<u32>,
        least: impl Fn(u32) -> f64 + Sync,
    ) -> Result<Rows> {
        let lengths = lengths_of(left);
        let may_match = |id: u32| lengths[id as usize] * self.length * SLACK >= least(id);
        let wanted = column::generate(rows.len(), |at| may_match(rows.start + at as u32))?;
        if wanted.par_iter().with_min_len(1 << 16).all(|&is_wanted| is_wanted) {
            return Ok(Rows::Range(rows));
        }
        let ids = rows.zip(wanted).filter(|&(_, is_wanted)| is_wanted);
        column::collect(ids.map(|(id, _)| id)).map(Rows::List)
    }
}
