//! Validated vectors, borrowed or shared.

use std::sync::Arc;

use super::device_source::DeviceSource;
use super::scalar::{self, Scalar, Storage};
use super::table::Table;
use super::transform::{Transform, Transformed};
use super::values::{Values, check_dimensions};
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::base::source::{Source, checked_rows};
use crate::gpu::memory::Scratch;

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
    /// Set by a join, for its own use.
    transformed: Option<Arc<Transformed>>,
}

impl<'a> Vectors<'a> {
    /// Borrows `coordinates`. Such vectors can be waited for and iterated, but not awaited.
    ///
    /// # Errors
    /// If `dimensions` is 0, above 10⁸ or does not divide the length, if there are 2³² rows or more, or if a
    /// value is NaN, infinite, an integer beyond 2⁵³, or above 1e60 in magnitude. The error names
    /// the first such row.
    pub fn new<T: Scalar>(coordinates: &'a [T], dimensions: usize) -> Result<Self> {
        Self::validate(Source::Borrowed(coordinates), dimensions, T::store)
    }

    /// As [`new`](Self::new), for the bits of IEEE half-precision values.
    ///
    /// ```
    /// let one_and_two = simjoin::Vectors::from_f16_bits(&[0x3c00, 0x4000], 1)?;
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_f16_bits(bits: &'a [u16], dimensions: usize) -> Result<Self> {
        Self::validate(Source::Borrowed(bits), dimensions, scalar::store_halves)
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

    fn validate<T: Scalar>(
        source: Source<'a, T>,
        dimensions: usize,
        store: fn(Source<'a, T>, usize) -> Result<Storage<'a>>,
    ) -> Result<Self> {
        let values = source.get().len();
        check_dimensions(dimensions)?;
        if !values.is_multiple_of(dimensions) {
            return Err(Error::invalid_input(format!(
                "{values} values are not a whole number of rows of {dimensions}"
            )));
        }
        // Planning takes memory for each axis, which no data would then vouch for.
        if values == 0 && dimensions > 1 << 20 {
            return Err(Error::invalid_input(format!(
                "an empty input cannot have {dimensions} dimensions"
            )));
        }
        let len = checked_rows(values / dimensions)?;
        runtime::check_resources()?;
        Ok(Self { storage: store(source, dimensions)?, dimensions, len, transformed: None })
    }

    pub(crate) fn device_source(&self) -> Option<&Arc<DeviceSource>> {
        if let Storage::Device(source) = &self.storage { Some(source) } else { None }
    }

    /// These vectors; or, if they are on a device, a checked copy of them as they are now.
    pub(crate) fn on_host(&self, control: &Control) -> Result<Self> {
        self.device_source().map_or_else(|| Ok(self.clone()), |source| download(source, control))
    }

    pub(crate) fn to_shared(&self) -> Result<Vectors<'static>> {
        let storage = match &self.storage {
            Storage::Device(source) => {
                return download(source, &Control::default());
            }
            Storage::F32(source) => Storage::F32(source.to_shared()?),
            Storage::F64(source) => Storage::F64(source.to_shared()?),
            Storage::F16(source) => Storage::F16(source.to_shared()?),
            Storage::I8(source) => Storage::I8(source.to_shared()?),
            Storage::U8(source) => Storage::U8(source.to_shared()?),
        };
        Ok(Vectors { storage, dimensions: self.dimensions, len: self.len, transformed: None })
    }

    /// These host vectors, whose table is what filters see through `transform`.
    pub(crate) fn transformed_by(self, transform: &Transform) -> Result<Self> {
        let transformed = match &self.transformed {
            _ if *transform == Transform::Plain => None,
            Some(transformed) if transformed.transform == *transform => Some(transformed.clone()),
            _ => Some(Arc::new(Transformed::new(transform, self.plain_table())?)),
        };
        Ok(Self { transformed, ..self })
    }

    pub(crate) fn is_transformed_by(&self, transform: &Transform) -> bool {
        *transform == *self.transformed.as_ref().map_or(&Transform::Plain, |it| &it.transform)
    }

    /// A copy of some rows of these host vectors.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Vectors<'static>> {
        let width = self.dimensions;
        let storage = match &self.storage {
            Storage::Device(_) => unreachable!("these vectors were brought to the host"),
            Storage::F32(source) => Storage::F32(source.rows(ids, width)?),
            Storage::F64(source) => Storage::F64(source.rows(ids, width)?),
            Storage::F16(source) => Storage::F16(source.rows(ids, width)?),
            Storage::I8(source) => Storage::I8(source.rows(ids, width)?),
            Storage::U8(source) => Storage::U8(source.rows(ids, width)?),
        };
        Ok(Vectors { storage, dimensions: width, len: ids.len() as u32, transformed: None })
    }

    pub(crate) fn table(&self) -> Table<'_> {
        let plain = self.plain_table();
        self.transformed.as_ref().map_or(plain, |transformed| transformed.table(plain))
    }

    /// Only for vectors that are [`on_host`](Self::on_host).
    pub(crate) fn plain_table(&self) -> Table<'_> {
        let values = match &self.storage {
            Storage::Device(_) => unreachable!("these vectors were brought to the host"),
            Storage::F32(source) => Values::F32(source.get()),
            Storage::F64(source) => Values::F64(source.get()),
            Storage::F16(source) => Values::F16(bytemuck::cast_slice(source.get())),
            Storage::I8(source) => Values::I8(source.get()),
            Storage::U8(source) => Values::U8(source.get()),
        };
        Table::plain(values, self.dimensions, self.len)
    }
}

fn download(source: &DeviceSource, control: &Control) -> Result<Vectors<'static>> {
    let values =
        Scratch::lend(&source.gpu, control, |scratch| source.download(None, scratch, control))?;
    Vectors::shared(values, source.dimensions())
}

impl Vectors<'static> {
    pub(crate) fn on_device(source: DeviceSource) -> Self {
        Self {
            dimensions: source.dimensions(),
            len: source.rows.len,
            storage: Storage::Device(Arc::new(source)),
            transformed: None,
        }
    }

    /// Keeps `owner`, such as a `Vec` or a mapped file, alive for as long as a join needs it. Joins
    /// on such vectors can also be awaited, and an index of them makes no copy.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared<T: Scalar>(
        owner: impl AsRef<[T]> + Send + Sync + 'static,
        dimensions: usize,
    ) -> Result<Self> {
        Self::validate(Source::owning(owner), dimensions, T::store)
    }

    /// As [`shared`](Self::shared), for the bits of IEEE half-precision values.
    ///
    /// ```
    /// let ones = simjoin::Vectors::shared_f16_bits(vec![0x3c00; 6], 3)?;
    /// assert_eq!(ones.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared_f16_bits(
        owner: impl AsRef<[u16]> + Send + Sync + 'static,
        dimensions: usize,
    ) -> Result<Self> {
        Self::validate(Source::owning(owner), dimensions, scalar::store_halves)
    }
}

impl std::fmt::Debug for Vectors<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Vectors({} × {})", self.len, self.dimensions)
    }
}
