//! Runs a join as the flags say, and writes its result.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Instant;

use simjoin::{AnyMeasure, Groups, Join, Pairs, Predicate, Task};

use crate::arguments::{Delivery, Output, Run};
use crate::failure::Outcome;
use crate::input::Rows;
use crate::input::kept::TypedCells;
use crate::operands::Operands;
use crate::output::{Column, Destination, TableWriter};
use crate::report::{Summary, progress_bar};
use crate::sheet::{self, Layout, Sheet};

#[derive(Clone, Copy)]
pub enum Wanted<'w> {
    Pairs(&'w Output),
    /// DBSCAN's, for this least count.
    Clusters(usize),
    /// The hybrid's parameters.
    Calibration,
}

impl Wanted<'_> {
    /// Whether the result says which rows it is about, and is not just numbers.
    fn names_rows(self) -> bool {
        match self {
            Self::Pairs(output) => !output.count && output.count_at.is_empty(),
            Self::Clusters(_) => true,
            Self::Calibration => false,
        }
    }
}

/// What a command has worked out, apart from the join itself.
pub struct Request<'r> {
    pub wanted: Wanted<'r>,
    pub delivery: &'r Delivery,
    pub run: &'r Run,
    pub k: Option<usize>,
    pub is_similarity: bool,
}

/// Makes the join, anew for each timed run.
type Start<'s> = &'s dyn Fn() -> Outcome<Join<'static>>;

