//! Numbers the inverted lists of a block, in memory that follows its postings and not the vocabulary.
//!
//! If the postings are enough to repay it, every rank in their range has a list. Otherwise only the
//! tokens that occur have one, and a directory over their leading bits finds them.

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;

const SHARE: usize = 1 << 15;

pub struct ListNumbers<'t> {
    first_rank: u32,
    ranks: u32,
    /// These ascend. There are none if every rank has a list.
    tokens: &'t [u32],
    /// Where the tokens of each run of 2^`shift` ranks start.
    directory: &'t [u32],
    shift: u32,
}

impl<'t> ListNumbers<'t> {
    pub const TABLES: usize = 3;

    /// The host tables for `postings`, whose tokens have at least the `first_rank`.
    pub fn tables(first_rank: u32, postings: &[[u32; 3]]) -> Result<Vec<Vec<u32>>> {
        // Prefixes hold the rarest tokens, so the range that they use may be far shorter.
        let after = postings.par_iter().with_min_len(SHARE).map(|&[token, ..]| token + 1).max();
        let len = after.map_or(0, |after| after - first_rank);
        if len as usize <= 2 * postings.len() {
            return Ok(vec![vec![first_rank, len, 0], Vec::new(), Vec::new()]);
        }
        let mut tokens = column::generate(postings.len(), |at| postings[at][0] - first_rank)?;
        tokens.par_sort_unstable();
        tokens.dedup();
        tokens.shrink_to_fit();
        let shift = (len / tokens.len() as u32).ilog2() + 1;
        let mut directory = column::zeroed((len >> shift) as usize + 2)?;
        tokens.iter().for_each(|&token| directory[(token >> shift) as usize + 1] += 1);
        (1..directory.len()).for_each(|at| directory[at] += directory[at - 1]);
        Ok(vec![vec![first_rank, len, shift], tokens, directory])
    }

    pub fn new(tables: &'t [Vec<u32>]) -> Self {
        let [first_rank, ranks, shift] = [0, 1, 2].map(|at| tables[0][at]);
        Self { first_rank, ranks, tokens: &tables[1], directory: &tables[2], shift }
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        if self.tokens.is_empty() { self.ranks as usize } else { self.tokens.len() }
    }

    /// The number of a token's list, if it has one.
    #[inline(always)]
    pub fn of(&self, token: u32) -> Option<usize> {
        let token = Some(token.wrapping_sub(self.first_rank)).filter(|&it| it < self.ranks)?;
        if self.tokens.is_empty() {
            return Some(token as usize);
        }
        let run = (token >> self.shift) as usize;
        let [start, end] = [run, run + 1].map(|run| self.directory[run] as usize);
        self.tokens[start..end].binary_search(&token).ok().map(|at| start + at)
    }
}
