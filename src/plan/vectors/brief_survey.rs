//! The survey of a radius join that the CPU finishes in less time than a sample and a grid would take.

use std::sync::Arc;

use super::pairwise::VectorPairs;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::radius::cell_list::{CellList, CellSearch, MOST_DIMENSIONS};
use crate::candidates::{PlannedJoin, SearchKind, Strategy, Survey};
use crate::data::vectors::items::Vectors;
use crate::measures::common::condition::Condition;
use crate::measures::common::criterion::Criterion;

/// One thread sorts so many points into cells in about half a millisecond.
const MOST_POINTS: usize = 1 << 14;
/// A thread compares so many candidates in about as long. Beyond that, filtering in f32 repays its setup.
const MOST_CANDIDATES_A_THREAD: f64 = (1 << 20) as f64;
/// More threads than this do not wake in time to help.
const MOST_THREADS: usize = 16;

pub fn may_serve(left: Option<&Vectors>, right: &Vectors, condition: &Condition) -> bool {
    matches!(condition.criterion, Criterion::Within(..))
        && condition.own_radii.is_none()
        && right.dimensions() <= MOST_DIMENSIONS
        && left.map_or(0, Vectors::len) + right.len() <= MOST_POINTS
}

pub struct BriefSurvey<'s> {
    inputs: VectorPairs<'s>,
    list: CellList,
    strategy: [Strategy; 1],
}

impl<'s> BriefSurvey<'s> {
    /// `None` if the cells hold too many candidates.
    pub fn new(inputs: VectorPairs<'s>, threads: usize) -> Result<Option<Self>> {
        let Condition { criterion, period, .. } = inputs.condition;
        let (left, right) = (inputs.left.as_ref().map(Vectors::table), inputs.right.table());
        let list = CellList::new(left.as_ref(), &right, *criterion, period.as_deref())?;
        let strategy = Strategy {
            algorithm: Algorithm::Grid,
            filter: Filter::PerQuery,
            matrix_kernel: None,
            parameters: Arc::new("a cell list in f64"),
            is_packed: false,
            is_built: false,
            least_bytes: 0,
            work: list.work(),
        };
        let most = MOST_CANDIDATES_A_THREAD * threads.min(MOST_THREADS) as f64;
        Ok((strategy.work.candidates <= most).then(|| Self { inputs, list, strategy: [strategy] }))
    }
}

impl Survey for BriefSurvey<'_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategy
    }

    fn plan(&self, _: &Strategy, _: &Control) -> Result<PlannedJoin<'_>> {
        let tables = self.inputs.sides().map(Vectors::table);
        let [left_len, right_len] = tables.map(|table| table.len);
        let search = SearchKind::Threshold(Box::new(CellSearch { list: &self.list, tables }));
        Ok(PlannedJoin { left_len, right_len, search })
    }
}
