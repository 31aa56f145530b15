//! Numbers for tokens that are strings. They follow the order of first occurrence, however many
//! threads there are.
//!
//! The tokens lie end to end in one array, because an allocation for each could not fail gracefully.

use crate::base::runtime;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stored::{Reader, Writer, damaged};

const LEAST_SHARE: usize = 1 << 10;
const LEAST_SLOTS: usize = 64;

/// Gives a function each token of a row.
type TokensOfRow<'t> = &'t (dyn Fn(usize, &mut dyn FnMut(&str)) + Sync);

/// A slot of the hash table.
#[derive(Clone, Copy, Default)]
struct TokenSlot {
    hash: u32,
    /// The token's number plus 1, or 0 in a free slot.
    successor: u32,
}

pub struct Vocabulary {
    bytes: Vec<u8>,
    /// Where each token starts in the bytes, and then where the last ends.
    starts: Vec<usize>,
    /// An open-addressed table that is at most half full. Its length is a power of two.
    slots: Vec<TokenSlot>,
    hasher: RandomState,
}

/// Some rows, whose tokens have numbers in a vocabulary of their own.
struct NumberedRows {
    vocabulary: Vocabulary,
    tokens: Vec<u32>,
    ends: Vec<u64>,
}

impl Vocabulary {
    fn new() -> Self {
        let slots = vec![TokenSlot::default(); LEAST_SLOTS];
        Self { bytes: Vec::new(), starts: vec![0], slots, hasher: RandomState::default() }
    }

    /// Returns the vocabulary, the numbers of all tokens, and where each row starts among those.
    pub fn number(rows: usize, tokens_of: TokensOfRow) -> Result<(Self, Vec<u32>, Vec<u64>)> {
        runtime::check_resources()?;
        let share = rows.div_ceil(rayon::current_num_threads()).max(LEAST_SHARE);
        let of_share = |first: usize| {
            let (mut vocabulary, mut tokens, mut ends) = (Self::new(), Vec::new(), Vec::new());
            let (rows, mut failure) = (first..rows.min(first + share), None);
            column::reserve(&mut ends, rows.len())?;
            for row in rows {
                tokens_of(row, &mut |token| match column::grow(&mut tokens, 1)
                    .and_then(|()| vocabulary.add(token.as_bytes()))
                {
                    Ok(number) => tokens.push(number),
                    Err(error) => failure = Some(error),
                });
                failure.take().map_or(Ok(()), Err)?;
                ends.push(tokens.len() as u64);
            }
            Ok(NumberedRows { vocabulary, tokens, ends })
        };
        let shares = (0..rows).into_par_iter().step_by(share).map(of_share);
        let shares = shares.collect::<Result<Vec<_>>>()?;

        let (mut all, mut offsets) = (Self::new(), vec![0]);
        let mut tokens = column::with_room(shares.iter().map(|own| own.tokens.len()).sum())?;
        column::reserve(&mut offsets, rows + 1)?;
        for own in shares {
            let mut numbers = column::filled(0, own.vocabulary.len())?;
            for (number, token) in numbers.iter_mut().zip(own.vocabulary.tokens()) {
                *number = all.add(token)?;
            }
            offsets.extend(own.ends.iter().map(|end| tokens.len() as u64 + end));
            let own = own.tokens.par_iter().with_min_len(1 << 14);
            tokens.par_extend(own.map(|&token| numbers[token as usize]));
        }
        Ok((all, tokens, offsets))
    }

    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        writer.collect(self.starts[1..].iter().map(|&end| end as u64))?;
        writer.array(&self.bytes);
        Ok(())
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let ((text, starts), mut all) = (reader.texts()?, Self::new());
        for (number, ends) in starts.windows(2).enumerate() {
            if all.add(&text.as_bytes()[ends[0]..ends[1]])? as usize != number {
                return Err(damaged("its vocabulary holds a token twice"));
            }
        }
        Ok(all)
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The tokens, in the order of their numbers.
    pub fn tokens(&self) -> impl Iterator<Item = &[u8]> {
        self.starts.windows(2).map(|ends| &self.bytes[ends[0]..ends[1]])
    }

    pub fn get(&self, token: &[u8]) -> Option<u32> {
        self.slots[self.slot_of(token, self.hash(token))].successor.checked_sub(1)
    }

    #[inline]
    fn hash(&self, token: &[u8]) -> u32 {
        self.hasher.hash_one(token) as u32
    }

    /// Finds the slot that holds `token`, or else the free one where it belongs.
    #[inline]
    fn slot_of(&self, token: &[u8], hash: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let (slot, next) = (self.slots[at], self.slots[at].successor as usize);
            if next == 0
                || (slot.hash == hash
                    && self.bytes[self.starts[next - 1]..self.starts[next]] == *token)
            {
                return at;
            }
            at = (at + 1) & mask;
        }
    }

    /// Returns the number of `token`, which is the next one if the token is new.
    #[inline]
    fn add(&mut self, token: &[u8]) -> Result<u32> {
        let hash = self.hash(token);
        let at = self.slot_of(token, hash);
        if let Some(number) = self.slots[at].successor.checked_sub(1) {
            return Ok(number);
        }
        if self.len() >= u32::MAX as usize - 2 {
            let message = "there are too many different tokens for 32-bit numbers";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // The table grows first, so that it keeps a free slot even if an allocation fails.
        if 2 * (self.len() + 1) > self.slots.len() {
            self.double()?;
            return self.add(token);
        }
        column::grow(&mut self.bytes, token.len())?;
        column::grow(&mut self.starts, 1)?;
        self.bytes.extend_from_slice(token);
        self.starts.push(self.bytes.len());
        self.slots[at] = TokenSlot { hash, successor: self.len() as u32 };
        Ok(self.len() as u32 - 1)
    }

    #[cold]
    fn double(&mut self) -> Result<()> {
        let mut slots = column::filled(TokenSlot::default(), 2 * self.slots.len())?;
        let mask = slots.len() - 1;
        for &slot in self.slots.iter().filter(|slot| slot.successor > 0) {
            let mut at = slot.hash as usize & mask;
            while slots[at].successor > 0 {
                at = (at + 1) & mask;
            }
            slots[at] = slot;
        }
        self.slots = slots;
        Ok(())
    }
}
