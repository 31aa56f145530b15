//! Small numbers for the columns that some rows use, in memory that follows their entries.

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;

/// So many columns are cheap to number directly, however few the entries.
const FEW_COLUMNS: usize = 1 << 12;

/// The columns that occur, ascending. A column's number is its place among them.
pub struct ColumnNumbers<C>(pub C);

impl ColumnNumbers<Vec<u32>> {
    /// `columns_of` gives the columns of each of `len` rows. Where those are small, the numbers take in
    /// all up to the greatest, so that each is its own number.
    pub fn of<I: Iterator<Item = u32>>(
        len: usize,
        columns_of: impl Fn(usize) -> I + Sync + Send,
    ) -> Result<Self> {
        let rows = (0..len).into_par_iter().with_min_len(1 << 10);
        let tally = |(count, end): (usize, usize), it: u32| (count + 1, end.max(it as usize + 1));
        let tallies = rows.map(|row| columns_of(row).fold((0, 0), tally));
        let (entries, end) = tallies.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1.max(b.1)));
        if end <= entries.max(FEW_COLUMNS) {
            return column::generate(end, |column| column as u32).map(Self);
        }
        let mut all = column::with_room(entries)?;
        all.extend((0..len).flat_map(&columns_of));
        all.par_sort_unstable();
        all.dedup();
        all.shrink_to_fit();
        Ok(Self(all))
    }
}

impl<C: AsRef<[u32]>> ColumnNumbers<C> {
    pub fn len(&self) -> usize {
        self.0.as_ref().len()
    }

    #[inline(always)]
    pub fn number(&self, column: u32) -> Option<usize> {
        let columns = self.0.as_ref();
        match columns.last() {
            Some(&last) if last as usize + 1 == columns.len() => {
                (column <= last).then_some(column as usize)
            }
            _ => columns.binary_search(&column).ok(),
        }
    }

    /// The rows that one thread takes, so that its own counter for each column costs no more than they do.
    pub fn share_of(&self, rows: usize, entries: usize) -> usize {
        rows.div_ceil(
            (entries / self.len().max(FEW_COLUMNS)).clamp(1, rayon::current_num_threads()),
        )
        .max(1)
    }
}
