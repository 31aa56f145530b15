//! A join on strings, bits or sets before it is planned, and what an index keeps for such joins.

use std::sync::Arc;

use super::lookup::{Lookup, LookupCache};
use super::pairwise::PackedPairs;
use super::survey::PackedSurvey;
use super::{edits, jaro, overlaps, prices, sparse};
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::with_one_hand_off;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::lists::Listing;
use crate::candidates::packed::signatures::Signatures;
use crate::candidates::packed::{LayoutCache, Packed, Space};
use crate::candidates::postings::{self, Postings};
use crate::candidates::prefixes::Prefixes;
use crate::candidates::sized_space::{EditSpace, JaroSpace, OverlapSpace, SizedSpace, SparseSpace};
use crate::candidates::{Copies, Effort, LookedUp, Outline, Pairwise, Query, Survey, Workload};
use crate::data::items::AnyItems;
use crate::data::rows::PackedRows;
use crate::exec::Side;
use crate::gpu::Gpu;
use crate::measures::common::comparer::{Comparer, Derived, JoinInputs};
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
    pub lookups: Arc<LookupCache>,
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
            is_ranked: is_directed,
            may_look_up: !is_self_join && self.index.is_some(),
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
        let items = self.right.len() + self.left.as_ref().map_or(0, AnyItems::len);
        Ok(Box::new(with_one_hand_off(items, || self.ways(overrides, control))?))
    }

    fn look_up(&self, effort: Effort, control: &Control) -> Result<Option<LookedUp>> {
        let (Some(queries), Some(index)) = (&self.left, &self.index) else { return Ok(None) };
        if !index.lookups.admits(queries.len(), effort) {
            return Ok(None);
        }
        let lookup = Lookup { cache: &index.lookups, k: self.rule.k, effort };
        match self.space(&self.inputs(control)?)? {
            AnySpace::Edits(space) => look_up_by_scan(&lookup, &space),
            AnySpace::Jaro(space) => look_up_by_scan(&lookup, &space),
            AnySpace::Overlap(space) => match space.comparer.counter.ranked_tokens() {
                None => look_up_by_scan(&lookup, &space),
                Some(sets) => {
                    let method = Prefixes { listing: Listing::new(space.limit, sets) };
                    let space = space.with_signature_columns(1);
                    lookup.rows(&space, &method, |ids| method.index(&space, ids))
                }
            },
            AnySpace::Sparse(space) => {
                let method = Postings { pruning: prices::pruning() };
                lookup.rows(&space, &method, |ids| postings::index(&space, ids))
            }
        }
    }

    fn pairwise(&self, control: &Control) -> Result<Box<dyn Pairwise + '_>> {
        let (inputs, rule) = (self.inputs(control)?, &self.rule);
        let (space, JoinInputs { left, right, .. }) = (self.space(&inputs)?, inputs);
        let left = match (left, &right) {
            (Some(AnyItems::Sets(left)), AnyItems::Sets(right)) => {
                Some(left.numbered_like(right)?.into())
            }
            (other, _) => other,
        };
        Ok(match space {
            AnySpace::Edits(space) => Box::new(PackedPairs { space, left, right, rule, query_of }),
            AnySpace::Overlap(space) => {
                Box::new(PackedPairs { space, left, right, rule, query_of })
            }
            AnySpace::Jaro(space) => Box::new(PackedPairs { space, left, right, rule, query_of }),
            AnySpace::Sparse(space) => Box::new(PackedPairs { space, left, right, rule, query_of }),
        })
    }
}

fn look_up_by_scan<C: Comparer>(
    lookup: &Lookup,
    space: &SizedSpace<C>,
) -> Result<Option<LookedUp>> {
    let scan = Workload { candidates: space.len(Side::Right).into(), ..Workload::default() };
    if !prices::suits_a_lookup(&scan, Algorithm::Signatures) {
        return Ok(None);
    }
    let columns = space.comparer.packer().shape().signature_columns;
    let build = |ids: &[u32]| space.pack(Side::Right, ids).map(Packed::plain);
    lookup.rows(space, &Signatures { columns, sieve: None }, build)
}

fn query_of(
    left: Option<AnyItems<'static>>,
    right: AnyItems<'static>,
    rule: Rule,
) -> Box<dyn Query> {
    Box::new(PackedQuery { left, right, rule, index: None })
}

enum AnySpace<'s> {
    Edits(EditSpace<'s>),
    Overlap(OverlapSpace<'s>),
    Jaro(JaroSpace<'s>),
    Sparse(SparseSpace),
}

impl PackedQuery<'_> {
    fn ways(&self, overrides: &Overrides, control: &Control) -> Result<PackedSurvey<'_>> {
        let (inputs, rule) = (self.inputs(control)?, &self.rule);
        let layouts = self.index.as_ref().map(|index| index.layouts.clone());
        let mut survey = PackedSurvey::new(layouts.unwrap_or_default());
        match self.space(&inputs)? {
            AnySpace::Edits(space) => {
                edits::add_ways(&mut survey, &space, rule, overrides, &inputs.control)?
            }
            AnySpace::Overlap(space) => overlaps::add_ways(&mut survey, &space, rule, overrides)?,
            AnySpace::Jaro(space) => jaro::add_ways(&mut survey, &space, rule, overrides)?,
            AnySpace::Sparse(space) => sparse::add_ways(&mut survey, &space, rule, overrides)?,
        }
        Ok(survey)
    }

    fn inputs(&self, control: &Control) -> Result<JoinInputs<'_>> {
        Ok(JoinInputs {
            left: self.left.as_ref().map(|left| left.like(&self.right)).transpose()?,
            right: self.right.clone(),
            of_right: self.index.as_ref().map(|index| index.derived.clone()).unwrap_or_default(),
            is_indexed: self.index.is_some(),
            control: control.without_progress(),
        })
    }

    fn space<'s>(&self, inputs: &JoinInputs<'s>) -> Result<AnySpace<'s>> {
        let (threshold, is_self_join) = (self.rule.threshold, self.left.is_none());
        Ok(match &self.rule.definition.comparison {
            Comparison::Edits(measure) => {
                let limit = EditLimit::of(threshold)?;
                AnySpace::Edits(SizedSpace::new(measure.comparer(inputs)?, limit, is_self_join))
            }
            Comparison::Overlap(measure) => {
                let limit = measure.formula.limit(threshold)?;
                AnySpace::Overlap(SizedSpace::new(measure.comparer(inputs)?, limit, is_self_join))
            }
            Comparison::Jaro => {
                let limit = JaroLimit::of(threshold)?;
                AnySpace::Jaro(SizedSpace::new(JaroComparer::new(inputs)?, limit, is_self_join))
            }
            Comparison::Sparse => {
                let limit = CosineLimit::of(threshold)?;
                AnySpace::Sparse(SizedSpace::new(SparseComparer::new(inputs)?, limit, is_self_join))
            }
            Comparison::Geometry(_) => unreachable!("vectors have a query of their own"),
        })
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
        Ok(query_of(None, right, rule))
    }
}
