//! What the edit distances on text share: all but the bit-parallel step.
//!
//! A distance fills a table whose rows are the characters of one string, 64 at a time, and only in
//! the band of diagonals that a path of so many edits can reach.

use std::marker::PhantomData;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::comparer::JoinInputs;
use super::edit_limit::Scale;
use super::edits::EditCounter;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::data::packer::{Packer, SequencePacker};
use crate::data::records::Records;
use crate::data::strings::planes::{CHUNK, LaneDistance, short_distances};
use crate::data::strings::{Coding, Strings, TextPacker};
use crate::exec::Side;

/// A distance between strings that their common prefix and suffix do not change.
pub trait TextDistance: LaneDistance + Send + Sync + 'static {
    const SCALE: Scale;

    /// The distance where there are 1 to 64 `rows`. Each column tells the rows that hold its character.
    fn of_block(rows: u32, columns: impl Iterator<Item = u64>) -> u32;

    /// The distance if it is at most `most`, and otherwise anything greater. There are no more `rows`
    /// than `columns`, and `most` is at least their difference. Once the join is cancelled, whose
    /// result is then discarded, it gives up after the next block of rows.
    fn banded<T: Copy + Into<u32>>(
        rows: &[T],
        columns: &[T],
        most: usize,
        control: &Control,
    ) -> usize;
}

pub fn text_counter<'a, D: TextDistance>(
    inputs: &JoinInputs<'a>,
) -> Result<Arc<dyn EditCounter + 'a>> {
    let sides = inputs.sides::<Strings>()?;
    let coding = inputs.of_right.get(|| Ok(Coding::of(&sides[1])))?;
    let (packer, control) = (TextPacker { sides, coding }, inputs.control.clone());
    Ok(Arc::new(TextCounter { packer, control, distance: PhantomData::<D> }))
}

struct TextCounter<'a, D> {
    packer: TextPacker<'a>,
    control: Control<'static>,
    distance: PhantomData<D>,
}

impl<D: TextDistance> TextCounter<'_, D> {
    fn of_texts(&self, a: &str, b: &str, most: u32) -> Option<u32> {
        if a.is_ascii() && b.is_ascii() {
            return self.of_symbols(a.as_bytes(), b.as_bytes(), most);
        }
        let [a, b]: [Vec<char>; 2] = [a, b].map(|text| text.chars().collect());
        self.of_symbols(&a, &b, most)
    }

    fn of_symbols<T: Copy + Eq + Into<u32>>(&self, a: &[T], b: &[T], most: u32) -> Option<u32> {
        let (rows, columns) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let most = most.min(D::SCALE.of([a.len() as u32, b.len() as u32])) as usize;
        let gap = columns.len() - rows.len();
        if gap > most {
            return None;
        }
        let lead = rows.iter().zip(columns).take_while(|(a, b)| a == b).count();
        let (rows, columns) = (&rows[lead..], &columns[lead..]);
        let trail = rows.iter().rev().zip(columns.iter().rev()).take_while(|(a, b)| a == b).count();
        let (rows, columns) = (&rows[..rows.len() - trail], &columns[..columns.len() - trail]);
        // A narrow band is tried first, so that the time follows the distance rather than the bound.
        let mut tried = if rows.len() <= 256 { most } else { most.min(gap + 64) };
        loop {
            match D::banded(rows, columns, tried, &self.control) {
                distance if distance <= tried => return Some(distance as u32),
                _ if tried == most => return None,
                _ => tried = most.min(gap + 4 * (tried - gap)),
            }
        }
    }
}

impl<D: TextDistance> EditCounter for TextCounter<'_, D> {
    fn packer(&self) -> &dyn SequencePacker {
        &self.packer
    }

    fn within(&self, left_id: u32, right_id: u32, most: u32) -> Option<u32> {
        self.of_texts(
            self.packer.text(Side::Left, left_id),
            self.packer.text(Side::Right, right_id),
            most,
        )
    }

    fn each_within(
        &self,
        left_id: u32,
        right_ids: &[u32],
        most_to: &dyn Fn(u32) -> u32,
        found: &mut dyn FnMut(u32, u32),
    ) {
        let (query, len) =
            (self.packer.text(Side::Left, left_id), self.packer.sizes(Side::Left).of(left_id));
        // A query that fits one block has its rows looked up once for all.
        let rows = (1..=64).contains(&len).then(|| SymbolRows::of(query.chars().map(u32::from)));
        for &id in right_ids {
            let (other, most) = (self.packer.text(Side::Right, id), most_to(id));
            let distance = match &rows {
                Some(rows) => Some(D::of_block(len, other.chars().map(|it| rows.get(it.into())))),
                None => self.of_texts(query, other, most),
            };
            distance.filter(|&edits| edits <= most).inspect(|&edits| found(id, edits));
        }
    }

    fn steps(&self, len: u32, most: u32) -> u32 {
        len.div_ceil(32).saturating_mul(len.min(most.saturating_add(32)))
    }

    fn distances(
        &self,
        sides @ [left, right]: [&Records; 2],
        query: u32,
        places: &[u32],
        most_at: &dyn Fn(u32) -> u32,
        out: &mut [f32],
    ) {
        let [id, len, ..] = left.head(query);
        if len as usize <= CHUNK {
            dispatch!(Level::new(), simd => short_distances::<_, D>(simd, sides, query, places, out));
        }
        for (&place, out) in places.iter().zip(out) {
            let [right_id, right_len, ..] = right.head(place);
            if len.max(right_len) as usize > CHUNK {
                let most = most_at(right_len);
                let distance = (len.abs_diff(right_len) <= most).then(|| {
                    let other = self.packer.text(Side::Right, right_id);
                    self.of_texts(self.packer.text(left.side, id), other, most)
                });
                *out = distance.flatten().unwrap_or(most.saturating_add(1)) as f32;
            }
        }
    }
}

/// Where each symbol occurs in up to 64 rows.
pub struct SymbolRows {
    ascii: [u64; 128],
    /// This is an open-addressed table, in which a free slot has no rows.
    others: Vec<(u32, u64)>,
}

impl SymbolRows {
    const SLOTS: usize = 128;

    #[inline(always)]
    pub fn of(rows: impl Iterator<Item = u32>) -> Self {
        let mut places = Self { ascii: [0; 128], others: Vec::new() };
        for (row, symbol) in rows.enumerate() {
            if let Some(own) = places.ascii.get_mut(symbol as usize) {
                *own |= 1 << row;
            } else {
                places.others.resize(Self::SLOTS, (0, 0));
                let slot = places.slot(symbol);
                places.others[slot] = (symbol, places.others[slot].1 | 1 << row);
            }
        }
        places
    }

    fn slot(&self, symbol: u32) -> usize {
        let mut slot = (symbol.wrapping_mul(0x9e37_79b9) >> 25) as usize;
        while self.others[slot].1 != 0 && self.others[slot].0 != symbol {
            slot = (slot + 1) % Self::SLOTS;
        }
        slot
    }

    #[inline(always)]
    pub fn get(&self, symbol: u32) -> u64 {
        match self.ascii.get(symbol as usize) {
            Some(&places) => places,
            None if self.others.is_empty() => 0,
            None => self.others[self.slot(symbol)].1,
        }
    }
}
