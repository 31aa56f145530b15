//! A join on vectors before it is planned.

use std::sync::Arc;

use super::brief_survey::{self, BriefSurvey};
use super::index::VectorIndex;
use super::inputs::Inputs;
use super::lookup::Lookup;
use super::nearest_survey::NearestSurvey;
use super::pairwise::{QueryOf, VectorPairs};
use super::radius_survey::RadiusSurvey;
use super::{metric_survey, product_survey};
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Overrides;
use crate::candidates::vectors::grid::MOST_INDEXED_AXES;
use crate::candidates::{Copies, Effort, LookedUp, Outline, Pairwise, Query, Survey};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::transform::Transform;
use crate::gpu::Gpu;
use crate::measures::common::condition::{Condition, Repeats};
use crate::measures::common::criterion::Criterion;

pub struct VectorQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    condition: Condition,
    /// In a search for the nearest.
    k: Option<usize>,
    /// If the right side is one.
    index: Option<VectorIndex>,
}

impl<'a> VectorQuery<'a> {
    pub fn new(
        left: Option<&Vectors<'a>>,
        right: &Vectors<'a>,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), condition, k, index: None }
    }

    pub fn of_index(
        left: Option<&Vectors<'a>>,
        index: &VectorIndex,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { index: Some(index.clone()), ..Self::new(left, &index.vectors, condition, k) }
    }

    fn is_product(&self) -> bool {
        matches!(self.condition.criterion, Criterion::Product(..))
    }

    fn transform(&self) -> Transform {
        self.condition.transform(if self.k.is_some() {
            Repeats::Merged
        } else {
            Repeats::Forbidden
        })
    }

    /// The right side, to which any index has applied `transform` already.
    fn right_under(&self, transform: &Transform) -> Result<Vectors<'a>> {
        self.index
            .as_ref()
            .map_or_else(|| Ok(self.right.clone()), |index| index.vectors_under(transform))
    }

    fn on_host(&self, control: &Control) -> Result<VectorPairs<'_>> {
        self.check()?;
        // The definition of a product reads nothing of the lifted rows.
        let transform = if self.is_product() { Transform::Plain } else { self.transform() };
        let read = |side: &Vectors<'a>| side.on_host(control)?.transformed_by(&transform);
        let (left, right) =
            (self.left.as_ref().map(read).transpose()?, read(&self.right_under(&transform)?)?);
        let query_of: QueryOf = |left, right, condition, k| {
            Box::new(VectorQuery { left, right, condition, k, index: None })
        };
        Ok(VectorPairs { left, right, condition: &self.condition, k: self.k, query_of })
    }

    fn check(&self) -> Result<()> {
        if self.k == Some(0) {
            return Err(Error::new(ErrorKind::InvalidOption, "k must be 1 or more, not 0"));
        }
        let queries = self.left.as_ref().unwrap_or(&self.right);
        let (left, right) = (queries.dimensions(), self.right.dimensions());
        if left != right {
            let message = format!("the left vectors have {left} dimensions, and the right {right}");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.condition.check(right)?;
        self.condition.check_queries(queries.len())
    }
}

impl<'a> Query for VectorQuery<'a> {
    fn outline(&self) -> Outline {
        let is_directed = self.k.is_some() || self.condition.own_radii.is_some();
        Outline {
            is_self_join: self.left.is_none(),
            is_directed,
            is_ranked: self.k.is_some(),
            may_look_up: self.left.is_some() && self.index.is_some(),
            bound: self.condition.bound(),
            is_packed: false,
            fits_a_grid: self.right.dimensions() <= MOST_INDEXED_AXES && !self.is_product(),
        }
    }

    fn survey(
        &self,
        overrides: &Overrides,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        let (left, kept) = (self.left.as_ref(), self.index.as_ref().map(|index| &*index.kept));
        let is_product = self.is_product();
        if is_product {
            product_survey::check_algorithm(overrides)?;
        }
        if self.k.is_none() && metric_survey::is_forced(overrides) {
            return metric_survey::survey(
                left,
                &self.right,
                &self.condition,
                kept,
                overrides,
                control,
            );
        }
        let transform = self.transform();
        let right = self.right_under(&transform)?;
        // A product lifts its queries otherwise than its items, even in a self-join.
        let queries = left.or(is_product.then_some(&self.right));
        let inputs =
            Inputs::new(queries, right, &self.condition, kept, transform, device, control)?;
        Ok(match self.k {
            k if is_product => {
                product_survey::survey(inputs, left.is_none(), k, overrides, control)?
            }
            Some(k) => Box::new(NearestSurvey::new(inputs, k, overrides, control)?),
            None => Box::new(RadiusSurvey::new(inputs, None, overrides, control)?),
        })
    }

    fn pairwise(&self, control: &Control) -> Result<Box<dyn Pairwise + '_>> {
        Ok(Box::new(self.on_host(control)?))
    }

    fn brief_survey(
        &self,
        threads: usize,
        control: &Control,
    ) -> Result<Option<Box<dyn Survey + '_>>> {
        // An index has paid for its grid already.
        if self.k.is_some()
            || self.index.is_some()
            || !brief_survey::may_serve(self.left.as_ref(), &self.right, &self.condition)
        {
            return Ok(None);
        }
        let survey = BriefSurvey::new(self.on_host(control)?, threads)?;
        Ok(survey.map(|it| Box::new(it) as Box<dyn Survey>))
    }

    fn look_up(&self, effort: Effort, control: &Control) -> Result<Option<LookedUp>> {
        let (Some(queries), Some(index)) = (&self.left, &self.index) else { return Ok(None) };
        self.check()?;
        let (indexed, cache) = (&index.vectors, &index.kept.lookups);
        let lookup = Lookup { queries, indexed, cache, condition: &self.condition, k: self.k };
        Ok(lookup.rows(effort, control)?.map(|rows| LookedUp { algorithm: Algorithm::Tree, rows }))
    }

    fn copies(&self, control: &Control) -> Result<Box<dyn Copies + '_>> {
        self.check()?;
        Ok(Box::new(VectorCopies(self.right.on_host(control)?, &self.condition)))
    }
}

struct VectorCopies<'s>(Vectors<'s>, &'s Condition);

impl Copies for VectorCopies<'_> {
    fn len(&self) -> u32 {
        self.0.len() as u32
    }

    fn content(&self, id: u32) -> Option<&[u8]> {
        let bytes = self.0.plain_table().values.bytes();
        let (criterion, table) = (self.1.criterion, self.0.plain_table());
        // Under a product, copies need not match each other.
        let is_product = matches!(criterion, Criterion::Product(..));
        let content = bytes.chunks_exact(bytes.len() / self.0.len()).nth(id as usize);
        content.filter(|_| {
            !is_product || criterion.accepts(criterion.value_of_rows(&table, id, &table, id))
        })
    }

    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>> {
        Ok(Box::new(VectorQuery::new(None, &self.0.only(ids)?, self.1.clone(), None)))
    }
}