impl Request<'_> {
    pub fn join(&self, operands: &Operands, predicate: Predicate<AnyMeasure>) -> Outcome {
        let predicate = self.k.into_iter().fold(predicate, Predicate::nearest);
        // The device opens here, and not within a timed run.
        let engine = self.run.engine()?;
        let outcome = match self.wanted {
            Wanted::Pairs(Output { save_index: Some(path), .. }) => {
                operands.save(path, predicate.clone(), self.run)
            }
            _ => self.write(operands.rows(), predicate.radii().is_some(), &|| {
                operands.join(&engine, predicate.clone())
            }),
        };
        outcome.map_err(|failure| operands.explain(failure, predicate))
    }

    fn write(&self, rows: [&Rows; 2], has_own_radii: bool, start: Start) -> Outcome {
        let streams = matches!(self.wanted, Wanted::Pairs(output) if output.streams())
            && self.run.repeat.is_none();
        let rows_reach_terminal =
            streams && self.out().is_none() && std::io::stdout().is_terminal();
        let start = &|| {
            let join = self.run.tuned(start()?);
            Ok(if rows_reach_terminal { join } else { join.on_progress(progress_bar()) })
        };
        if self.wanted.names_rows() {
            rows[0].warn_if_ids_repeat();
            if !std::ptr::eq(rows[0], rows[1]) {
                rows[1].warn_if_ids_repeat();
            }
        }
        let summary = match self.wanted {
            Wanted::Calibration => {
                let mut destination = Destination::open(self.out())?;
                destination
                    .write(format!("{}\n", start()?.calibrate_hybrid().wait()?).as_bytes())?;
                return destination.finish();
            }
            Wanted::Clusters(min_points) => self.write_clusters(rows[0], min_points, start)?,
            Wanted::Pairs(output) if output.groups => {
                self.write_groups(rows[0], "group", Join::groups, start)?
            }
            Wanted::Pairs(output) if output.representatives => {
                self.write_groups(rows[0], "representative", Join::representatives, start)?
            }
            Wanted::Pairs(output) if output.count => self.write_count(start)?,
            Wanted::Pairs(output) if !output.count_at.is_empty() => {
                self.write_totals(&output.count_at, start)?
            }
            Wanted::Pairs(output)
                if output.unmatched || rows.iter().any(|it| !it.kept.is_empty()) =>
            {
                let layout = Layout {
                    values: output.distances.then_some(self.values_name()),
                    with_unmatched: output.unmatched,
                    is_mutual: std::ptr::eq(rows[0], rows[1]) && self.k.is_none() && !has_own_radii,
                };
                self.write_sheet(rows, layout, streams, start)?
            }
            Wanted::Pairs(output) => self.write_pairs(rows, (output, streams), start)?,
        };
        summary.print(self.delivery.stats);
        Ok(())
    }

    fn out(&self) -> Option<&Path> {
        self.delivery.out.as_deref()
    }

    fn values_name(&self) -> &'static str {
        if self.is_similarity { "similarity" } else { "distance" }
    }

    fn write_count(&self, start: Start) -> Outcome<Summary> {
        let writer =
            TableWriter::new(self.delivery, &["pairs"], &[Column::Integers(Box::new(|_| 0))])?;
        let (count, seconds) = timed(self.run.repeat, || Ok(start()?.count().wait()?))?;
        writer.finish_with(count.get())?;
        Ok(Summary { results: count.get(), seconds, stats: count.stats().clone() })
    }

    fn write_totals(&self, thresholds: &[f64], start: Start) -> Outcome<Summary> {
        fn columns<'c>(thresholds: &'c [f64], totals: &'c [u64]) -> [Column<'c>; 2] {
            [Column::Floats(thresholds), Column::Integers(Box::new(|at| totals[at] as i64))]
        }
        let name = self.values_name();
        let mut writer = TableWriter::new(self.delivery, &[name, "pairs"], &columns(&[], &[]))?;
        let (totals, seconds) =
            timed(self.run.repeat, || Ok(start()?.count_at(thresholds).wait()?))?;
        writer.write(&columns(thresholds, totals.as_slice()), thresholds.len())?;
        writer.finish()?;
        let results = totals.as_slice().iter().copied().max().unwrap_or(0);
        Ok(Summary { results, seconds, stats: totals.stats().clone() })
    }

    fn write_groups(
        &self,
        rows: &Rows,
        name: &str,
        output: fn(Join<'static>) -> Task<'static, Groups>,
        start: Start,
    ) -> Outcome<Summary> {
        fn columns<'c>(rows: &'c Rows, labels: &'c [u32]) -> Vec<Column<'c>> {
            label_columns(rows, Column::naming(rows, |at| labels[at]))
        }
        let mut writer =
            TableWriter::new(self.delivery, &label_names(rows, name), &columns(rows, &[]))?;
        let (groups, seconds) = timed(self.run.repeat, || Ok(output(start()?).wait()?))?;
        let labels = by_row(rows, |row| row, groups.labels().iter().map(|&id| rows.of_item(id)));
        writer.write(&columns(rows, &labels), rows.len)?;
        writer.finish()?;
        let results = (groups.count() + rows.len - groups.labels().len()) as u64;
        Ok(Summary { results, seconds, stats: groups.stats().clone() })
    }

    fn write_clusters(&self, rows: &Rows, min_points: usize, start: Start) -> Outcome<Summary> {
        fn columns<'c>(rows: &'c Rows, labels: &'c [i64]) -> Vec<Column<'c>> {
            label_columns(rows, Column::Integers(Box::new(|at| labels[at])))
        }
        let mut writer =
            TableWriter::new(self.delivery, &label_names(rows, "cluster"), &columns(rows, &[]))?;
        let (clusters, seconds) =
            timed(self.run.repeat, || Ok(start()?.dbscan(min_points).wait()?))?;
        let labels = by_row(rows, |_| simjoin::Clusters::NOISE, clusters.labels().iter().copied());
        writer.write(&columns(rows, &labels), rows.len)?;
        writer.finish()?;
        Ok(Summary { results: clusters.count() as u64, seconds, stats: clusters.stats().clone() })
    }

    fn write_sheet(
        &self,
        rows: [&Rows; 2],
        layout: Layout,
        streams: bool,
        start: Start,
    ) -> Outcome<Summary> {
        let start =
            || start().map(|join| if layout.values.is_some() { join.distances() } else { join });
        let mut sheet = Sheet::new(self.delivery, rows, layout)?;
        let summary = if streams {
            stream(start()?, |pairs| sheet.write_some(pairs))?
        } else {
            let (pairs, seconds) = timed(self.run.repeat, || Ok(start()?.pairs().wait()?))?;
            sheet.write_all(&pairs)?;
            Summary { results: pairs.len() as u64, seconds, stats: pairs.stats().clone() }
        };
        sheet.finish()?;
        Ok(summary)
    }

    fn write_pairs(
        &self,
        rows: [&Rows; 2],
        (output, streams): (&Output, bool),
        start: Start,
    ) -> Outcome<Summary> {
        let start = || -> Outcome<Join> {
            let join = if output.distances { start()?.distances() } else { start()? };
            Ok(if output.unordered { join.unordered() } else { join })
        };
        let names = ["left", "right", self.values_name()];
        let types = pair_columns(rows, |_| 0, &[], output.distances.then_some(&[]));
        let mut writer = TableWriter::new(self.delivery, &names[..types.len()], &types)?;
        let mut write = |pairs: &Pairs| {
            writer.write(
                &pair_columns(rows, |at| pairs.left()[at], pairs.right(), pairs.distances()),
                pairs.len(),
            )
        };
        let summary = if streams {
            stream(start()?, write)?
        } else if self.k.is_some() {
            let (found, seconds) = timed(self.run.repeat, || Ok(start()?.neighbors().wait()?))?;
            let ends = &found.offsets()[1..];
            let full_len = self.k.filter(|&k| k.checked_mul(ends.len()) == Some(found.ids().len()));
            let row_of = |at: usize| match full_len {
                Some(k) => (at / k) as u32,
                None => ends.partition_point(|&end| end <= at as u64) as u32,
            };
            writer.write(
                &pair_columns(rows, row_of, found.ids(), found.distances()),
                found.ids().len(),
            )?;
            Summary { results: found.ids().len() as u64, seconds, stats: found.stats().clone() }
        } else {
            let (pairs, seconds) = timed(self.run.repeat, || Ok(start()?.pairs().wait()?))?;
            write(&pairs)?;
            Summary { results: pairs.len() as u64, seconds, stats: pairs.stats().clone() }
        };
        writer.finish()?;
        Ok(summary)
    }
}

