//! The rounds of a search for the greatest inner products: those of a search for the nearest, in one
//! band of lengths after another. A query drops out once a band is too short to beat its k-th.

use super::bands::{Band, lengths_of};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::candidates::ranking::Ranking;
use crate::candidates::search::{BestSearch, Round, RowsSoFar};
use crate::candidates::vectors::nearest::index::NearestIndex;
use crate::candidates::vectors::nearest::rounds::NearestSearch;
use crate::exec::Pass;
use crate::exec::sink::Coverage;

pub struct ProductRounds<'s> {
    bands: Vec<(Band, NearestSearch<'s>)>,
    /// Its two sides are lifted differently, so the searches do not know.
    is_self_join: bool,
}

impl<'s> ProductRounds<'s> {
    /// `whole` is the search among all lifted items.
    pub fn new(whole: NearestSearch<'s>, is_self_join: bool) -> Result<Self> {
        let sides @ [left, _] = whole.index.points();
        let with_search = |band: Band| {
            let index = NearestIndex {
                criterion: band.criterion,
                layout: band.layout.clone(),
                host_layout: band.layout.clone(),
                own_radii: Some(lengths_of(left)),
                ..whole.index.clone()
            };
            (band, NearestSearch { index, ..whole })
        };
        let bands = Band::all(&whole.index.layout, sides, whole.index.criterion.threshold())?;
        Ok(Self { bands: bands.into_iter().map(with_search).collect(), is_self_join })
    }

    fn first(&self) -> &NearestSearch<'s> {
        &self.bands[0].1
    }
}

impl BestSearch for ProductRounds<'_> {
    fn k(&self) -> usize {
        self.first().k()
    }

    fn rows_are_full(&self) -> bool {
        self.first().index.criterion.accepts_all()
    }

    fn keeps_ranks(&self) -> bool {
        self.bands.len() > 1
    }

    fn ranking(&self, control: &Control) -> Result<Box<dyn Ranking + '_>> {
        self.first().ranking(control)
    }

    fn round_count(&self) -> usize {
        self.bands.len() * self.first().round_count()
    }

    fn round<'r>(
        &'r self,
        number: usize,
        so_far: &'r dyn RowsSoFar,
        has_gpu: bool,
    ) -> Result<Option<Round<'r>>> {
        let rounds = self.first().round_count();
        let (earlier_bands, (band, search)) = (number / rounds, &self.bands[number / rounds]);
        let least = |id| so_far.kth(id).map_or(band.criterion.threshold(), |(rank, _)| -rank);
        let queries = || band.queries(search.index.points()[0], so_far.rows(), least);
        let Some(mut round) = search.round_on(queries, number % rounds, so_far, has_gpu)? else {
            return Ok(None);
        };
        round.pass.coverage = self.is_self_join.then_some(Coverage::WholeRows);
        round.given_queries *= u32::from(earlier_bands == 0);
        round.done = (earlier_bands as f64 + round.done) / self.bands.len() as f64;
        Ok(Some(round))
    }

    fn preparation(&self) -> Result<Vec<Pass<'_>>> {
        let passes = self.bands.iter().map(|(_, search)| search.preparation());
        Ok(passes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
