//! The optimal string alignment distance: the edit distance with swaps of neighbours.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::edits::{EditMeasure, SegmentBound};
use super::common::myers::Myers;
use super::common::text_distance::{TextDistance, text_counter};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::strings::Strings;

type WithSwaps = Myers<true>;

pub static DEFINITION: Definition = Definition {
    name: Osa::NAME,
    items: ItemKind::Strings,
    thresholds: Thresholds::ALL,
    comparison: Comparison::Edits(EditMeasure {
        counter: text_counter::<WithSwaps>,
        wgsl: include_str!("../../shaders/measures/osa.wgsl"),
        scale: WithSwaps::SCALE,
        // A swap changes no feature of a signature, and a substitution two.
        bits_per_edit: 2,
        // A swap across the border of two segments would damage both.
        segments: Some(SegmentBound { shift_per_edit: 1, gap: 1 }),
        is_metric: false,
    }),
};

/// As [`Levenshtein`](crate::Levenshtein), where swapping two neighbouring characters is one edit too,
/// and no piece is edited twice. That is the optimal string alignment distance. It is no metric:
/// `ac` is one edit from both `ca` and `abc`, which are three apart.
///
/// ```
/// use simjoin::{Engine, Osa, Strings};
///
/// let names = Strings::new(&["Meier", "Meire", "Maire"])?;
/// let pairs = Engine::new().self_join(&names, Osa.within(1)).pairs().wait()?;
/// assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 1), (1, 2)]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Osa;

impl Measure for Osa {
    type Items<'a> = Strings<'a>;
    type Family = Sealed;

    const NAME: &'static str = "osa";
}

impl Osa {
    /// Pairs whose distance is at most `edits`.
    pub fn within(self, edits: u32) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(edits.into()))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by distance, however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(u32::MAX).nearest(k)
    }

    /// Pairs whose similarity is at least `similarity`, as for [`Levenshtein`](crate::Levenshtein::at_least).
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity, however low.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
