//! Numbers for tokens that are strings. They follow the order of first occurrence, however many
//! threads there are.

mod arena;
pub mod corpus;
mod interning;
mod table;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::base::{column, runtime};
use arena::Arena;
use corpus::Corpus;
use interning::Interned;
use table::Table;

/// A larger vocabulary drops its table until a token is looked up, which a self-join never does.
const MOST_WITH_TABLE: usize = 1 << 22;
/// The tokens that one thread translates at a time.
const SHARE: usize = 1 << 12;

pub struct Vocabulary {
    arena: Arena,
    table: OnceLock<Table>,
}

/// Rows of tokens, as their numbers in a vocabulary.
pub struct NumberedRows {
    pub vocabulary: Vocabulary,
    pub numbers: Vec<u32>,
    /// Where each row starts among the numbers, and then where the last ends.
    pub offsets: Vec<u64>,
}

impl Vocabulary {
    pub fn number(corpus: &dyn Corpus) -> Result<NumberedRows> {
        runtime::check_resources()?;
        let Interned { arena, table, numbers, offsets } = interning::intern(corpus)?;
        let table = if arena.len() <= MOST_WITH_TABLE { table.into() } else { OnceLock::new() };
        Ok(NumberedRows { vocabulary: Self { arena, table }, numbers, offsets })
    }

    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        let text = |number| str::from_utf8(self.arena.get(number)).expect("a token is a string");
        writer.texts((0..self.len() as u32).map(text))
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        runtime::check_resources()?;
        let ((text, starts), mut arena) = (reader.texts()?, Arena::default());
        arena.refill(starts.windows(2).map(|ends| &text.as_bytes()[ends[0]..ends[1]]))?;
        Ok(Self { table: Table::of(&arena)?.into(), arena })
    }

    pub fn len(&self) -> usize {
        self.arena.len()
    }

    /// For each token of `other`, the `value` of its number here, or 0 if it has none.
    pub fn translate(&self, other: &Self, value: impl Fn(u32) -> u32 + Sync) -> Result<Vec<u32>> {
        let (table, mut values) = (self.table()?, column::zeroed(other.len())?);
        values.par_chunks_mut(SHARE).enumerate().for_each(|(share, values)| {
            let numbers = (share * SHARE..).take(values.len());
            let tokens: Vec<_> = numbers.map(|number| other.arena.get(number as u32)).collect();
            let mut values = values.iter_mut();
            table.find_each(&self.arena, &tokens, |_, number| {
                *values.next().expect("each token has a value") = number.map_or(0, &value);
            });
        });
        Ok(values)
    }

    fn table(&self) -> Result<&Table> {
        if let Some(table) = self.table.get() {
            return Ok(table);
        }
        // No lock is held meanwhile, because a worker that waits for the table may steal another join.
        let table = Table::of(&self.arena)?;
        Ok(self.table.get_or_init(|| table))
    }
}
