//! Pairs off the characters of two strings, for the Jaro-Winkler similarity.
//!
//! Each character in turn takes the first free one of the other string that is equal and near enough.
//! For each symbol that is a merge of two sorted lists of places, so either string may go first.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::comparer::{Comparer, JoinInputs, LimitSource};
use super::jaro_limit::{JaroLimit, MOST_EXACT_LEN, MOST_PREFIX, Pairing};
use super::text_distance::SymbolRows;
use crate::base::error::Result;
use crate::data::packer::Packer;
use crate::data::records::{Candidate, Quad, Records};
use crate::data::strings::{Coding, Strings, TextPacker};
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;

/// The denominator of a limit that only approximates a similarity.
const PARTS: u32 = 1 << 30;

shader_struct! {
    pub struct JaroUniform as "JaroUniform" {
        limit: JaroLimit,
        has_own_limits: u32,
        padding: [u32; 3],
    }
}

/// How far apart two characters may lie and still pair off.
#[inline(always)]
fn window([a, b]: [u32; 2]) -> u32 {
    (a.max(b) / 2).saturating_sub(1)
}

/// A query, ready for many candidates.
struct Query<'q> {
    text: &'q str,
    len: u32,
    places: Places,
}

#[expect(clippy::large_enum_variant, reason = "a short query must not allocate")]
enum Places {
    /// For up to 64 characters.
    Bits(SymbolRows),
    /// Each character with its place, in order.
    Sorted(Vec<(char, u32)>),
}

impl<'q> Query<'q> {
    fn new(text: &'q str, len: u32) -> Self {
        let places = if len <= 64 {
            Places::Bits(SymbolRows::of(text.chars().map(u32::from)))
        } else {
            let mut places: Vec<_> = text.chars().zip(0..).collect();
            places.sort_unstable();
            Places::Sorted(places)
        };
        Self { text, len, places }
    }

    #[inline(always)]
    fn pairing(&self, other: &str, other_len: u32) -> Pairing {
        let lens = [self.len, other_len];
        let [matched, misplaced] = match &self.places {
            Places::Bits(rows) => pair_off_bits(rows, other, window(lens)),
            Places::Sorted(places) => pair_off_lists(self.text, places, other, window(lens)),
        };
        let firsts = self.text.chars().zip(other.chars()).take(MOST_PREFIX as usize);
        Pairing {
            lens,
            matched,
            misplaced,
            prefix: firsts.take_while(|(a, b)| a == b).count() as u32,
        }
    }
}

/// The matched and the misplaced characters, where a query's `rows` fit a word.
#[inline(always)]
fn pair_off_bits(rows: &SymbolRows, other: &str, window: u32) -> [u32; 2] {
    let (mut taken, mut matched, mut rows_of_matched) = (0u64, 0, [0u64; 65]);
    let mut near = u64::MAX >> (63 - window.min(63));
    for (place, symbol) in (0..).zip(other.chars()) {
        let equal = rows.get(symbol.into());
        let free = equal & near & !taken;
        taken |= free & free.wrapping_neg();
        rows_of_matched[matched] = equal;
        matched += usize::from(free != 0);
        near = near << 1 | u64::from(place < window);
    }
    let mut misplaced = 0;
    for equal in &rows_of_matched[..matched] {
        misplaced += u32::from(equal & taken & taken.wrapping_neg() == 0);
        taken &= taken - 1;
    }
    [matched as u32, misplaced]
}

/// The same for a query of any length, in time that follows the lengths and not their product.
fn pair_off_lists(text: &str, places: &[(char, u32)], other: &str, window: u32) -> [u32; 2] {
    // At the first place of each symbol: how many of its places have been taken or passed.
    let mut spent = vec![0u32; places.len()];
    let (mut is_taken, mut matched) = (vec![false; places.len()], Vec::new());
    for (place, symbol) in (0u32..).zip(other.chars()) {
        let first = places.partition_point(|&(own, _)| own < symbol);
        let Some(spent) = spent.get_mut(first).filter(|_| places[first].0 == symbol) else {
            continue;
        };
        let rest = places[first + *spent as usize..].iter();
        for &(_, row) in rest.take_while(|&&(own, row)| own == symbol && row <= place + window) {
            *spent += 1;
            if row + window >= place {
                is_taken[row as usize] = true;
                matched.push(symbol);
                break;
            }
        }
    }
    let own = text.chars().zip(is_taken).filter(|&(_, is_taken)| is_taken);
    let misplaced = own.zip(&matched).filter(|&((own, _), &other)| own != other).count();
    [matched.len() as u32, misplaced as u32]
}

