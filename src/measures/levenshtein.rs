//! The edit distance.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::edits::{EditMeasure, SegmentBound};
use super::common::myers::Myers;
use super::common::text_distance::{TextDistance, text_counter};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::strings::Strings;

type WithoutSwaps = Myers<false>;

pub static DEFINITION: Definition = Definition {
    name: Levenshtein::NAME,
    items: ItemKind::Strings,
    thresholds: Thresholds::ALL,
    comparison: Comparison::Edits(EditMeasure {
        counter: text_counter::<WithoutSwaps>,
        wgsl: include_str!("../../shaders/measures/levenshtein.wgsl"),
        scale: WithoutSwaps::SCALE,
        // A substitution removes one feature of a signature and adds another.
        bits_per_edit: 2,
        segments: Some(SegmentBound { shift_per_edit: 1, gap: 0 }),
        is_metric: true,
    }),
};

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

impl Measure for Levenshtein {
    type Items<'a> = Strings<'a>;
    type Family = Sealed;
    const NAME: &'static str = "levenshtein";
}

impl Levenshtein {
    /// Pairs whose distance is at most `edits`.
    pub fn within(self, edits: u32) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(edits.into()))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by distance, however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(u32::MAX).nearest(k)
    }

    /// Pairs whose similarity is at least `similarity`, which lies above 0 and up to 1. It stands
    /// for the nearest ratio with a denominator up to 10⁹, and is compared in integers: 0.9 is 9/10,
    /// and `5.0 / 6.0` is 5/6. The join's [`distances`](crate::Join::distances) are then similarities.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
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
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
