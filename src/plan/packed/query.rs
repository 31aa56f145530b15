//! A join on strings, bits or sets before it is planned, and what an index keeps for such joins.

use std::sync::Arc;

use super::survey::PackedSurvey;
use super::{edits, jaro, overlaps, sparse};
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::packed::LayoutCache;
use crate::candidates::sized_space::SizedSpace;
use crate::candidates::{Copies, Outline, Query, Survey};
use crate::data::items::AnyItems;
use crate::data::rows::PackedRows;
use crate::gpu::Gpu;
use crate::measures::common::comparer::{Derived, JoinInputs};
use crate::measures::common::definition::Comparison;
use crate::measures::common::edit_limit::EditLimit;
use crate::measures::common::jaro::JaroComparer;
use crate::measures::common::jaro_limit::JaroLimit;
use crate::measures::common::rule::Rule;
use crate::measures::common::sparse::{CosineLimit, SparseComparer};

/// What the joins on one right side share.
#[derive(Clone, Default)]
pub struct IndexedItems {
    pub derived: Arc<Derived>,
    pub layouts: Arc<LayoutCache>,
}

/// The rule has been checked, and so has the kind of the items.
pub struct PackedQuery<'a> {
    /// This is `None` in a self-join.
    pub left: Option<AnyItems<'a>>,
    pub right: AnyItems<'a>,
    pub rule: Rule,
    pub index: Option<IndexedItems>,
}

impl Query for PackedQuery<'_> {
    fn outline(&self) -> Outline {
        let (is_self_join, is_directed) = (self.left.is_none(), self.rule.k.is_some());
        Outline {
            is_self_join,
            is_directed,
            bound: self.rule.bound(),
            is_packed: true,
            fits_a_grid: false,
        }
    }

    fn copies(&self, _: &Control) -> Result<Box<dyn Copies + '_>> {
        let least_size = self.rule.least_size()?;
        Ok(Box::new(PackedCopies { query: self, rows: self.right.packed_rows()?, least_size }))
    }

    fn survey(
        &self,
        overrides: &Overrides,
        _: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        if overrides.tuning.filter.is_some_and(|filter| filter != Filter::PerQuery) {
            return Err(Error::new(ErrorKind::InvalidOption, "the tile filters are for vectors"));
        }
        let (IndexedItems { derived, layouts }, rule) =
            (self.index.clone().unwrap_or_default(), &self.rule);
        let inputs = JoinInputs {
            left: self.left.as_ref().map(|left| left.like(&self.right)).transpose()?,
            right: self.right.clone(),
            of_right: derived,
            is_indexed: self.index.is_some(),
            control: Control { on_progress: None, tokens: control.tokens.clone() },
        };
        let (mut survey, is_self_join) = (PackedSurvey::new(layouts), self.left.is_none());
        match &rule.definition.comparison {
            Comparison::Edits(measure) => {
                let limit = EditLimit::of(rule.threshold)?;
                let space = SizedSpace::new(measure.comparer(&inputs)?, limit, is_self_join);
                edits::add_ways(&mut survey, &space, rule, overrides, &inputs.control)?;
            }
            Comparison::Overlap(measure) => {
                let limit = measure.formula.limit(rule.threshold)?;
                let space = SizedSpace::new(measure.comparer(&inputs)?, limit, is_self_join);
                overlaps::add_ways(&mut survey, &space, rule, overrides)?;
            }
            Comparison::Jaro => {
                let limit = JaroLimit::of(rule.threshold)?;
                let space = SizedSpace::new(JaroComparer::new(&inputs)?, limit, is_self_join);
                jaro::add_ways(&mut survey, &space, rule, overrides)?;
            }
            Comparison::Sparse => {
                let limit = CosineLimit::of(rule.threshold)?;
                let space = SizedSpace::new(SparseComparer::new(&inputs)?, limit, is_self_join);
                sparse::add_ways(&mut survey, &space, rule, overrides)?;
            }
            Comparison::Geometry(_) => unreachable!("vectors have a query of their own"),
        }
        Ok(Box::new(survey))
    }
}

struct PackedCopies<'c> {
    query: &'c PackedQuery<'c>,
    rows: &'c dyn PackedRows,
    /// A smaller item does not match its own copy.
    least_size: u32,
}

impl Copies for PackedCopies<'_> {
    fn len(&self) -> u32 {
        self.query.right.len() as u32
    }

    fn content(&self, id: u32) -> Option<&[u8]> {
        self.rows.content(id).filter(|_| self.rows.has_size(id, self.least_size))
    }

    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>> {
        let (right, rule) =
            (self.query.right.only(ids)?, Rule { k: None, ..self.query.rule.clone() });
        Ok(Box::new(PackedQuery { left: None, right, rule, index: None }))
    }
}
