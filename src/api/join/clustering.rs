//! The outputs that label each item of a self-join.

use super::options::Join;
use super::task::Task;
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::host_limit::HostLimit;
use crate::base::labels::{Clusters, Groups};
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage, Stats};
use crate::base::tuning::Filter;
use crate::data::copies::Distinct;
use crate::exec::Delivery;
use crate::outputs::clustering::Membership;
use crate::outputs::sinks::forest::OUTSIDE;
use crate::outputs::{Matches, Outputs};

impl<'a> Join<'a> {
    /// The connected components of a self-join under a threshold: items are in one group if a chain
    /// of matches links them. It takes memory for the items, and none for their pairs.
    ///
    /// ```
    /// use simjoin::{Engine, Levenshtein, Strings};
    ///
    /// let names = Strings::new(&["Meyer", "Smith", "Maier", "Meier"])?;
    /// let groups = Engine::new().self_join(&names, Levenshtein.within(1)).groups().wait()?;
    /// assert_eq!(groups.labels(), [0, 1, 0, 0]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The task fails if the join has two inputs, a k, or a radius for each query.
    pub fn groups(self) -> Task<'a, Groups> {
        self.task(|join| async move {
            let (mut labels, distinct, stats) =
                join.on_distinct(4, |matches, _| Box::pin(matches.components())).await?;
            if let Some(Distinct { ids, places }) = distinct {
                let label = |id: usize| ids[labels[places[id] as usize] as usize];
                labels = column::generate(places.len(), label)?;
            }
            Ok(Groups { labels, stats })
        })
    }

    /// DBSCAN on a self-join under a threshold, with scikit-learn's labels. An item is a *core* if it
    /// has `min_points` matches or more, itself included. Cores that match each other make a cluster,
    /// and clusters are numbered by their lowest core. Any other item joins the lowest cluster that
    /// it matches a core of, or is noise. It takes memory for the items, and none for their pairs.
    ///
    /// ```
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let clusters = Engine::new().self_join(&points, Euclidean.within(1.0)).dbscan(3).wait()?;
    /// assert_eq!(clusters.labels(), [0, 0, 0, -1]);
    /// assert_eq!(clusters.is_core(), [false, true, false, false]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The task fails if `min_points` is 0, or as for [`groups`](Self::groups).
    pub fn dbscan(self, min_points: usize) -> Task<'a, Clusters> {
        self.task(|join| async move {
            if min_points == 0 {
                let message = "the least count includes the item itself, so it is 1 or more";
                return Err(Error::invalid_option(message));
            }
            let (found, distinct, stats) = join
                .on_distinct(9, move |matches, weights| {
                    Box::pin(matches.dbscan(min_points as u64, weights))
                })
                .await?;
            number_clusters(found, distinct.as_ref().map(|it| &it.places[..]), stats)
        })
    }

    pub(super) fn check_clustering(&self) -> Result<()> {
        let outline = self.query.outline();
        if !outline.is_self_join || outline.is_directed {
            let message = "clustering needs a self-join with one threshold, and no k";
            return Err(Error::invalid_option(message));
        }
        Ok(())
    }

    /// Runs `output` on one item of each kind, with their weights, if there are many copies. The
    /// result will take `item_bytes` for each item.
    async fn on_distinct<T: Send>(
        self,
        item_bytes: u64,
        output: impl for<'d> FnOnce(&'d mut Matches, Option<Vec<u32>>) -> Coroutine<'d, Result<T>>
        + Send,
    ) -> Result<(T, Option<Distinct>, Stats)> {
        self.check_clustering()?;
        let (outline, copies, meter) = (self.query.outline(), self.copies()?, Meter::default());
        HostLimit::new(self.engine.0.host_limit).check(item_bytes * u64::from(copies.len()))?;
        let distinct =
            meter.time(Stage::Plan, || Distinct::of(copies.len(), |id| copies.content(id)))?;
        let (mut join, weights) = match &distinct {
            Some(distinct) => {
                (meter.time(Stage::Plan, || copies.only(&distinct.ids))?, Some(distinct.weights()?))
            }
            None => (self.clone(), None),
        };
        // Only a grid that each query walks can spare the pairs of a crowd.
        let can_walk =
            join.overrides.allow(Algorithm::Grid) && outline.fits_a_grid && join.keys.is_none();
        if can_walk && join.overrides.tuning.rotate != Some(true) {
            join.overrides.tuning.filter.get_or_insert(Filter::PerQuery);
        }
        let found = join
            .run(Delivery::Collected, meter.clone(), move |outputs| match outputs {
                Outputs::Matches(matches) => output(matches, weights),
                Outputs::Best(_) => unreachable!("a join with a k is directed"),
            })
            .await;
        let found = found.map_err(|error| match &distinct {
            Some(distinct) => error.renumbered(|row| distinct.ids[row] as usize),
            None => error,
        })?;
        Ok((found, distinct, meter.snapshot()))
    }
}

/// `places` says where each item is in `found`, unless that is its id.
fn number_clusters(found: Membership, places: Option<&[u32]>, stats: Stats) -> Result<Clusters> {
    let Membership { roots, mut is_core } = found;
    let (mut numbers, mut count): (Vec<u32>, u32) = (column::zeroed(roots.len())?, 0);
    for (_, &root) in (0..).zip(&roots).filter(|&(id, &root)| id == root) {
        numbers[root as usize] = count;
        count += 1;
    }
    let len = places.map_or(roots.len(), <[u32]>::len);
    let place = |id: usize| places.map_or(id, |places| places[id] as usize);
    let labels = column::generate(len, |id| match roots[place(id)] {
        OUTSIDE => Clusters::NOISE,
        root => numbers[root as usize].into(),
    })?;
    if places.is_some() {
        is_core = column::generate(len, |id| is_core[place(id)])?;
    }
    Ok(Clusters { labels, is_core, count: count as usize, stats })
}
