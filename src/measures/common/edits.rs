//! The measures on strings of characters and of bits.

use super::{Family, Measure, Predicate};
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::driver::{Bound, Query};
use crate::strings::{Bits, StringIndex, StringItems, StringQuery, Strings, Threshold};

/// The edit distance between [`Strings`]: the fewest insertions, deletions and substitutions of
/// characters that turn one into the other. Their similarity is 1 − distance ÷ longer length, and 1
/// for two empty strings.
///
/// ```
/// use simjoin::{Engine, Levenshtein, Strings};
///
/// let (engine, names) = (Engine::new(), Strings::new(&["Meyer", "Maier", "Meier", "Müller"])?);
/// let pairs = engine.self_join(&names, Levenshtein.within(1)).pairs().wait()?;
/// assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 2), (1, 2)]);
///
/// let typed = Strings::new(&["Muller"])?;
/// let best = engine.join(&typed, &names, Levenshtein.at_least(0.8).nearest(1));
/// let best = best.distances().pairs().wait()?;
/// assert_eq!((best.right(), best.distances()), (&[3][..], Some(&[5.0 / 6.0][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levenshtein;

impl Levenshtein {
    /// Pairs whose distance is at most `edits`.
    pub fn within(self, edits: u32) -> Predicate<Self> {
        Predicate { threshold: Threshold::Within(edits), k: None }
    }

    /// Each query's `k` [nearest](Predicate::nearest) by distance, however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(u32::MAX).nearest(k)
    }

    /// Pairs whose similarity is at least `similarity`, which lies above 0 and up to 1. It stands
    /// for the nearest ratio with a denominator up to 10⁹, and is compared in integers: 0.9 is 9/10,
    /// and `5.0 / 6.0` is 5/6. The join's [`distances`](crate::Join::distances) are then similarities.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate { threshold: Threshold::AtLeast(similarity), k: None }
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity, however low. The join's
    /// [`distances`](crate::Join::distances) are similarities.
    ///
    /// ```
    /// use simjoin::{Engine, Levenshtein, Strings};
    ///
    /// let (typed, names) = (Strings::new(&["Bern"])?, Strings::new(&["Bo", "Bernina"])?);
    /// let best = Engine::new().join(&typed, &names, Levenshtein.most_similar(1)).neighbors().wait()?;
    /// assert_eq!(best.row(0), [1]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate { threshold: Threshold::AnySimilarity, k: Some(k) }
    }
}

/// The number of places in which two [`Bits`] differ.
///
/// ```
/// use simjoin::{Bits, Engine, Hamming};
///
/// let photos = Bits::new(&[0xf0f0_u64, 0x0f0f, 0xf0f1], 1)?;
/// let alike = Engine::new().self_join(&photos, Hamming.within(4)).pairs().wait()?;
/// assert_eq!(alike.iter().collect::<Vec<_>>(), [(0, 2)]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hamming;

impl Hamming {
    /// Pairs that differ in at most so many `bits`.
    pub fn within(self, bits: u32) -> Predicate<Self> {
        Predicate { threshold: Threshold::Within(bits), k: None }
    }

    /// Each query's `k` [nearest](Predicate::nearest), however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(u32::MAX).nearest(k)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StringFamily;

macro_rules! families {
    ($($measure:ident $name:literal on $items:ident),*) => {$(
        impl Measure for $measure {
            type Items<'a> = $items<'a>;
            type Family = StringFamily;
            const NAME: &'static str = $name;
        }

        impl Family<$measure> for StringFamily {
            type Threshold = Threshold;
            type Index = StringIndex<$items<'static>>;

            fn index(items: &<$measure as Measure>::Items<'_>, _: &Predicate<$measure>) -> Result<Self::Index> {
                Ok(StringIndex::new(StringItems::shared(items)?, Default::default()))
            }

            fn bound(threshold: &Threshold) -> Bound {
                threshold.bound()
            }

            fn items(index: &Self::Index) -> &$items<'static> {
                &index.items
            }

            fn query<'a>(
                left: Option<&<$measure as Measure>::Items<'a>>,
                right: &<$measure as Measure>::Items<'a>,
                threshold: Threshold,
                k: Option<usize>,
            ) -> Box<dyn Query + 'a> {
                Box::new(StringQuery::new((left, right), (threshold, k), None))
            }

            fn query_index<'a>(
                left: Option<&<$measure as Measure>::Items<'a>>,
                index: &Self::Index,
                threshold: Threshold,
                k: Option<usize>,
            ) -> Box<dyn Query + 'a> {
                let (sides, kept) = ((left, &index.items), Some(index.kept.clone()));
                Box::new(StringQuery::<$items<'a>>::new(sides, (threshold, k), kept))
            }

            fn write<'w>(index: &'w Self::Index, threshold: &Threshold, writer: &mut Writer<'w>) {
                threshold.write(writer);
                index.write(writer);
            }

            fn read(reader: &mut Reader, _: Option<usize>) -> Result<(Self::Index, Threshold)> {
                let threshold = Threshold::read(reader, $name == Levenshtein::NAME)?;
                Ok((StringIndex::read(reader)?, threshold))
            }
        }
    )*};
}

families!(Levenshtein "levenshtein" on Strings, Hamming "hamming" on Bits);
