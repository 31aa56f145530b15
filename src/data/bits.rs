//! Packed bit strings, borrowed or shared.

use std::marker::PhantomData;

use super::packer::MOST_SIGNATURE_COLUMNS;
use super::records::Quad;
use super::rows::PackedRows;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{Source, checked_rows};
use crate::base::stored::{Reader, Writer, damaged};

/// The most bits of a row. f32 holds every count up to it.
pub const MOST_BITS: u32 = 1 << 24;

mod sealed {
    pub trait Sealed: Copy + Send + Sync + 'static {
        fn bytes_of(words: &[Self]) -> &[u8];
    }
}

/// An integer type that [`Bits`] can be packed in: any of 8 to 64 bits.
pub trait Word: sealed::Sealed {}

macro_rules! words {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {
            fn bytes_of(words: &[Self]) -> &[u8] {
                bytemuck::cast_slice(words)
            }
        }

        impl Word for $type {}
    )*};
}

words!(u8 u16 u32 u64 i8 i16 i32 i64);

struct AsBytes<O, T>(O, PhantomData<T>);

impl<O: AsRef<[T]>, T: Word> AsRef<[u8]> for AsBytes<O, T> {
    fn as_ref(&self) -> &[u8] {
        T::bytes_of(self.0.as_ref())
    }
}

/// Bit strings of one width, packed in integers, row after row. Pad a row's last word with zeros. A
/// string's id is its row number. Cheap to clone.
///
/// ```
/// let hashes = simjoin::Bits::new(&[0xfeed_u64, 0xbeef], 1)?;
/// assert_eq!((hashes.len(), hashes.width()), (2, 64));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Bits<'a> {
    bytes: Source<'a, u8>,
    len: u32,
    row_bytes: usize,
    word_bytes: usize,
}

impl<'a> Bits<'a> {
    /// Borrows `words`. Such bits can be waited for and iterated, but not awaited. Both sides of a
    /// join need words of one size.
    ///
    /// # Errors
    /// If `words_per_row` is 0 or does not divide the length, if a row has more than 2²⁴ bits, or if
    /// there are 2³² rows or more.
    pub fn new<T: Word>(words: &'a [T], words_per_row: usize) -> Result<Self> {
        Self::validate(Source::Borrowed(T::bytes_of(words)), words_per_row, size_of::<T>())
    }

    /// The number of bit strings.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are no bit strings.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bits of each, padding included.
    pub fn width(&self) -> usize {
        8 * self.row_bytes
    }

    fn validate(bytes: Source<'a, u8>, words_per_row: usize, word_bytes: usize) -> Result<Self> {
        let (words, row_bytes) =
            (bytes.get().len() / word_bytes, words_per_row.saturating_mul(word_bytes));
        let message = if !(1..=MOST_BITS as usize / 8).contains(&row_bytes) {
            format!(
                "a bit string needs from 1 word to 2^24 bits, not {words_per_row} words of {} bits",
                8 * word_bytes
            )
        } else if !words.is_multiple_of(words_per_row) {
            format!("{words} words are not a whole number of rows of {words_per_row}")
        } else {
            return Ok(Self {
                len: checked_rows(words / words_per_row)?,
                bytes,
                row_bytes,
                word_bytes,
            });
        };
        Err(Error::new(ErrorKind::InvalidInput, message))
    }

    #[inline]
    pub(crate) fn row(&self, id: u32) -> &[u8] {
        &self.bytes.get()[id as usize * self.row_bytes..][..self.row_bytes]
    }

    /// The columns of a signature that holds a whole row, or else of the widest.
    pub(crate) fn signature_columns(&self) -> usize {
        self.width().div_ceil(64).next_power_of_two().min(MOST_SIGNATURE_COLUMNS)
    }

    /// Refuses another shape. Words of different sizes would pair their bits up in an order that depends on the machine.
    pub(crate) fn check_comparable(&self, right: &Bits) -> Result<()> {
        if (self.row_bytes, self.word_bytes) == (right.row_bytes, right.word_bytes) {
            return Ok(());
        }
        let shape =
            |bits: &Bits| format!("{} bits in words of {}", bits.width(), 8 * bits.word_bytes);
        let message =
            format!("the left bit strings have {}, and the right {}", shape(self), shape(right));
        Err(Error::new(ErrorKind::InvalidInput, message))
    }

    /// Copies the rows `ids`.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Bits<'static>> {
        let Self { row_bytes, word_bytes, .. } = *self;
        Bits::validate(self.bytes.rows(ids, row_bytes)?, row_bytes / word_bytes, word_bytes)
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Bits<'static>> {
        let (word_bytes, words_per_row) = (reader.small()?, reader.small()?);
        let bytes = reader.array::<u8>()?;
        if ![1, 2, 4, 8].contains(&word_bytes) || !bytes.len().is_multiple_of(word_bytes) {
            return Err(damaged("its words are of an unknown size"));
        }
        Bits::validate(Source::owning(bytes), words_per_row, word_bytes)
    }

    pub(crate) fn to_shared(&self) -> Result<Bits<'static>> {
        let Self { len, row_bytes, word_bytes, .. } = *self;
        Ok(Bits { bytes: self.bytes.to_shared()?, len, row_bytes, word_bytes })
    }
}

impl Bits<'static> {
    /// Keeps `owner`, such as a `Vec` or a mapped file, alive for as long as a join needs it. Joins
    /// on such bits can also be awaited, and an index of them makes no copy.
    ///
    /// ```
    /// let hashes = simjoin::Bits::shared(vec![0xf0f0_u64, 0x0f0f], 1)?;
    /// assert_eq!(hashes.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared<T: Word>(
        owner: impl AsRef<[T]> + Send + Sync + 'static,
        words_per_row: usize,
    ) -> Result<Self> {
        Self::validate(Source::owning(AsBytes(owner, PhantomData)), words_per_row, size_of::<T>())
    }
}

impl PackedRows for Bits<'_> {
    fn content(&self, id: u32) -> Option<&[u8]> {
        Some(self.row(id))
    }

    #[inline(always)]
    fn size(&self, id: u32) -> u32 {
        count_ones([self.row(id); 2], |word, _| word)
    }

    fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        writer.number(self.word_bytes as u64);
        writer.number((self.row_bytes / self.word_bytes) as u64);
        writer.array(self.bytes.get());
        Ok(())
    }
}

/// Counts the set bits in what `combine` makes of two rows of one width, word by word.
#[inline(always)]
pub fn count_ones([a, b]: [&[u8]; 2], combine: impl Fn(u64, u64) -> u64) -> u32 {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks(), b.as_chunks());
    let mut count = 0;
    for (&a, &b) in a_words.iter().zip(b_words) {
        count += combine(u64::from_ne_bytes(a), u64::from_ne_bytes(b)).count_ones();
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        count += combine(a.into(), b.into()).count_ones();
    }
    count
}

/// Copies a row into zeroed `quads`, and folds it into a zeroed `signature`. A fold by XOR makes
/// two rows differ in no more bits than they did.
#[inline(always)]
pub fn pack_row(row: &[u8], quads: &mut [Quad], signature: &mut [u64]) {
    let padded: &mut [u8] = bytemuck::cast_slice_mut(quads);
    padded[..row.len()].copy_from_slice(row);
    for words in padded.as_chunks().0.chunks(signature.len()) {
        signature.iter_mut().zip(words).for_each(|(to, &word)| *to ^= u64::from_ne_bytes(word));
    }
}

impl std::fmt::Debug for Bits<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Bits({} × {})", self.len, self.width())
    }
}
