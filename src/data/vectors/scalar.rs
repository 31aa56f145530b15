//! The number types that vectors are made from, and how each is checked and stored.

use std::sync::Arc;

use rayon::prelude::*;

use super::device_source::DeviceSource;
use super::half::Half;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::source::Source;

/// Up to this magnitude no square or sum of the definition overflows.
const MOST_MAGNITUDE: f64 = 1e60;

/// A coordinate type: `f32`, `f64`, or an integer of 8 to 64 bits.
///
/// Floats and 8-bit integers are used where they lie. Wider integers are converted, exactly, to a
/// copy. For half precision, see [`Vectors::from_f16_bits`](crate::Vectors::from_f16_bits).
pub trait Scalar: Sealed {}

pub trait Sealed: Copy + Send + Sync + 'static {
    fn store(source: Source<'_, Self>, dimensions: usize) -> Result<Storage<'_>>;
}

/// Names the first value that `is_bad`.
fn check<T: Copy + Sync>(
    values: &[T],
    dimensions: usize,
    is_bad: impl Fn(T) -> bool + Sync,
    describe: impl Fn(T) -> String,
) -> Result<()> {
    match first_where(values, is_bad) {
        Some(at) => Err(Error::in_row(at / dimensions, describe(values[at]))),
        None => Ok(()),
    }
}

fn first_where<T: Copy + Sync>(values: &[T], test: impl Fn(T) -> bool + Sync) -> Option<usize> {
    const SHARE: usize = 1 << 16;
    // Folding, unlike searching, is vectorised.
    let has_one = |share: &[T]| share.iter().fold(false, |any, &value| any | test(value));
    let start = if values.len() <= SHARE {
        0
    } else {
        SHARE * values.par_chunks(SHARE).position_first(has_one)?
    };
    values[start..].iter().position(|&value| test(value)).map(|at| start + at)
}

fn not_finite(value: f64) -> String {
    format!("{value}, and coordinates must be finite")
}

impl Scalar for f32 {}

impl Sealed for f32 {
    fn store(source: Source<'_, Self>, dimensions: usize) -> Result<Storage<'_>> {
        check(
            source.get(),
            dimensions,
            |value| !value.is_finite(),
            |value| not_finite(value.into()),
        )?;
        Ok(Storage::F32(source))
    }
}

impl Scalar for f64 {}

impl Sealed for f64 {
    fn store(source: Source<'_, Self>, dimensions: usize) -> Result<Storage<'_>> {
        let is_bad = |value: f64| !(-MOST_MAGNITUDE..=MOST_MAGNITUDE).contains(&value);
        let describe = |value: f64| match value.is_finite() {
            true => {
                format!("{value:e}, and a coordinate must be at most 1e60 in magnitude")
            }
            false => not_finite(value),
        };
        check(source.get(), dimensions, is_bad, describe)?;
        Ok(Storage::F64(source))
    }
}

pub fn store_halves(source: Source<'_, u16>, dimensions: usize) -> Result<Storage<'_>> {
    let describe = |_| "NaN or infinity, and coordinates must be finite".to_owned();
    check(source.get(), dimensions, |bits| !Half(bits).is_finite(), describe)?;
    Ok(Storage::F16(source))
}

impl Scalar for i8 {}

impl Sealed for i8 {
    fn store(source: Source<'_, Self>, _: usize) -> Result<Storage<'_>> {
        Ok(Storage::I8(source))
    }
}

impl Scalar for u8 {}

impl Sealed for u8 {
    fn store(source: Source<'_, Self>, _: usize) -> Result<Storage<'_>> {
        Ok(Storage::U8(source))
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Scalar for $integer {}

        impl Sealed for $integer {
            fn store(source: Source<'_, Self>, dimensions: usize) -> Result<Storage<'_>> {
                let values = source.get();
                let beyond = |bits: u32| move |value: Self| i128::from(value).abs() > 1 << bits;
                if first_where(values, beyond(f32::MANTISSA_DIGITS)).is_none() {
                    let copy = column::generate(values.len(), |at| values[at] as f32)?;
                    return Ok(Storage::F32(Source::owning(copy)));
                }
                let describe = |value| format!("{value}, and f64 cannot hold integers beyond 2^53");
                check(values, dimensions, beyond(f64::MANTISSA_DIGITS), describe)?;
                Ok(Storage::F64(Source::owning(column::generate(values.len(), |at| values[at] as f64)?)))
            }
        }
    )*};
}

integers!(i16 u16 i32 u32 i64 u64);

#[derive(Clone)]
pub enum Storage<'a> {
    F32(Source<'a, f32>),
    F64(Source<'a, f64>),
    /// The bits of each value.
    F16(Source<'a, u16>),
    I8(Source<'a, i8>),
    U8(Source<'a, u8>),
    /// Read, and checked, by each join when it runs.
    Device(Arc<DeviceSource>),
}
