//! The Jaro-Winkler similarity. `common/jaro.rs` pairs the characters off, and `common/jaro_limit.rs`
//! has the formula.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::strings::Strings;

pub static DEFINITION: Definition = Definition {
    name: JaroWinkler::NAME,
    items: ItemKind::Strings,
    thresholds: Thresholds::SIMILARITY,
    comparison: Comparison::Jaro,
};

/// The Jaro-Winkler similarity of two [`Strings`], as RapidFuzz defines it.
///
/// Two equal characters pair off if they lie less than half of the longer length apart. With m such
/// pairs, of which 2t or 2t + 1 are out of order, Jaro's similarity of the lengths a and b is
/// j = (m ÷ a + m ÷ b + (m − t) ÷ m) ÷ 3. It is 0 if m is, and 1 for two empty strings. If j is above 0.7,
/// each of up to four common first characters adds (1 − j) ÷ 10.
///
/// All of that is an exact ratio. So nothing is added where j is exactly 7/10, as for `Colón` and
/// `Colima`, although RapidFuzz's rounding may add it there.
///
/// ```
/// use simjoin::{Engine, JaroWinkler, Strings};
///
/// let names = Strings::new(&["Martha", "Marhta", "Arthur"])?;
/// let alike = Engine::new().self_join(&names, JaroWinkler.at_least(0.9));
/// let alike = alike.distances().pairs().wait()?;
/// assert_eq!((alike.iter().next(), alike.distances()), (Some((0, 1)), Some(&[173.0 / 180.0][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JaroWinkler;

impl Measure for JaroWinkler {
    type Items<'a> = Strings<'a>;
    type Family = Sealed;

    const NAME: &'static str = "jaro-winkler";
}

impl JaroWinkler {
    /// Pairs whose similarity is at least `similarity`, as for [`Levenshtein`](crate::Levenshtein::at_least).
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity, however low.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
