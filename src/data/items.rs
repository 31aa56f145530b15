//! Items whose kind is known only at run time.

use std::fmt;

use super::bits::Bits;
use super::rows::PackedRows;
use super::sets::Sets;
use super::sparse::SparseVectors;
use super::strings::Strings;
use super::vectors::items::Vectors;
use crate::base::error::{Error, Result};

/// A kind of items. Each measure compares one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ItemKind {
    /// [`Vectors`].
    Vectors,
    /// [`Strings`].
    Strings,
    /// [`Bits`].
    Bits,
    /// [`Sets`].
    Sets,
    /// [`SparseVectors`].
    SparseVectors,
}

/// The items of an [`AnyMeasure`](crate::AnyMeasure). Each kind converts with `into`. Cheap to clone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyItems<'a> {
    /// Points.
    Vectors(Vectors<'a>),
    /// Strings of characters.
    Strings(Strings<'a>),
    /// Packed bit strings.
    Bits(Bits<'a>),
    /// Sets of tokens.
    Sets(Sets<'a>),
    /// Rows of weights in few of many columns.
    SparseVectors(SparseVectors),
}

impl<'a> AnyItems<'a> {
    /// Their kind.
    pub fn kind(&self) -> ItemKind {
        match self {
            Self::Vectors(_) => ItemKind::Vectors,
            Self::Strings(_) => ItemKind::Strings,
            Self::Bits(_) => ItemKind::Bits,
            Self::Sets(_) => ItemKind::Sets,
            Self::SparseVectors(_) => ItemKind::SparseVectors,
        }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        match self {
            Self::Vectors(vectors) => vectors.len(),
            Self::Strings(strings) => strings.len(),
            Self::Bits(bits) => bits.len(),
            Self::Sets(sets) => sets.len(),
            Self::SparseVectors(vectors) => vectors.len(),
        }
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn get<T: Typed<'a>>(&self) -> Result<&T> {
        T::narrow(self).ok_or_else(|| self.unexpected())
    }

    pub(crate) fn packed_rows(&self) -> Result<&dyn PackedRows> {
        match self {
            Self::Vectors(_) => Err(self.unexpected()),
            Self::Strings(strings) => Ok(strings),
            Self::Bits(bits) => Ok(bits),
            Self::Sets(sets) => Ok(sets),
            Self::SparseVectors(vectors) => Ok(vectors),
        }
    }

    /// These queries as the `right` side of a join needs them: in its form of text, or with its weights.
    pub(crate) fn like(&self, right: &Self) -> Result<Self> {
        match self {
            Self::Strings(strings) => {
                strings.in_form(right.get::<Strings>()?.form()).map(Self::Strings)
            }
            Self::SparseVectors(vectors) => vectors.like(right.get()?).map(Self::SparseVectors),
            Self::Sets(sets) => sets.check_form(right.get()?).map(|()| self.clone()),
            Self::Vectors(_) | Self::Bits(_) => Ok(self.clone()),
        }
    }

    /// Copies the items `ids`.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<AnyItems<'static>> {
        match self {
            Self::Vectors(vectors) => vectors.only(ids).map(AnyItems::Vectors),
            Self::Strings(strings) => strings.only(ids).map(AnyItems::Strings),
            Self::Bits(bits) => bits.only(ids).map(AnyItems::Bits),
            Self::Sets(sets) => sets.only(ids).map(AnyItems::Sets),
            Self::SparseVectors(vectors) => vectors.only(ids).map(AnyItems::SparseVectors),
        }
    }

    /// Copies the items if they are borrowed.
    pub(crate) fn to_shared(&self) -> Result<AnyItems<'static>> {
        match self {
            Self::Vectors(vectors) => vectors.to_shared().map(AnyItems::Vectors),
            Self::Strings(strings) => strings.to_shared().map(AnyItems::Strings),
            Self::Bits(bits) => bits.to_shared().map(AnyItems::Bits),
            Self::Sets(sets) => sets.to_shared().map(AnyItems::Sets),
            Self::SparseVectors(vectors) => Ok(vectors.clone().into()),
        }
    }

    fn unexpected(&self) -> Error {
        Error::invalid_input(format!("the measure does not compare {}", self.kind()))
    }
}

impl fmt::Display for ItemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vectors => "vectors",
            Self::Strings => "strings",
            Self::Bits => "bits",
            Self::Sets => "sets",
            Self::SparseVectors => "sparse vectors",
        })
    }
}

/// A type that the items of a measure can have.
pub trait Typed<'a>: Into<AnyItems<'a>> + Clone {
    fn narrow<'i>(items: &'i AnyItems<'a>) -> Option<&'i Self>;
}

impl<'a> Typed<'a> for AnyItems<'a> {
    fn narrow(items: &Self) -> Option<&Self> {
        Some(items)
    }
}

macro_rules! conversions {
    ($a:lifetime: $($kind:ident($type:ty))*) => {$(
        impl<$a> From<$type> for AnyItems<$a> {
            fn from(items: $type) -> Self {
                Self::$kind(items)
            }
        }

        impl<$a> Typed<$a> for $type {
            fn narrow<'i>(items: &'i AnyItems<$a>) -> Option<&'i Self> {
                if let AnyItems::$kind(items) = items { Some(items) } else { None }
            }
        }
    )*};
}

conversions!('a: Vectors(Vectors<'a>) Strings(Strings<'a>) Bits(Bits<'a>) Sets(Sets<'a>) SparseVectors(SparseVectors));
