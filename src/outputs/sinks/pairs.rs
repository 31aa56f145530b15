//! The sink that appends pairs as they come.

use std::mem::MaybeUninit;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::base::runtime::with_one_hand_off;
use crate::exec::sink::{Coverage, Demand, Detail, Found, Part, Sink};

/// Pairs copied in one step. Runs are short, so a fixed step that overshoots beats an exact loop.
const STEP: usize = 16;
/// A small batch has less than a page for each core, so pages are faulted in for this many pairs.
const TOUCHED_AT_ONCE: usize = 1 << 22;
/// Adding up fewer takes less time than waking another thread.
const LEAST_RUNS_TO_SHARE: usize = 1 << 15;

pub struct PairSink {
    columns: [Vec<u32>; 2],
    self_join: bool,
    expected: usize,
    /// The pairs whose pages are faulted in.
    touched: usize,
}

impl PairSink {
    pub fn new(self_join: bool) -> Self {
        Self { columns: Default::default(), self_join, expected: 0, touched: 0 }
    }

    pub fn len(&self) -> usize {
        self.columns[0].len()
    }

    /// Takes the left and right ids appended so far.
    pub fn take(&mut self) -> [Vec<u32>; 2] {
        self.touched = 0;
        let mut columns = std::mem::take(&mut self.columns);
        for column in columns.iter_mut().filter(|column| column.capacity() / 2 > column.len()) {
            column.shrink_to_fit();
        }
        columns
    }

    fn append(&mut self, found: &Found) -> Result<()> {
        let at_once =
            LEAST_RUNS_TO_SHARE / found.parts.first().map_or(1, |it| it.runs.len().max(1));
        let lengths: Vec<usize> =
            found.parts.par_iter().with_min_len(at_once).map(Part::matches).collect();
        let added = lengths.iter().sum();
        self.make_room(added)?;
        let (level, self_join) = (Level::new(), self.self_join);
        let [left, right] = self
            .columns
            .each_mut()
            .map(|ids| column::cut(ids.spare_capacity_mut(), lengths.clone()));
        (&found.parts, left, right).into_par_iter().for_each(|(part, left, right)| {
            dispatch!(level, _ => write_part(part, left, right, self_join));
        });
        for column in &mut self.columns {
            // SAFETY: the pieces cover the next `added` elements, and `write_part` fills each.
            unsafe { column.set_len(column.len() + added) };
        }
        Ok(())
    }

    fn make_room(&mut self, added: usize) -> Result<()> {
        let needed = self.len() + added;
        // Room that is never touched costs only address space, so the estimate is rounded up.
        let generous = (self.expected + self.expected / 4).max(needed + self.len() / 2);
        for column in self.columns.iter_mut().filter(|column| column.capacity() < needed) {
            column::reserve(column, generous).or_else(|_| column::reserve(column, needed))?;
        }
        if needed > self.touched {
            let (len, room) =
                (self.len(), self.columns[0].capacity().min(self.columns[1].capacity()));
            let end = needed.max((len + TOUCHED_AT_ONCE).min(self.expected).min(room));
            let fresh = self.touched.max(len) - len..end - len;
            self.columns
                .par_iter_mut()
                .for_each(|column| column::touch(&mut column.spare_capacity_mut()[fresh.clone()]));
            self.touched = end;
        }
        Ok(())
    }
}

impl Sink for PairSink {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::HalfPairs, detail: Detail::Ids }
    }

    fn expect(&mut self, matches: u64) -> Result<()> {
        self.expected = usize::try_from(matches).unwrap_or(0).min(usize::MAX / 2);
        Ok(())
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        with_one_hand_off(found.matches as usize, || self.append(found))
    }
}

/// Fills `left` and `right`, which are as long as the part has matches.
#[inline(always)]
fn write_part(
    part: &Part,
    left: &mut [MaybeUninit<u32>],
    right: &mut [MaybeUninit<u32>],
    self_join: bool,
) {
    let mut written = 0;
    for run in part.runs {
        let (start, len) = (run.start as usize, run.len as usize);
        let (left, right, ids) = (&mut left[written..], &mut right[written..], &part.ids[start..]);
        let padded = len.next_multiple_of(STEP);
        if padded <= left.len().min(ids.len()) {
            let steps = ids[..padded].as_chunks::<STEP>().0.iter();
            for ((ids, left), right) in
                steps.zip(left.as_chunks_mut::<STEP>().0).zip(right.as_chunks_mut::<STEP>().0)
            {
                write_pairs(run.left_id, ids, left, right, self_join);
            }
        } else {
            write_pairs(run.left_id, &ids[..len], left, right, self_join);
        }
        written += len;
    }
}

#[inline(always)]
fn write_pairs(
    own: u32,
    ids: &[u32],
    left: &mut [MaybeUninit<u32>],
    right: &mut [MaybeUninit<u32>],
    self_join: bool,
) {
    // Outside a self-join these bounds leave each id on its side, with no branch in the loop.
    let (left_mask, right_floor) = if self_join { (0, own) } else { (u32::MAX, 0) };
    for ((&id, left), right) in ids.iter().zip(left).zip(right) {
        left.write(own.min(id | left_mask));
        right.write(id.max(right_floor));
    }
}
