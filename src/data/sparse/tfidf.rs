//! TF-IDF weights with scikit-learn's defaults: a token's count in a row, times ln((1 + n) ÷ (1 + df)) + 1,
//! where df of the n fitted rows have the token. A cosine makes scaling the rows needless.

use rayon::prelude::*;

use super::columns::ColumnNumbers;
use super::rows::{Entry, SparseRows};
use crate::base::column;
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer, damaged};
use crate::data::rows::PackedRows;
use crate::data::sets::Sets;

/// The weights that were fitted to some sets. A token's column is its number among theirs.
pub struct Weighting {
    /// This holds no set, but has their vocabulary and cuts texts as they were cut.
    pub pattern: Sets<'static>,
    tokens: ColumnNumbers<Vec<u32>>,
    /// This is 0 for a token that no fitted set has.
    weights: Vec<f64>,
}

impl Weighting {
    pub fn fit(sets: &Sets) -> Result<Self> {
        let tokens_of = |row: usize| sets.set(row as u32).iter().copied();
        let tokens = ColumnNumbers::of(sets.len(), tokens_of)?;
        let share = tokens.share_of(sets.len(), sets.tokens().len());
        let count = |first: usize| {
            // Each token has the number of its rows, and the last of those plus one.
            let mut tallies = column::filled([0u32; 2], tokens.len())?;
            for row in first..sets.len().min(first + share) {
                for number in tokens_of(row).filter_map(|token| tokens.number(token)) {
                    let ([rows, last], next) = (tallies[number], row as u32 + 1);
                    tallies[number] = [rows + u32::from(last != next), next];
                }
            }
            Ok(tallies)
        };
        let shares = (0..sets.len()).into_par_iter().step_by(share);
        let tallies: Vec<_> = shares.map(count).collect::<Result<_>>()?;
        let weight = |number: usize| match tallies.iter().map(|it| it[number][0]).sum::<u32>() {
            0 => 0.0,
            rows => libm::log((sets.len() as f64 + 1.0) / (f64::from(rows) + 1.0)) + 1.0,
        };
        let weights = column::generate(tokens.len(), weight)?;
        Ok(Self { pattern: sets.without_rows()?, tokens, weights })
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// The rows of `sets`, without the tokens that no fitted set has.
    pub fn weigh(&self, sets: &Sets) -> Result<SparseRows> {
        let (own_token, first) = (self.pattern.translator(sets)?, sets.offsets()[0] as usize);
        let tokens = sets.tokens();
        let entry = |at: usize| self.counted(own_token(tokens[at - first]), 1.0);
        SparseRows::new(sets.offsets(), entry, |it| self.weighted(it))
    }

    /// The same for `rows` that `other` has weighed.
    pub fn reweigh(&self, rows: &SparseRows, other: &Self) -> Result<SparseRows> {
        other.pattern.check_form(&self.pattern)?;
        let own_token = self.pattern.translator(&other.pattern)?;
        if rows.sizes.largest() > 0 && self.len() > 0 {
            self.pattern.check_same_kind(&other.pattern)?;
        }
        let entry = |at: usize| match rows.entry(at) {
            gap @ Entry { weight: 0.0, .. } => gap,
            Entry { column, weight } => {
                let count = (weight / other.weights[column as usize]).round();
                self.counted(own_token(other.tokens.0[column as usize]), count)
            }
        };
        SparseRows::new(rows.starts(), entry, |it| self.weighted(it))
    }

    #[inline]
    fn counted(&self, token: Option<u32>, count: f64) -> Entry {
        match token.and_then(|it| self.tokens.number(it)).filter(|&it| self.weights[it] > 0.0) {
            Some(number) => Entry { column: number as u32, weight: count },
            None => Entry { column: 0, weight: 0.0 },
        }
    }

    #[inline]
    fn weighted(&self, Entry { column, weight: count }: Entry) -> f64 {
        count * self.weights[column as usize]
    }

    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        writer.array(&self.tokens.0);
        writer.array(&self.weights);
        self.pattern.write(writer)
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (tokens, weights) = (reader.array::<u32>()?, reader.array::<f64>()?);
        let pattern = Sets::read(reader)?;
        let is_sound = tokens.len() == weights.len()
            && tokens.is_sorted_by(|a, b| a < b)
            && tokens.last().is_none_or(|&last| pattern.knows(last))
            && weights.iter().all(|it| (0.0..64.0).contains(it));
        let weighting = Self { pattern, tokens: ColumnNumbers(tokens), weights };
        is_sound.then_some(weighting).ok_or_else(|| damaged("its weights do not fit its tokens"))
    }
}