fn label_names(rows: &Rows, label: &str) -> Vec<String> {
    let mut names = vec!["row".into(), label.into()];
    sheet::add_kept_names(&mut names, rows, "_left");
    names
}

/// Each row with its label, and with its kept cells.
fn label_columns<'c>(rows: &'c Rows, labels: Column<'c>) -> Vec<Column<'c>> {
    let kept = rows.kept.iter().map(|kept| Column::Typed(TypedCells::new(kept.cells.clone())));
    [Column::naming(rows, |at| at as u32), labels].into_iter().chain(kept).collect()
}

fn pair_columns<'c>(
    [left_rows, right_rows]: [&'c Rows; 2],
    left: impl Fn(usize) -> u32 + Sync + 'c,
    right: &'c [u32],
    distances: Option<&'c [f64]>,
) -> Vec<Column<'c>> {
    let left = Column::naming(left_rows, move |at| left_rows.of_item(left(at)));
    let right = Column::naming(right_rows, |at| right_rows.of_item(right[at]));
    [left, right].into_iter().chain(distances.map(Column::Floats)).collect()
}

/// The items' `labels` at their rows, and `blank`'s at the others.
fn by_row<T>(rows: &Rows, blank: impl Fn(u32) -> T, labels: impl Iterator<Item = T>) -> Vec<T> {
    let mut all: Vec<T> = (0..rows.len as u32).map(blank).collect();
    (0..).zip(labels).for_each(|(id, label)| all[rows.of_item(id) as usize] = label);
    all
}

/// Writes each batch as it comes. Only the join's own time is counted.
fn stream(join: Join, mut write: impl FnMut(&Pairs) -> Outcome) -> Outcome<Summary> {
    let (mut batches, mut results, mut seconds) = (join.batches(), 0, 0.0);
    loop {
        let (batch, taken) = timed(None, || Ok(batches.next().transpose()?))?;
        seconds += taken;
        let Some(pairs) = batch else {
            return Ok(Summary { results, seconds, stats: batches.stats() });
        };
        results += pairs.len() as u64;
        write(&pairs)?;
    }
}

/// The last result and its seconds; or, under `repeat`, the median of that many runs after the first.
fn timed<T>(repeat: Option<u32>, mut work: impl FnMut() -> Outcome<T>) -> Outcome<(T, f64)> {
    let mut once = || -> Outcome<(T, f64)> {
        let start = Instant::now();
        Ok((work()?, start.elapsed().as_secs_f64()))
    };
    let (mut last, mut times) = (once()?, Vec::new());
    for _ in 0..repeat.unwrap_or(0) {
        drop(last);
        last = once()?;
        times.push(last.1);
    }
    times.sort_by(f64::total_cmp);
    let median =
        (!times.is_empty()).then(|| times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]));
    Ok((last.0, median.unwrap_or(last.1)))
}
