//! The shortcut for a few queries of an index, which takes no plan and no pass.

use super::options::Join;
use super::task::Task;
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::results::Neighbors;
use crate::base::runtime;
use crate::base::stats::{Meter, Stage};
use crate::candidates::{Effort, LookedUp};

impl<'a> Join<'a> {
    /// A task that `finish`es the rows of a lookup where the join allows one, and otherwise does `work`.
    /// The result takes `id_columns` for each entry.
    pub(super) fn task_or_lookup<T: Send + 'a, F>(
        self,
        id_columns: u64,
        finish: fn(Neighbors) -> T,
        work: impl FnOnce(Self) -> F + Send + 'a,
    ) -> Task<'a, T>
    where
        F: Future<Output = Result<T>> + Send + 'a,
    {
        let here = self.query.outline().may_look_up.then(|| self.clone());
        let task = self.task(|join| async move {
            match join.look_up(Effort::OnWorkers, id_columns)? {
                Some(rows) => Ok(finish(rows)),
                // Boxing keeps the task of a lookup small.
                None => Box::pin(work(join)).await,
            }
        });
        match here {
            None => task,
            Some(join) => task.with_shortcut(move || {
                join.look_up(Effort::Here, id_columns).map(|rows| rows.map(finish)).transpose()
            }),
        }
    }

    fn look_up(&self, effort: Effort, id_columns: u64) -> Result<Option<Neighbors>> {
        let outline = self.query.outline();
        if !outline.may_look_up || self.keys.is_some() || self.is_forced() {
            return Ok(None);
        }
        self.control.check()?;
        runtime::check_resources()?;
        let meter = Meter::default();
        let found = meter.time(Stage::Search, || self.query.look_up(effort, &self.control))?;
        let Some(LookedUp { algorithm, mut rows }) = found else { return Ok(None) };
        // A long comparison gives up when the join is cancelled, which leaves the result wrong.
        self.control.check()?;
        let len: usize = rows.iter().map(Vec::len).sum();
        let bytes =
            if id_columns > 0 { len as u64 * self.format.entry_bytes(id_columns) } else { 0 };
        HostLimit::new(self.engine.0.host_limit).check(bytes)?;
        if !outline.is_ranked && !self.format.unordered {
            rows.iter_mut().for_each(|row| row.sort_unstable_by_key(|&(_, id)| id));
        }
        let ends = rows.iter().scan(0, |end, row| {
            *end += row.len() as u64;
            Some(*end)
        });
        let entries = || rows.iter().flatten();
        let values = || entries().map(|&(rank, _)| outline.bound.sign * rank + 0.0).collect();
        let mut stats = meter.snapshot();
        (stats.device, stats.algorithm, stats.batches) = ("cpu".into(), algorithm, 1);
        stats.plan = format!("{algorithm} on cpu: a few queries of an index, already built");
        stats.split.cpu_queries = if outline.is_ranked { rows.len() as u64 } else { 0 };
        self.control.report(1.0);
        Ok(Some(Neighbors {
            first_row: 0,
            offsets: [0].into_iter().chain(ends).collect(),
            ids: entries().map(|&(_, id)| id).collect(),
            distances: self.format.distances.then(values),
            stats,
        }))
    }
}
