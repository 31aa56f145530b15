//! Validated sparse vectors.

use std::sync::Arc;

use rayon::prelude::*;

use super::rows::{Entry, SparseRows};
use super::tfidf::Weighting;
use crate::base::error::{Error, Result};
use crate::base::source::checked_rows;
use crate::base::stored::{Reader, Writer};
use crate::base::{column, runtime};
use crate::data::rows::PackedRows;
use crate::data::sets::Sets;

/// Vectors of which only the entries that are not zero are stored. A vector's id is its row number.
/// They hold a copy of their input, and are cheap to clone.
///
/// ```
/// // The rows (1, 0, 2) and (0, 0, 5).
/// let rows = simjoin::SparseVectors::from_csr(&[0, 2, 3], &[0, 2, 2], &[1.0, 2.0, 5.0], 3)?;
/// assert_eq!((rows.len(), rows.dimensions()), (2, 3));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseVectors {
    pub(super) rows: Arc<SparseRows>,
    dimensions: usize,
    weighting: Option<Arc<Weighting>>,
}

impl SparseVectors {
    /// From compressed sparse rows: row `i` has the `columns` and `weights` from `offsets[i]` up to
    /// `offsets[i + 1]`. Its columns may come in any order. The weights of a repeated one are added up.
    ///
    /// # Errors
    /// If the offsets fall or pass the entries, if `dimensions` is 2³² or more, or if a row has a column
    /// beyond that, a weight that is NaN, infinite or above 1e60 in magnitude, or only weights below 1e-60
    /// that are not 0. The error names the first such row.
    pub fn from_csr<T: Copy + Into<f64> + Sync>(
        offsets: &[u64],
        columns: &[u32],
        weights: &[T],
        dimensions: usize,
    ) -> Result<Self> {
        if columns.len() != weights.len() {
            let message =
                format!("there are {} weights for {} columns", weights.len(), columns.len());
            return Err(Error::invalid_input(message));
        }
        check_shape(offsets, columns, dimensions)?;
        let entry = |at: usize| Entry { column: columns[at], weight: weights[at].into() };
        let rows = Arc::new(SparseRows::new(offsets, entry, |it| it.weight)?);
        Ok(Self { rows, dimensions, weighting: None })
    }

    /// The TF-IDF weights of `sets`, with scikit-learn's defaults: a token weighs its count in the set,
    /// times ln((1 + n) ÷ (1 + df)) + 1, where df of the n sets have it.
    ///
    /// A join takes the weights of its right side. It weighs the queries anew by those, and drops
    /// their other tokens. An index keeps its vocabulary and weights.
    ///
    /// ```
    /// use simjoin::{Engine, Sets, SparseCosine, SparseVectors};
    ///
    /// let products = ["sony black camera", "canon black camera", "sony black phone"];
    /// let products = SparseVectors::tfidf(&Sets::words(&products)?)?;
    /// let offers = products.tokenize(&["new canon camera"])?;
    /// let best = Engine::new().join(&offers, &products, SparseCosine.most_similar(1));
    /// assert_eq!(best.neighbors().wait()?.row(0), [1]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the host runs out of memory.
    pub fn tfidf(sets: &Sets) -> Result<Self> {
        runtime::check_resources()?;
        let weighting = Arc::new(Weighting::fit(sets)?);
        Ok(Self::weighted(weighting.weigh(sets)?, weighting))
    }

    /// Cuts more `texts` into tokens and weighs them, as was done for these vectors.
    ///
    /// # Errors
    /// Unless these are the [`tfidf`](Self::tfidf) of [words](Sets::words) or [q-grams](Sets::qgrams).
    pub fn tokenize<S: AsRef<str> + Sync>(&self, texts: &[S]) -> Result<Self> {
        let weighting = self.weighting.clone().ok_or_else(|| {
            Error::invalid_input(
                "these vectors were given as numbers, so there is no way to weigh a text",
            )
        })?;
        Ok(Self::weighted(weighting.weigh(&weighting.pattern.tokenize(texts)?)?, weighting))
    }