#[derive(Clone)]
pub struct JaroComparer<'a>(Arc<TextPacker<'a>>);

impl<'a> JaroComparer<'a> {
    pub fn new(inputs: &JoinInputs<'a>) -> Result<Self> {
        let sides = inputs.sides::<Strings>()?;
        let coding = inputs.of_right.get(|| Ok(Coding::of(&sides[1])))?;
        Ok(Self(Arc::new(TextPacker { sides, coding })))
    }

    /// The loop iterations that a GPU takes to compare strings of about `len`.
    pub fn steps(len: u32) -> u32 {
        match len {
            ..=32 => 2 * len,
            33..=MOST_EXACT_LEN => len * (2 + len / 32),
            _ => len.saturating_mul(2 + MOST_EXACT_LEN / 32),
        }
    }

    fn query(&self, id: u32) -> Query<'_> {
        Query::new(self.0.text(Side::Left, id), self.0.sizes(Side::Left).of(id))
    }

    #[inline(always)]
    fn pairing_within(&self, limit: &JaroLimit, query: &Query, id: u32) -> Option<Pairing> {
        let pairing = query.pairing(self.0.text(Side::Right, id), self.0.sizes(Side::Right).of(id));
        limit.allows(pairing, id).then_some(pairing)
    }
}

impl Comparer for JaroComparer<'_> {
    type Limit = JaroLimit;

    fn packer(&self) -> &dyn Packer {
        &*self.0
    }

    fn partner_sizes(&self, limit: &JaroLimit, len: u32) -> [u32; 2] {
        limit.partner_lengths(len)
    }

    #[inline(always)]
    fn most_differing_bits(&self, limit: &JaroLimit, head: Quad, lens: [u32; 2]) -> i32 {
        limit.most_differing_bits(head[1], lens)
    }

    fn value_within(&self, limit: &JaroLimit, left_id: u32, right_id: u32) -> Option<f64> {
        self.pairing_within(limit, &self.query(left_id), right_id).map(Pairing::value)
    }

    fn each_value(
        &self,
        limit: &JaroLimit,
        left_id: u32,
        ids: &[u32],
        mut found: impl FnMut(u32, f64),
    ) {
        let query = self.query(left_id);
        for &id in ids {
            self.pairing_within(limit, &query, id).inspect(|pairing| found(id, pairing.value()));
        }
    }

    fn is_similarity(&self, _: &JaroLimit) -> bool {
        true
    }

    fn accepts_all(&self, limit: &JaroLimit) -> bool {
        limit.accepts_all()
    }

    fn limit_before(
        &self,
        limit: &JaroLimit,
        [left_id, id]: [u32; 2],
        value: f64,
    ) -> Option<JaroLimit> {
        let pairing = self.pairing_within(limit, &self.query(left_id), id)?;
        if pairing.matched == 0
            || self.0.sizes(Side::Right).largest().max(pairing.lens[0]) <= MOST_EXACT_LEN
        {
            let [above, below] = pairing.fraction().map(|term| term as u32);
            return Some(JaroLimit { tie: id, ..JaroLimit::at(above, below) });
        }
        // Rows are ranked in f64, where a slightly lower ratio can tie with this one.
        let lower = JaroLimit::at(((value * f64::from(PARTS)) as u32).saturating_sub(1), PARTS);
        Some(if lower.is_looser_than(*limit) { *limit } else { lower })
    }

    fn most_steps(&self, _: &JaroLimit, len: u32) -> u32 {
        let longest = self.0.sizes(Side::Right).largest().max(len);
        16 + Self::steps(longest.min(2 * len + 32))
    }

    fn complete(&self, kernel: Variant) -> Variant {
        let wgsl = include_str!("../../../shaders/measures/jaro_winkler.wgsl");
        (self.0.complete(kernel).with_definitions(wgsl))
            .with("MOST_EXACT_LEN", MOST_EXACT_LEN)
            .with("MOST_PREFIX", MOST_PREFIX)
    }

    fn uniform(&self, limit: JaroLimit, source: LimitSource) -> Vec<u32> {
        let uniform = JaroUniform { limit, has_own_limits: source.words()[0], padding: [0; 3] };
        bytemuck::cast_slice(&[uniform]).to_vec()
    }

    fn retain_matches(
        &self,
        limit: &JaroLimit,
        [left, right]: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        let query = self.query(left.head(query)[0]);
        dispatch!(Level::new(), _ => candidates.retain(#[inline(always)] |it| {
            self.pairing_within(limit, &query, right.head(it.place)[0]).is_some()
        }));
    }
}
