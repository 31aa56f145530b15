//! Counts the matches of a self-join with masses of copies, whose pairs need not be visited.

use super::options::Join;
use crate::base::column;
use crate::base::error::Result;
use crate::base::results::Counts;
use crate::base::runtime;
use crate::base::stats::{Meter, Stage};
use crate::data::copies::Masses;
use crate::exec::Delivery;
use crate::outputs::Outputs;

impl Join<'_> {
    /// The matches of each item, from a join on one item of each mass and on all other items.
    /// There are none if the join has no such masses, or is no mutual self-join. Vectors are left
    /// alone, since they may lie in a device's buffer and their pairs cost far less.
    pub(super) async fn counts_among_masses(&self, meter: &Meter) -> Result<Option<Counts>> {
        let outline = self.query.outline();
        if !outline.is_self_join || outline.is_directed || !outline.is_packed {
            return Ok(None);
        }
        self.control.check()?;
        runtime::check_resources()?;
        let copies = self.copies()?;
        let masses = meter.time(Stage::Plan, || Masses::of(copies.len(), |id| copies.content(id)));
        let Some(Masses { ids, places, weights }) = masses? else { return Ok(None) };
        let join = meter.time(Stage::Plan, || copies.only(&ids))?;
        let counts = join
            .run(Delivery::Collected, meter.clone(), move |outputs| match outputs {
                Outputs::Matches(matches) => Box::pin(matches.weighted_counts(weights)),
                Outputs::Best(_) => unreachable!("a join with a k is directed"),
            })
            .await
            .map_err(|error| error.renumbered(|row| ids[row] as usize))?;
        let counts = column::generate(places.len(), |id| counts[places[id] as usize])?;
        Ok(Some(Counts { counts, stats: meter.snapshot() }))
    }
}
