//! The edit distance, by Myers' bit-parallel algorithm.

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
    name: Levenshtein::NAME,
    items: ItemKind::Strings,
    thresholds: Thresholds::ALL,
    comparison: Comparison::Edits(EditMeasure {
        counter: text_counter::<Myers>,
        wgsl: include_str!("../../shaders/measures/levenshtein.wgsl"),
        scale: Myers::SCALE,
        // A substitution removes one feature of a signature and adds another.
        bits_per_edit: 2,
        segments: Some(SegmentBound { shift_per_edit: 1 }),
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

struct Myers;

impl LaneDistance for Myers {
    #[inline(always)]
    fn of_lanes<S: Simd>(
        simd: S,
        len: u32,
        rows: S::u32s,
        equal_at: impl Fn(u32) -> S::u32s,
    ) -> S::u32s {
        let (mut rises, mut falls) = (S::u32s::splat(simd, u32::MAX), S::u32s::splat(simd, 0));
        for place in 0..len {
            let equal = equal_at(place);
            let diagonal = (((equal & rises) + rises) ^ rises) | equal;
            let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
            let (rising, falling) = ((rising + rising) | 1, falling + falling);
            (rises, falls) = (falling | !(equal | falls | rising), rising & (equal | falls));
        }
        (rises & rows).count_ones() + len - (falls & rows).count_ones()
    }
}

impl TextDistance for Myers {
    const SCALE: Scale = Scale::LongerLength;

    #[inline(always)]
    fn of_block(rows: u32, columns: impl Iterator<Item = u64>) -> u32 {
        let (mut deltas, mut top_right) = (Deltas::FIRST, 0);
        for equal in columns {
            deltas.advance(equal, 1);
            top_right += 1;
        }
        (top_right + deltas.growth(rows as usize)) as u32
    }

    /// Cells outside the band count as one more than their neighbour, which is never too little.
    fn banded<T: Copy + Into<u32>>(
        rows: &[T],
        columns: &[T],
        most: usize,
        control: &Control,
    ) -> usize {
        let gap = columns.len() - rows.len();
        let stray = (most - gap) / 2;
        // The deltas along the bottom row of the block before.
        let mut deltas = vec![1i8; if rows.len() > 64 { columns.len() } else { 0 }];
        let mut corner = 0;
        for (top, block) in (0usize..).step_by(64).zip(rows.chunks(64)) {
            let places = SymbolRows::of(block.iter().map(|&symbol| symbol.into()));
            let bottom = top + block.len();
            let (start, end) = (top.saturating_sub(stray), columns.len().min(bottom + gap + stray));
            let (mut deltas_down, mut top_right) = (Deltas::FIRST, corner);
            for (column, &symbol) in (start..).zip(&columns[start..end]) {
                let above = deltas.get(column).copied().unwrap_or(1);
                let below = deltas_down.advance(places.get(symbol.into()), above);
                if let Some(delta) = deltas.get_mut(column) {
                    *delta = below;
                }
                top_right += isize::from(above);
            }
            if bottom == rows.len() {
                return (top_right + deltas_down.growth(block.len())) as usize;
            }
            let at = |column| {
                corner + 64 + deltas[start..column].iter().map(|&it| isize::from(it)).sum::<isize>()
            };
            // Values never fall along a diagonal.
            if at(bottom + gap) > most as isize || control.check().is_err() {
                return most + 1;
            }
            corner = at(bottom.saturating_sub(stray));
        }
        gap
    }
}

/// The rows of a block in which a column's values rise by one, and those in which they fall.
#[derive(Clone, Copy)]
struct Deltas {
    rises: u64,
    falls: u64,
}

impl Deltas {
    const FIRST: Self = Self { rises: u64::MAX, falls: 0 };

    /// Moves on to a symbol that the `equal` rows have. Takes the change above the block, and returns
    /// that in its 64th row.
    #[inline(always)]
    fn advance(&mut self, equal: u64, above: i8) -> i8 {
        let (Self { rises, falls }, [rise_above, fall_above]) =
            (*self, [above > 0, above < 0].map(u64::from));
        let diagonal =
            (((equal | fall_above) & rises).wrapping_add(rises) ^ rises) | equal | fall_above;
        let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
        let below = (rising >> 63) as i8 - (falling >> 63) as i8;
        let (rising, falling) = (rising << 1 | rise_above, falling << 1 | fall_above);
        *self =
            Self { rises: falling | !(equal | falls | rising), falls: rising & (equal | falls) };
        below
    }

    /// The change from above the block down to the last of 1 to 64 `rows`.
    fn growth(&self, rows: usize) -> isize {
        let count = |places: u64| (places << (64 - rows)).count_ones() as isize;
        count(self.rises) - count(self.falls)
    }
}
