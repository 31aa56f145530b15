//! Takes a predicate and its items, whatever their types, to the query of their family.

use std::sync::Arc;

use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Overrides;
use crate::candidates::packed::{LayoutCache, Structures};
use crate::candidates::{Copies, Outline, Pairwise, Query, Survey};
use crate::data::items::AnyItems;
use crate::data::vectors::items::Vectors;
use crate::gpu::Gpu;
use crate::measures::common::definition::{Comparison, Definition};
use crate::measures::common::rule::Rule;
use crate::measures::common::typed::{Measure, Predicate, widen};
use crate::plan::packed::{IndexedItems, PackedQuery};
use crate::plan::vectors::index::VectorIndex;
use crate::plan::vectors::query::VectorQuery;

/// The items of an index, and what joins have built on them.
#[derive(Clone)]
pub struct Indexed {
    /// What was built holds for this measure alone.
    pub definition: &'static Definition,
    pub items: AnyItems<'static>,
    pub built: Built,
}

#[derive(Clone)]
pub enum Built {
    Vectors(VectorIndex),
    Packed(IndexedItems),
}

impl Indexed {
    pub fn new(items: &AnyItems, rule: &Rule) -> Result<Self> {
        rule.check().and(rule.check_items(items))?;
        Ok(match rule.definition.comparison {
            Comparison::Geometry(geometry) => {
                let condition = rule.condition(geometry);
                Self::of_vectors(
                    VectorIndex::new(items.get::<Vectors>()?, &condition, rule.k)?,
                    rule,
                )
            }
            Comparison::Edits(_)
            | Comparison::Overlap(_)
            | Comparison::Jaro
            | Comparison::Sparse => Self::packed(items.to_shared()?, Structures::default(), rule),
        })
    }

    pub fn of_vectors(index: VectorIndex, rule: &Rule) -> Self {
        let items = index.vectors.clone().into();
        Self { definition: rule.definition, items, built: Built::Vectors(index) }
    }

    pub fn packed(items: AnyItems<'static>, structures: Structures, rule: &Rule) -> Self {
        let layouts = Arc::new(LayoutCache::of_index(structures));
        let built = Built::Packed(IndexedItems { layouts, ..IndexedItems::default() });
        Self { definition: rule.definition, items, built }
    }

    /// Without `left`, this is a self-join.
    pub fn query<'a>(&self, left: Option<AnyItems<'a>>, rule: &Rule) -> Box<dyn Query + 'a> {
        query(left, self.items.clone(), rule, Some(self))
    }

    pub fn check_measure(&self, rule: &Rule) -> Result<()> {
        let (own, other) = (self.definition.name, rule.definition.name);
        if own == other {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::InvalidOption,
            format!("the index is for the measure {own}, not {other}"),
        ))
    }
}

impl<M: Measure> Predicate<M> {
    pub(crate) fn query<'a>(
        self,
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
    ) -> Box<dyn Query + 'a> {
        query(left.map(widen::<M>), widen::<M>(right), &self.rule, None)
    }
}

fn query<'a>(
    left: Option<AnyItems<'a>>,
    right: AnyItems<'a>,
    rule: &Rule,
    index: Option<&Indexed>,
) -> Box<dyn Query + 'a> {
    let is_directed = rule.k.is_some() || rule.own_radii.is_some();
    let outline = Outline {
        is_self_join: left.is_none(),
        is_directed,
        is_ranked: rule.k.is_some(),
        may_look_up: false,
        bound: rule.bound(),
        is_packed: false,
        fits_a_grid: false,
    };
    checked_query(left, right, rule, index)
        .unwrap_or_else(|error| Box::new(Refused { outline, error }))
}

fn checked_query<'a>(
    left: Option<AnyItems<'a>>,
    right: AnyItems<'a>,
    rule: &Rule,
    index: Option<&Indexed>,
) -> Result<Box<dyn Query + 'a>> {
    index.iter().try_for_each(|index| index.check_measure(rule))?;
    rule.check()?;
    left.iter().chain([&right]).try_for_each(|items| rule.check_items(items))?;
    let (of_vectors, packed) = match index.map(|index| &index.built) {
        Some(Built::Vectors(index)) => (Some(index), None),
        Some(Built::Packed(index)) => (None, Some(index.clone())),
        None => (None, None),
    };
    Ok(match rule.definition.comparison {
        Comparison::Geometry(geometry) => {
            let (left, condition) =
                (left.as_ref().map(AnyItems::get).transpose()?, rule.condition(geometry));
            Box::new(match of_vectors {
                Some(index) => VectorQuery::of_index(left, index, condition, rule.k),
                None => VectorQuery::new(left, right.get()?, condition, rule.k),
            })
        }
        Comparison::Edits(_) | Comparison::Overlap(_) | Comparison::Jaro | Comparison::Sparse => {
            Box::new(PackedQuery { left, right, rule: rule.clone(), index: packed })
        }
    })
}

/// A join that cannot run. Making a join never fails, so its error waits until it is run.
struct Refused {
    outline: Outline,
    error: Error,
}

impl Query for Refused {
    fn outline(&self) -> Outline {
        self.outline
    }

    fn copies(&self, _: &Control) -> Result<Box<dyn Copies + '_>> {
        Err(self.error.clone())
    }

    fn pairwise(&self, _: &Control) -> Result<Box<dyn Pairwise + '_>> {
        Err(self.error.clone())
    }

    fn survey(
        &self,
        _: &Overrides,
        _: Option<&Arc<Gpu>>,
        _: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        Err(self.error.clone())
    }
}
