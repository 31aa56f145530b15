//! Greedy deduplication, as passes over a mutual self-join whose ids are the order of the visits.
//!
//! The pairs of as many rows as fit a bounded list are found at once, and then visited in order.

use std::ops::Range;

use super::matches::Matches;
use super::sinks::{PairSink, Regrouping, regroup};
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stats::Stage;
use crate::exec::sink::{Coverage, Demand, Found, Sink};

/// In place of the label of an item that has not been visited, and that no kept item matches.
pub const UNDECIDED: u32 = u32::MAX;
/// The list holds so many pairs for each item, or this many in all if that is more.
const PAIRS_AN_ITEM: u64 = 16;
const LEAST_PAIRS: u64 = 1 << 22;

impl Matches<'_> {
    /// Each item's label. It stops early once half of the items have one, since a join on the others
    /// alone spares the pairs of crowds that are covered already.
    pub async fn representatives(&mut self) -> Result<Vec<u32>> {
        let len = self.left_len;
        let most_pairs = LEAST_PAIRS.max(PAIRS_AN_ITEM * u64::from(len));
        let mut labels = column::filled(UNDECIDED, len as usize)?;
        let (mut first, mut window, mut decided) = (0, len, 0);
        while first < len && decided < len.div_ceil(2) {
            let rows = first..len.min(first.saturating_add(window));
            let (pairs, count) = self.pairs_up_to(most_pairs, rows.clone()).await?;
            // The next window aims at half of the list. One row always fits.
            let fitting = rows.len() as f64 * most_pairs as f64 / (2.0 * count as f64);
            window = (fitting as u32).clamp(1, window.saturating_mul(4));
            let Some(pairs) = pairs else { continue };
            let by_lower_id = Regrouping { rows: len, id_end: len, mirrored: false, sorted: false };
            let (meter, control) = (self.executor.meter, self.executor.control);
            let later = meter.time(Stage::Collect, || regroup(&pairs, by_lower_id, control))?;
            for id in rows.clone() {
                if labels[id as usize] != UNDECIDED {
                    continue;
                }
                let [start, end] = [id, id + 1].map(|row| later.offsets[row as usize] as usize);
                for &covered in later.ids[start..end].iter().chain([&id]) {
                    let label = &mut labels[covered as usize];
                    decided += u32::from(*label == UNDECIDED);
                    *label = id.min(*label);
                }
            }
            first = rows.end;
        }
        Ok(labels)
    }

    /// The pairs whose lower id is one of `rows`, unless they are more than `most`; and about their number.
    async fn pairs_up_to(
        &mut self,
        most: u64,
        rows: Range<u32>,
    ) -> Result<(Option<[Vec<u32>; 2]>, u64)> {
        let is_whole = rows.len() == self.left_len as usize;
        let coverage = if is_whole { Coverage::HalfPairs } else { Coverage::UpperRows };
        let most = if rows.len() > 1 { most } else { u64::MAX };
        let mut sink = BoundedPairs { pairs: PairSink::new(true), coverage, most, seen: 0 };
        let share = |row: u32| f64::from(row) / f64::from(self.left_len);
        let progress = share(rows.start)..share(rows.end);
        match self.find_by(self.search, rows, progress, &mut sink).await {
            _ if sink.seen > most => Ok((None, sink.seen)),
            outcome => {
                let count = sink.pairs.len() as u64;
                outcome.map(|()| (Some(sink.pairs.take()), count))
            }
        }
    }
}

/// Ends its pass once the pairs, or their estimate, exceed the `most`.
struct BoundedPairs {
    pairs: PairSink,
    coverage: Coverage,
    most: u64,
    seen: u64,
}

impl BoundedPairs {
    fn note(&mut self, pairs: u64) -> Result<()> {
        self.seen = pairs;
        match pairs > self.most {
            true => Err(Error::new(ErrorKind::ResultTooLarge, "the list of pairs is full")),
            false => Ok(()),
        }
    }
}

impl Sink for BoundedPairs {
    fn demand(&self) -> Demand {
        Demand { coverage: self.coverage, ..self.pairs.demand() }
    }

    fn expect(&mut self, matches: u64) -> Result<()> {
        self.note(matches)?;
        self.pairs.expect(matches)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.note(self.pairs.len() as u64 + found.matches)?;
        self.pairs.commit(found)
    }
}
