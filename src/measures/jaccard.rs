//! The measures on sets. Each is a function of the overlap o and the sizes a and b, and an empty set
//! matches nothing.

use super::{Family, Measure, Predicate};
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::driver::{Bound, Query};
use crate::sets::{Kind, SetIndex, SetQuery, Sets, Threshold};

/// The share of two [`Sets`]' tokens that both have: o ÷ (a + b − o).
///
/// ```
/// use simjoin::{Engine, Jaccard, Sets};
///
/// let titles = Sets::words(&["a tale of two cities", "tale of two cities", "two towers"])?;
/// let pairs = Engine::new().self_join(&titles, Jaccard.at_least(0.8)).distances().pairs().wait()?;
/// assert_eq!((pairs.iter().next(), pairs.distances()), (Some((0, 1)), Some(&[0.8][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Jaccard;

/// Dice's coefficient of two [`Sets`]: 2o ÷ (a + b), for the overlap o and the sizes a and b.
///
/// ```
/// use simjoin::{Dice, Engine, Sets};
///
/// let sets = Sets::new(&[vec![1], vec![1, 2, 3, 4]])?;
/// let pairs = Engine::new().self_join(&sets, Dice.at_least(0.1)).distances().pairs().wait()?;
/// assert_eq!(pairs.distances(), Some(&[0.4][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dice;

/// The cosine of two [`Sets`]: o ÷ √(ab), for the overlap o and the sizes a and b.
///
/// ```
/// use simjoin::{Engine, SetCosine, Sets};
///
/// let sets = Sets::new(&[vec![1], vec![1, 2, 3, 4]])?;
/// let pairs = Engine::new().self_join(&sets, SetCosine.at_least(0.1)).distances().pairs().wait()?;
/// assert_eq!(pairs.distances(), Some(&[0.5][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SetCosine;

/// The number of tokens that two [`Sets`] share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlap;

macro_rules! ratios {
    ($($measure:ident: $kind:ident $name:literal),*) => {$(
        impl $measure {
            /// Pairs whose similarity is at least `similarity`, which lies above 0 and up to 1. It
            /// stands for the nearest ratio with a denominator up to 10⁹, and is compared in integers.
            /// The join's [`distances`](crate::Join::distances) are similarities, and
            /// [`nearest`](Predicate::nearest) keeps the greatest.
            pub fn at_least(self, similarity: f64) -> Predicate<Self> {
                Predicate { threshold: Threshold(Kind::$kind, similarity), k: None }
            }
        }

        impl Measure for $measure {
            type Items<'a> = Sets<'a>;
            type Family = SetFamily;
            const NAME: &'static str = $name;
        }

        impl OnSets for $measure {
            const KIND: Kind = Kind::$kind;
        }
    )*};
}

ratios!(Jaccard: Jaccard "jaccard", Dice: Dice "dice", SetCosine: Cosine "set-cosine");

impl Overlap {
    /// Pairs that share at least so many `tokens`: 1 or more. The join's
    /// [`distances`](crate::Join::distances) are those counts, and [`nearest`](Predicate::nearest)
    /// keeps the greatest.
    pub fn at_least(self, tokens: u32) -> Predicate<Self> {
        Predicate { threshold: Threshold(Kind::Overlap, tokens.into()), k: None }
    }
}

impl Measure for Overlap {
    type Items<'a> = Sets<'a>;
    type Family = SetFamily;
    const NAME: &'static str = "overlap";
}

impl OnSets for Overlap {
    const KIND: Kind = Kind::Overlap;
}

pub trait OnSets: for<'a> Measure<Items<'a> = Sets<'a>> {
    const KIND: Kind;
}

#[derive(Clone, Copy, Debug)]
pub struct SetFamily;

impl<M: OnSets> Family<M> for SetFamily {
    type Threshold = Threshold;
    type Index = SetIndex;

    fn index(items: &M::Items<'_>, _: &Predicate<M>) -> Result<SetIndex> {
        SetIndex::new(items)
    }

    fn bound(threshold: &Threshold) -> Bound {
        threshold.bound()
    }

    fn items(index: &SetIndex) -> &M::Items<'static> {
        &index.sets
    }

    fn query<'a>(
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
        threshold: Threshold,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(SetQuery::new(left, right, threshold, k))
    }

    fn query_index<'a>(
        left: Option<&M::Items<'a>>,
        index: &SetIndex,
        threshold: Threshold,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(index.query(left, threshold, k))
    }

    fn write<'w>(index: &'w SetIndex, threshold: &Threshold, writer: &mut Writer<'w>) {
        writer.float(threshold.1);
        index.write(writer);
    }

    fn read(reader: &mut Reader, _: Option<usize>) -> Result<(SetIndex, Threshold)> {
        let threshold = Threshold(M::KIND, reader.float()?);
        Ok((SetIndex::read(reader)?, threshold))
    }
}
