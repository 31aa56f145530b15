//! The inputs of a join on vectors, compared a pair at a time.

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::ranking::Ranking;
use crate::candidates::vectors::nearest::ranking::ByDefinition;
use crate::candidates::{Pairwise, Query};
use crate::data::vectors::items::Vectors;
use crate::measures::common::condition::Condition;

/// Both sides are on the host, with the transform that the definition needs.
pub struct VectorPairs<'p> {
    /// `None` in a self-join.
    pub left: Option<Vectors<'p>>,
    pub right: Vectors<'p>,
    pub condition: &'p Condition,
    pub k: Option<usize>,
    pub query_of: QueryOf,
}

/// Makes a join of any left side and a right one, with any k.
pub type QueryOf =
    fn(Option<Vectors<'static>>, Vectors<'static>, Condition, Option<usize>) -> Box<dyn Query>;

impl VectorPairs<'_> {
    pub fn sides(&self) -> [&Vectors<'_>; 2] {
        [self.left.as_ref().unwrap_or(&self.right), &self.right]
    }
}

impl Pairwise for VectorPairs<'_> {
    fn lens(&self) -> [u32; 2] {
        self.sides().map(|side| side.len() as u32)
    }

    fn k(&self) -> Option<usize> {
        self.k
    }

    fn ranking(&self) -> Box<dyn Ranking + '_> {
        let Condition { criterion, own_radii, .. } = self.condition;
        let (sides, own_radii) = (self.sides().map(Vectors::table), own_radii.as_deref());
        Box::new(ByDefinition { sides, criterion: *criterion, own_radii })
    }

    fn pair_nanoseconds(&self) -> f64 {
        let trigonometry = if self.condition.criterion.sphere().is_some() { 80.0 } else { 0.0 };
        6.0 + trigonometry + 0.3 * self.right.dimensions() as f64
    }

    fn part(&self, [left_ids, right_ids]: [&[u32]; 2]) -> Result<Box<dyn Query>> {
        let of_part =
            |radii: &[f64]| column::generate(left_ids.len(), |at| radii[left_ids[at] as usize]);
        let mut condition = self.condition.clone();
        if let Some(radii) = self.condition.own_radii.as_deref().map(of_part).transpose()? {
            condition.criterion =
                condition.criterion.at_rank(radii.iter().copied().fold(0.0, f64::max));
            condition.own_radii = Some(radii.into());
        }
        let left = self.left.as_ref().map(|left| left.only(left_ids)).transpose()?;
        Ok((self.query_of)(left, self.right.only(right_ids)?, condition, self.k))
    }
}
