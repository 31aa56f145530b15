//! A join's outputs.

use std::iter::repeat_n;

use super::batches::Batches;
use super::options::Join;
use super::task::Task;
use crate::base::error::{Error, Result};
use crate::base::host_limit::HostLimit;
use crate::base::results::{Count, Counts, Neighbors, Pairs, Totals};
use crate::base::runtime::Coroutine;
use crate::base::stats::Meter;
use crate::exec::Delivery;
use crate::outputs::{Format, Outputs};

impl<'a> Join<'a> {
    /// The number of matching pairs. It takes no memory for them.
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// assert_eq!(join.count().wait()?.get(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn count(self) -> Task<'a, Count> {
        let of_rows = |rows: Neighbors| Count { total: rows.ids.len() as u64, stats: rows.stats };
        self.task_or_lookup(0, of_rows, |join| async move {
            let (meter, limit) = (Meter::default(), HostLimit::new(join.engine.0.host_limit));
            match join.counts_among_masses(&meter).await? {
                Some(Counts { counts, stats }) => {
                    Ok(Count { total: counts.into_iter().map(u64::from).sum::<u64>() / 2, stats })
                }
                None => {
                    join.run(Delivery::Collected, meter, move |it| Box::pin(it.count(limit))).await
                }
            }
        })
    }

    /// For each of `thresholds`, the number of pairs whose distance is at most that, or whose
    /// similarity is at least that, in one pass. Differences between them are a histogram. The join's
    /// own threshold sets the cost, so make it the widest of these.
    ///
    /// ```
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let points = Vectors::new(&[0.0, 1.0, 3.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(3.0));
    /// assert_eq!(join.count_at(&[0.5, 2.0, 3.0]).wait()?.as_slice(), [0, 2, 3]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The task fails if one of them is NaN, or takes in more than the join's own threshold.
    pub fn count_at(self, thresholds: &[f64]) -> Task<'a, Totals> {
        let bound = self.query.outline().bound;
        let (threshold, sign) = (bound.meaning(bound.threshold), bound.sign);
        let thresholds: Vec<f64> = thresholds.iter().map(|&it| bound.meaning(it)).collect();
        self.task(|join| async move {
            let is_beyond = |other: &&f64| other.is_nan() || sign * **other > sign * threshold;
            if let Some(other) = thresholds.iter().find(is_beyond) {
                let message =
                    format!("cannot count at {other} in a join whose threshold is {threshold}");
                return Err(Error::invalid_option(message));
            }
            let meter = Meter::default();
            join.run(Delivery::Collected, meter, |it| Box::pin(it.totals(thresholds, sign))).await
        })
    }

    /// The number of matches of each left item.
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// assert_eq!(join.counts().wait()?.as_slice(), [1, 2, 1, 0]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn counts(self) -> Task<'a, Counts> {
        let of_rows = |rows: Neighbors| Counts {
            counts: rows.iter().map(|(_, ids)| ids.len() as u32).collect(),
            stats: rows.stats,
        };
        self.task_or_lookup(0, of_rows, |join| async move {
            let (meter, limit) = (Meter::default(), HostLimit::new(join.engine.0.host_limit));
            match join.counts_among_masses(&meter).await? {
                Some(counts) => limit.check(4 * counts.counts.len() as u64).map(|()| counts),
                None => {
                    join.run(Delivery::Collected, meter, move |it| Box::pin(it.counts(limit))).await
                }
            }
        })
    }

    /// All matching pairs, sorted by left id and then by right id unless [`unordered`](Self::unordered).
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// let columns = join.clone().pairs().wait()?.into_parts();
    /// assert_eq!((columns.left, columns.right), (vec![0, 1], vec![1, 2]));
    /// assert_eq!(join.unordered().pairs().wait()?.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn pairs(self) -> Task<'a, Pairs> {
        let of_rows = |rows: Neighbors| Pairs {
            left: rows.iter().flat_map(|(left, ids)| repeat_n(left, ids.len())).collect(),
            right: rows.ids,
            distances: rows.distances,
            stats: rows.stats,
        };
        self.task_or_lookup(2, of_rows, |join| {
            join.collect(|outputs, format, limit| Box::pin(outputs.pairs(format, limit)))
        })
    }

    /// The matches of each left item, each row sorted by id unless [`unordered`](Self::unordered).
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// let rows = join.neighbors().wait()?;
    /// assert_eq!(rows.row(1), [0, 2]);
    /// assert_eq!(rows.into_parts().offsets, [0, 1, 3, 4, 4]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn neighbors(self) -> Task<'a, Neighbors> {
        self.task_or_lookup(
            1,
            |rows| rows,
            |join| {
                join.collect(|outputs, format, limit| Box::pin(outputs.neighbors(format, limit)))
            },
        )
    }

    /// Streams the pairs in bounded memory: each once, in no set order.
    pub fn batches(self) -> Batches<'a, Pairs> {
        let format = self.format;
        Batches::new(self, move |outputs, mailbox| Box::pin(outputs.stream_pairs(format, mailbox)))
    }

    /// Streams the rows of [`neighbors`](Self::neighbors), each whole and once. A batch holds
    /// consecutive rows and takes about 64 MiB at most, unless one row alone is larger.
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// for batch in join.neighbor_batches() {
    ///     for (left, matches) in batch?.iter() {
    ///         assert_eq!(matches.is_empty(), left == 3);
    ///     }
    /// }
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn neighbor_batches(self) -> Batches<'a, Neighbors> {
        let (format, limit) = (self.format, self.engine.0.host_limit);
        Batches::new(self, move |outputs, mailbox| {
            Box::pin(outputs.stream_neighbors(format, limit, mailbox))
        })
    }

    /// Builds what the right side needs, and compares nothing. An [`Index`](crate::Index) keeps that,
    /// so this readies it for a forced [`algorithm`](Self::algorithm), or for being saved with one.
    pub fn prepare(self) -> Task<'a, ()> {
        self.task(|join| join.collect(|outputs, _, _| Box::pin(outputs.prepare())))
    }

    pub(crate) async fn collect<T: Send + 'static>(
        self,
        output: for<'d> fn(&'d mut Outputs, Format, HostLimit) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let (format, limit) = (self.format, HostLimit::new(self.engine.0.host_limit));
        self.run(Delivery::Collected, Meter::default(), move |it| output(it, format, limit)).await
    }
}
