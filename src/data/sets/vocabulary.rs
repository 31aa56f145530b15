//! Numbers for tokens that are strings. They follow the order of first occurrence, however many
//! threads there are.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stored::{Reader, Writer, damaged};

const LEAST_SHARE: usize = 1 << 10;

/// Gives a function each token of a row.
type Tokeniser<'t> = &'t (dyn Fn(usize, &mut dyn FnMut(&str)) + Sync);

#[derive(Default)]
pub struct Vocabulary(HashMap<Box<str>, u32>);

impl Vocabulary {
    /// With the numbers of all tokens, and where each row starts among them.
    pub fn number(rows: usize, tokenise: Tokeniser) -> Result<(Self, Vec<u32>, Vec<u64>)> {
        let share = rows.div_ceil(rayon::current_num_threads()).max(LEAST_SHARE);
        let of_share = |first: usize| {
            let (mut own, mut tokens, mut ends) = (Self::default(), Vec::new(), Vec::new());
            for row in first..rows.min(first + share) {
                tokenise(row, &mut |token| {
                    tokens.push(own.get(token).unwrap_or_else(|| own.add(token.into())))
                });
                ends.push(tokens.len() as u64);
            }
            let mut in_order: Vec<_> = own.0.into_iter().collect();
            in_order.sort_unstable_by_key(|&(_, number)| number);
            (in_order, tokens, ends)
        };
        let shares: Vec<_> = (0..rows).into_par_iter().step_by(share).map(of_share).collect();

        let (mut all, mut offsets, mut parts) = (Self::default(), vec![0], Vec::new());
        for (in_order, tokens, ends) in shares {
            let numbers: Vec<u32> = in_order
                .into_iter()
                .map(|(token, _)| all.get(&token).unwrap_or_else(|| all.add(token)))
                .collect();
            let start = offsets[offsets.len() - 1];
            offsets.extend(ends.into_iter().map(|end| start + end));
            parts.push((numbers, tokens));
        }
        if all.len() >= u32::MAX as usize - 1 {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                "there are too many different tokens for 32-bit numbers",
            ));
        }
        let mut tokens = column::with_room(offsets[rows] as usize)?;
        for (numbers, own) in parts {
            tokens.par_extend(
                own.par_iter().with_min_len(1 << 14).map(|&token| numbers[token as usize]),
            );
        }
        Ok((all, tokens, offsets))
    }

    pub fn write(&self, writer: &mut Writer) {
        let mut in_order = vec![""; self.len()];
        self.0.iter().for_each(|(token, &number)| in_order[number as usize] = token);
        writer.texts(in_order.into_iter());
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let ((text, starts), mut all) = (reader.texts()?, Self::default());
        for token in starts.windows(2).map(|ends| &text[ends[0]..ends[1]]) {
            if all.get(token).is_some() {
                return Err(damaged("its vocabulary holds a token twice"));
            }
            all.add(token.into());
        }
        Ok(all)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, token: &str) -> Option<u32> {
        self.0.get(token).copied()
    }

    fn add(&mut self, token: Box<str>) -> u32 {
        let number = self.0.len() as u32;
        self.0.insert(token, number);
        number
    }

    /// For each of these numbers, what `other` has for the same token.
    pub fn in_terms_of(&self, other: &Self) -> Vec<Option<u32>> {
        let mut numbers = vec![None; self.len()];
        self.0.iter().for_each(|(token, &number)| numbers[number as usize] = other.get(token));
        numbers
    }
}
