//! Guesses at where each row's k-th will lie, from a sample of the items.
//!
//! A sample of a sixteenth holds few of a query's k best, so one of the sample's first entries nearly
//! always lies beyond them. That bound lets several times fewer matches through than the sample's
//! k-th. Items are drawn by hash, so how often it fails does not depend on the data.

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::ranking::Ranked;
use crate::candidates::search::RowsSoFar;

/// It comes after every entry.
const NO_GUESS: Ranked = (f64::INFINITY, u32::MAX);

/// The number of a sample's entries before the one that is the guess, if that is not the k-th. The
/// guess fails if the sample has more than so many of the first k − 1, whose chance is at most `risk`.
pub fn entries_before(k: usize, sampled_share: f64, risk: f64) -> Option<usize> {
    let (trials, odds) = (k.checked_sub(1)?, sampled_share / (1.0 - sampled_share));
    // The binomial terms are kept as logarithms, since the first ones underflow at a large k.
    let (mut term, mut sum) = (trials as f64 * (1.0 - sampled_share).ln(), 0.0);
    (0..trials).find(|&count| {
        sum += term.exp();
        term += (odds * (trials - count) as f64 / (count + 1) as f64).ln();
        sum >= 1.0 - risk
    })
}

pub struct Guesses {
    first_row: u32,
    entries: Vec<Ranked>,
}

impl Guesses {
    /// `before` tells how many entries of a row come before its guess.
    pub fn new(best: &dyn RowsSoFar, before: impl Fn(u32) -> usize + Sync) -> Result<Self> {
        let first_row = best.rows().start;
        let guess = |row: usize| {
            let id = first_row + row as u32;
            best.entry(id, before(id)).unwrap_or(NO_GUESS)
        };
        Ok(Self { first_row, entries: column::generate(best.rows().len(), guess)? })
    }

    /// A row's guess, unless its `kth` is as tight. In the end, that row has to be redone.
    pub fn tighter_than(&self, kth: Option<Ranked>, id: u32) -> Option<Ranked> {
        Some(self.entries[(id - self.first_row) as usize])
            .filter(|&guess| guess < kth.unwrap_or(NO_GUESS))
    }
}

#[cfg(test)]
mod tests {
    use super::entries_before;

    #[test]
    fn a_guess_follows_the_binomial_tail() {
        let before = [0, 1, 2, 3, 10, 100, 160_001].map(|k| entries_before(k, 1.0 / 16.0, 0.02));
        assert_eq!(before[..6], [None, None, None, Some(1), Some(2), Some(12)]);
        assert!((10_190..10_210).contains(&before[6].unwrap()));
    }
}