    /// For [`tfidf`](Self::tfidf) vectors: sets without rows, whose [`tokenize`](Sets::tokenize) cuts texts
    /// as these were cut, and does not weigh them.
    pub fn tokenizer(&self) -> Option<&Sets<'static>> {
        self.weighting.as_ref().map(|it| &it.pattern)
    }

    /// The number of vectors.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no vectors.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn weighted(rows: SparseRows, weighting: Arc<Weighting>) -> Self {
        Self { rows: Arc::new(rows), dimensions: weighting.len(), weighting: Some(weighting) }
    }

    /// These queries, with the columns and any weights of `right`.
    pub(crate) fn like(&self, right: &Self) -> Result<Self> {
        match (&self.weighting, &right.weighting) {
            (Some(own), Some(theirs)) if Arc::ptr_eq(own, theirs) => Ok(self.clone()),
            (Some(own), Some(theirs)) => {
                Ok(Self::weighted(theirs.reweigh(&self.rows, own)?, theirs.clone()))
            }
            (None, None) if self.dimensions == right.dimensions => Ok(self.clone()),
            (None, None) => Err(Error::invalid_input(format!(
                "the left vectors have {} dimensions, and the right {}",
                self.dimensions, right.dimensions
            ))),
            _ => Err(Error::invalid_input(
                "one side has TF-IDF weights of tokens, and the other numbered columns",
            )),
        }
    }

    /// The least and the greatest column that any vector has.
    pub(crate) fn column_range(&self) -> Option<[u32; 2]> {
        let rows = (0..self.len() as u32)
            .into_par_iter()
            .with_min_len(1 << 10)
            .map(|id| self.rows.get(id));
        let ranges = rows.filter_map(|row| Some([row.first()?.column, row.last()?.column]));
        ranges.reduce_with(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    /// Copies the vectors `ids`.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Self> {
        let rows = || ids.iter().map(|&id| self.rows.get(id));
        let (offsets, entries) = (offsets_of(rows())?, column::collect(rows().flatten().copied())?);
        let rows = Arc::new(SparseRows::new(&offsets, |at| entries[at], |it| it.weight)?);
        Ok(Self { rows, ..self.clone() })
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        let (dimensions, offsets) = (reader.small()?, reader.array()?);
        let (columns, weights) = (reader.array()?, reader.array::<f64>()?);
        let plain = Self::from_csr(&offsets, &columns, &weights, dimensions)?;
        let weighting = (reader.number()? != 0).then(|| Weighting::read(reader)).transpose()?;
        if weighting.as_ref().is_some_and(|it| it.len() != dimensions) {
            return Err(Error::invalid_input("its weights do not fit its columns"));
        }
        Ok(Self { weighting: weighting.map(Arc::new), ..plain })
    }
}

fn offsets_of<'r>(rows: impl Iterator<Item = &'r [Entry]>) -> Result<Vec<u64>> {
    let ends = rows.scan(0, |end, row| {
        *end += row.len() as u64;
        Some(*end)
    });
    column::collect([0].into_iter().chain(ends))
}

fn check_shape(offsets: &[u64], columns: &[u32], dimensions: usize) -> Result<()> {
    runtime::check_resources()?;
    let len = columns.len() as u64;
    if offsets.first().is_none_or(|&first| first > len) {
        let message =
            "the offsets need one more entry than there are rows, each within the entries";
        return Err(Error::invalid_input(message));
    }
    if u32::try_from(dimensions).is_err() {
        let message = format!("sparse vectors need fewer than 2^32 dimensions, not {dimensions}");
        return Err(Error::invalid_input(message));
    }
    checked_rows(offsets.len() - 1)?;
    let problem_of = |(row, ends): (usize, &[u64])| {
        let problem = if ends[0] > ends[1] || ends[1] > len {
            format!("the entries from {} to {} of {len}", ends[0], ends[1])
        } else {
            let last = columns[ends[0] as usize..ends[1] as usize].iter().max();
            let column = last.filter(|&&column| column as usize >= dimensions)?;
            format!("the column {column}, and there are only {dimensions}")
        };
        Some(Error::in_row(row, problem))
    };
    offsets
        .par_windows(2)
        .enumerate()
        .with_min_len(1 << 10)
        .find_map_first(problem_of)
        .map_or(Ok(()), Err)
}

impl PackedRows for SparseVectors {
    fn content(&self, id: u32) -> Option<&[u8]> {
        Some(bytemuck::cast_slice(self.rows.get(id)))
    }

    fn size(&self, id: u32) -> u32 {
        self.rows.sizes.of(id)
    }

    fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        let rows = || (0..self.len() as u32).map(|id| self.rows.get(id));
        let entries = column::collect(rows().flatten())?;
        writer.number(self.dimensions as u64);
        writer.collect(offsets_of(rows())?.into_iter())?;
        writer.collect(entries.iter().map(|it| it.column))?;
        writer.collect(entries.iter().map(|it| it.weight))?;
        writer.number(self.weighting.is_some().into());
        self.weighting.iter().try_for_each(|weighting| weighting.write(writer))
    }
}

impl std::fmt::Debug for SparseVectors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SparseVectors({} × {})", self.len(), self.dimensions)
    }
}
