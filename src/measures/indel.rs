//! The distance by insertions and deletions alone. It is a + b − 2 × the longest common subsequence,
//! which the bit-parallel algorithm of Allison, Dix and Hyyrö finds.
//!
//! That algorithm keeps a bit for each row, which is set while the row adds nothing to the
//! subsequence. With u such rows, the distance is 2u + columns − rows.

use fearless_simd::prelude::*;

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::edit_limit::Scale;
use super::common::edits::{EditMeasure, SegmentBound};
use super::common::text_distance::{SymbolRows, TextDistance, text_counter};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::base::control::Control;
use crate::data::items::ItemKind;
use crate::data::strings::Strings;
use crate::data::strings::planes::LaneDistance;

pub static DEFINITION: Definition = Definition {
    name: Indel::NAME,
    items: ItemKind::Strings,
    thresholds: Thresholds::ALL,
    comparison: Comparison::Edits(EditMeasure {
        counter: text_counter::<Subsequence>,
        wgsl: include_str!("../../shaders/measures/indel.wgsl"),
        scale: Subsequence::SCALE,
        // Each edit adds one feature of a signature or removes one.
        bits_per_edit: 1,
        segments: Some(SegmentBound { shift_per_edit: 1, gap: 0 }),
        is_metric: true,
    }),
};

/// The fewest insertions and deletions of characters that turn one of two [`Strings`] into the other.
/// Their similarity is 1 − distance ÷ the sum of their lengths, and 1 for two empty strings. That is
/// RapidFuzz's `ratio`, divided by 100.
///
/// ```
/// use simjoin::{Engine, Indel, Strings};
///
/// let names = Strings::new(&["Meyer", "Meier", "Meyers"])?;
/// let pairs = Engine::new().self_join(&names, Indel.at_least(0.8)).distances().pairs().wait()?;
/// assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 1), (0, 2)]);
/// assert_eq!(pairs.distances(), Some(&[0.8, 10.0 / 11.0][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Indel;

impl Measure for Indel {
    type Items<'a> = Strings<'a>;
    type Family = Sealed;
    const NAME: &'static str = "indel";
}

impl Indel {
    /// Pairs whose distance is at most `edits`. Replacing a character takes two.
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

struct Subsequence;

/// Moves the `unused` rows on to a symbol that the `equal` rows have. The carry tells whether that
/// column has lengthened the subsequence: it comes from the rows above, and goes to those below.
#[inline(always)]
fn advance(unused: &mut u64, equal: u64, carry: bool) -> bool {
    let matched = *unused & equal;
    let (sum, carry) = unused.carrying_add(matched, carry);
    *unused = sum | (*unused ^ matched);
    carry
}

/// Counts the set bits among the first 1 to 64 `rows`.
fn count_first(unused: u64, rows: usize) -> u32 {
    (unused << (64 - rows)).count_ones()
}

impl LaneDistance for Subsequence {
    #[inline(always)]
    fn of_lanes<S: Simd>(
        simd: S,
        len: u32,
        rows: S::u32s,
        equal_at: impl Fn(u32) -> S::u32s,
    ) -> S::u32s {
        let mut unused = S::u32s::splat(simd, u32::MAX);
        for place in 0..len {
            let matched = unused & equal_at(place);
            unused = (unused + matched) | (unused ^ matched);
        }
        (unused & rows).count_ones() + len - (!unused & rows).count_ones()
    }
}

impl TextDistance for Subsequence {
    const SCALE: Scale = Scale::SumOfLengths;

    #[inline(always)]
    fn of_block(rows: u32, columns: impl Iterator<Item = u64>) -> u32 {
        let (mut unused, mut len) = (u64::MAX, 0);
        for equal in columns {
            advance(&mut unused, equal, false);
            len += 1;
        }
        2 * count_first(unused, rows as usize) + len - rows
    }

    /// Characters outside the band count as different, which can only shorten the subsequence.
    fn banded<T: Copy + Into<u32>>(
        rows: &[T],
        columns: &[T],
        most: usize,
        control: &Control,
    ) -> usize {
        let gap = columns.len() - rows.len();
        let (stray, mut distance) = ((most - gap) / 2, gap);
        let mut carries = vec![false; if rows.len() > 64 { columns.len() } else { 0 }];
        for (top, block) in (0usize..).step_by(64).zip(rows.chunks(64)) {
            if distance > most || (top > 0 && control.check().is_err()) {
                return most + 1;
            }
            let equal = SymbolRows::of(block.iter().map(|&symbol| symbol.into()));
            let (start, end) =
                (top.saturating_sub(stray), columns.len().min(top + 64 + gap + stray));
            let mut unused = u64::MAX;
            for (column, &symbol) in (start..).zip(&columns[start..end]) {
                let above = carries.get(column).is_some_and(|&carry| carry);
                let below = advance(&mut unused, equal.get(symbol.into()), above);
                if let Some(carry) = carries.get_mut(column) {
                    *carry = below;
                }
            }
            distance += 2 * count_first(unused, block.len()) as usize;
        }
        distance
    }
}
