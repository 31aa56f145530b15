//! Validated vectors, borrowed or shared.

use std::sync::Arc;

use super::Scalar;
use super::table::{Table, Values};
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone)]
pub enum Source<'a, T> {
    Borrowed(&'a [T]),
    Shared(Arc<dyn AsRef<[T]> + Send + Sync>),
}

impl<T: Scalar> Source<'_, T> {
    pub fn owning(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self::Shared(Arc::new(owner))
    }

    pub fn get(&self) -> &[T] {
        match self {
            Self::Borrowed(values) => values,
            Self::Shared(owner) => (**owner).as_ref(),
        }
    }

    fn to_shared(&self) -> Result<Source<'static, T>>
    where
        T: bytemuck::Zeroable,
    {
        Ok(match self {
            Self::Borrowed(values) => {
                Source::owning(column::generate(values.len(), |at| values[at])?)
            }
            Self::Shared(owner) => Source::Shared(owner.clone()),
        })
    }
}

#[derive(Clone)]
pub enum Storage<'a> {
    F32(Source<'a, f32>),
    F64(Source<'a, f64>),
}

/// Points of one dimension, row after row. A point's id is its row number. Cheap to clone.
///
/// ```
/// let plane = simjoin::Vectors::new(&[0.0, 0.0, 3.0, 4.0], 2)?;
/// assert_eq!(plane.len(), 2);
///
/// let error = simjoin::Vectors::new(&[0.0, 0.0, 3.0, f64::NAN], 2).unwrap_err();
/// assert_eq!(error.row(), Some(1));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Vectors<'a> {
    storage: Storage<'a>,
    dimensions: usize,
    len: u32,
}

impl<'a> Vectors<'a> {
    /// Borrows `coordinates`. Such vectors can be waited for and iterated, but not awaited.
    ///
    /// # Errors
    /// If `dimensions` is 0 or does not divide the length, if there are 2³² rows or more, or if a
    /// value is NaN, infinite, an integer beyond 2⁵³, or non-zero and outside 1e-60 to 1e60 in
    /// magnitude. The error names the first such row.
    pub fn new<T: Scalar>(coordinates: &'a [T], dimensions: usize) -> Result<Self> {
        Self::validate(Source::Borrowed(coordinates), dimensions)
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coordinates of each point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn validate<T: Scalar>(source: Source<'a, T>, dimensions: usize) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);
        let values = source.get().len();
        if dimensions == 0 {
            return Err(invalid("vectors need at least one dimension".into()));
        }
        if !values.is_multiple_of(dimensions) {
            return Err(invalid(format!(
                "{values} values are not a whole number of rows of {dimensions}"
            )));
        }
        let rows = values / dimensions;
        let len = u32::try_from(rows)
            .map_err(|_| invalid(format!("{rows} rows are too many for 32-bit ids")))?;
        Ok(Self { storage: T::store(source, dimensions)?, dimensions, len })
    }

    pub(super) fn to_shared(&self) -> Result<Vectors<'static>> {
        let storage = match &self.storage {
            Storage::F32(source) => Storage::F32(source.to_shared()?),
            Storage::F64(source) => Storage::F64(source.to_shared()?),
        };
        Ok(Vectors { storage, dimensions: self.dimensions, len: self.len })
    }

    pub(super) fn table(&self) -> Table<'_> {
        let values = match &self.storage {
            Storage::F32(source) => Values::F32(source.get()),
            Storage::F64(source) => Values::F64(source.get()),
        };
        Table { values, dimensions: self.dimensions, len: self.len }
    }
}

impl Vectors<'static> {
    /// Keeps `owner`, such as a `Vec` or a mapped file, alive for as long as a join needs it. Joins
    /// on such vectors can also be awaited, and an index of them makes no copy.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared<T: Scalar>(
        owner: impl AsRef<[T]> + Send + Sync + 'static,
        dimensions: usize,
    ) -> Result<Self> {
        Self::validate(Source::owning(owner), dimensions)
    }
}

impl std::fmt::Debug for Vectors<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Vectors({} × {})", self.len, self.dimensions)
    }
}
