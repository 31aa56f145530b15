//! The output that deduplicates a self-join greedily.

use std::sync::{Arc, Mutex};

use super::options::Join;
use super::task::Task;
use crate::base::column;
use crate::base::control::Progress;
use crate::base::error::{Error, Result};
use crate::base::host_limit::HostLimit;
use crate::base::labels::Groups;
use crate::base::runtime::{self, lock};
use crate::base::stats::{Meter, Stage};
use crate::data::copies::Distinct;
use crate::exec::Delivery;
use crate::outputs::Outputs;
use crate::outputs::representatives::UNDECIDED;

impl<'a> Join<'a> {
    /// Deduplicates a self-join under a threshold. Items are visited by id, and one is *kept* unless a kept
    /// item before it matches it. Its label is then the id of the first such item, and a kept item's label is
    /// its own. So every item matches its label, which [`groups`](Self::groups) does not promise, and no two
    /// kept items match. It takes memory for the items, and not for all of their pairs.
    ///
    /// ```
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 3.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// assert_eq!(join.clone().representatives().wait()?.labels(), [0, 0, 2, 2]);
    /// assert_eq!(join.representatives_in_order(&[1, 0, 2, 3]).wait()?.labels(), [1, 1, 1, 3]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The task fails if the join has two inputs, a k, or a radius for each query.
    pub fn representatives(self) -> Task<'a, Groups> {
        self.task(|join| join.represent(None))
    }

    /// As [`representatives`](Self::representatives), where the items are visited in this `order`. By falling
    /// [counts](Self::counts), with ties to the higher id, that is RDKit's Butina clustering.
    ///
    /// The task also fails unless `order` has each id once.
    pub fn representatives_in_order(self, order: &[u32]) -> Task<'a, Groups> {
        let order = column::collect(order.iter().copied());
        self.task(|join| async { join.represent(Some(order?)).await })
    }

    async fn represent(self, order: Option<Vec<u32>>) -> Result<Groups> {
        self.check_clustering()?;
        runtime::check_resources()?;
        let (copies, meter) = (self.copies()?, Meter::default());
        let len = copies.len();
        HostLimit::new(self.engine.0.host_limit).check(4 * u64::from(len))?;
        order.iter().try_for_each(|order| check_permutation(order, len))?;
        let order = order.map_or_else(|| column::generate(len as usize, |id| id as u32), Ok)?;
        // A later copy of an item gets that item's label.
        let content = |at: u32| copies.content(order[at as usize]);
        let distinct = meter.time(Stage::Plan, || Distinct::of(len, content))?;
        let mut open = match &distinct {
            Some(Distinct { ids, .. }) => {
                column::generate(ids.len(), |at| order[ids[at] as usize])?
            }
            None => column::collect(order.iter().copied())?,
        };

        let (mut labels, reported) =
            (column::filled(UNDECIDED, len as usize)?, Arc::new(Mutex::new(0.0)));
        loop {
            let is_whole = open.len() == len as usize && open.is_sorted();
            let mut join = if is_whole {
                self.clone()
            } else {
                meter.time(Stage::Plan, || copies.only(&open))?
            };
            // A round may turn out to be the last, so each takes most of the progress that is left.
            let (control, reported) = (self.control.clone(), reported.clone());
            let start = *lock(&reported);
            join.control.on_progress = control.on_progress.is_some().then(|| {
                Arc::new(move |progress: Progress| {
                    *lock(&reported) = start + 0.9 * (0.999 - start) * progress.fraction();
                    control.report(*lock(&reported));
                }) as _
            });
            let found = join.run(Delivery::Collected, meter.clone(), |outputs| match outputs {
                Outputs::Matches(matches) => Box::pin(matches.representatives()),
                Outputs::Best(_) => unreachable!("a join with a k is directed"),
            });
            let found = found.await.map_err(|error| error.renumbered(|row| open[row] as usize))?;
            for (&id, &label) in open.iter().zip(&found).filter(|&(_, &label)| label != UNDECIDED) {
                labels[id as usize] = open[label as usize];
            }
            open.retain(|&id| labels[id as usize] == UNDECIDED);
            if open.is_empty() {
                break;
            }
        }
        if let Some(Distinct { ids, places }) = distinct {
            for (&id, &place) in order.iter().zip(&places) {
                labels[id as usize] = labels[order[ids[place as usize] as usize] as usize];
            }
        }
        self.control.report(1.0);
        Ok(Groups { labels, stats: meter.snapshot() })
    }
}

fn check_permutation(order: &[u32], len: u32) -> Result<()> {
    let refusal = |problem: String| {
        Err(Error::invalid_input(format!(
            "the order has to list each of the {len} items once, and {problem}"
        )))
    };
    if order.len() != len as usize {
        return refusal(format!("has {} entries", order.len()));
    }
    let mut is_listed: Vec<bool> = column::zeroed(order.len())?;
    for &id in order {
        match is_listed.get_mut(id as usize) {
            None => return refusal(format!("holds {id}")),
            Some(true) => return refusal(format!("holds {id} twice")),
            Some(listed) => *listed = true,
        }
    }
    Ok(())
}
