//! The SIMD filter on sketches in bytes, by the best instruction that the processor has for them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::byte_instruction::Instruction;
use super::tile_pair::{TILE, TilePair};
use crate::candidates::vectors::bytes::whole;
use crate::candidates::vectors::panel::PANEL;

/// Adds to the `survivors` of each query of the tile. The panels are packed for [`Instruction::best`].
pub fn filter(pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
    match Instruction::best() {
        Instruction::Pairs => dispatch!(Level::new(), simd => by_pairs(simd, pair, survivors)),
        Instruction::Quads => quads::filter(Level::new(), pair, survivors),
    }
}

#[inline(always)]
fn by_pairs<S: Simd>(simd: S, pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
    blocked::<S, 2, 4>(
        simd,
        pair,
        survivors,
        #[inline(always)]
        |sums, candidates, query| {
            sums + candidates.bitcast::<S::i16s>().pairwise_dot_product(query.bitcast::<S::i16s>())
        },
    );
}

/// Holds the sums of `QUERIES` queries by `VECTORS` vectors of candidates in registers.
///
/// `add_products(sums, candidates, query)` may also add an amount that depends on the query's word alone.
#[inline(always)]
fn blocked<S: Simd, const VECTORS: usize, const QUERIES: usize>(
    simd: S,
    pair: TilePair,
    survivors: &mut [Vec<(usize, u64)>],
    add_products: impl Fn(S::i32s, S::i32s, S::i32s) -> S::i32s + Copy,
) {
    let (lanes, step) = (S::i32s::LEN, VECTORS * S::i32s::LEN);
    let limits = limits(simd, &pair, add_products);
    let tile = pair.queries.start / QUERIES * QUERIES..pair.queries.end;
    let Range { start, end } = pair.candidates;

    for first in (start / step * step..end).step_by(step) {
        let (terms, candidate_words) = pair.right.panel::<i32>(first);
        let column = first % PANEL / step * step;
        let opening: [S::i32s; VECTORS] = load(simd, &terms[column..]);

        for first_query in tile.clone().step_by(QUERIES) {
            let (_, query_words) = pair.left.panel::<i32>(first_query);
            let own = first_query % PANEL / QUERIES * QUERIES;
            let mut sums = [opening; QUERIES];
            for (query_row, candidate_row) in query_words.iter().zip(candidate_words) {
                let candidates: [S::i32s; VECTORS] = load(simd, &candidate_row[column..]);
                for (sums, &word) in sums.iter_mut().zip(&query_row[own..][..QUERIES]) {
                    let word = S::i32s::splat(simd, word);
                    for (sum, candidates) in sums.iter_mut().zip(candidates) {
                        *sum = add_products(*sum, candidates, word);
                    }
                }
            }
            // Mostly nothing passes, and one test tells that for all the sums.
            let limits = &limits[first_query % TILE / QUERIES * QUERIES..][..QUERIES];
            let mut most = S::i32s::splat(simd, -1);
            for (sums, &limit) in sums.iter().zip(limits) {
                let mut greatest = sums[0];
                for &sum in &sums[1..] {
                    greatest = greatest.max(sum);
                }
                most = most.max(greatest - limit);
            }
            if most.simd_ge(0).any_true() {
                let mut passed = [0; QUERIES];
                for ((passed, sums), &limit) in passed.iter_mut().zip(sums).zip(limits) {
                    for (vector, sum) in sums.into_iter().enumerate() {
                        *passed |= sum.simd_ge(limit).to_bitmask() << (vector * lanes);
                    }
                }
                pair.keep(first_query, first, &passed, survivors);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, words: &[i32]) -> [S::i32s; VECTORS] {
    let mut vectors = [S::i32s::splat(simd, 0); VECTORS];
    for (at, vector) in vectors.iter_mut().enumerate() {
        *vector = S::i32s::from_slice(simd, &words[at * S::i32s::LEN..][..S::i32s::LEN]);
    }
    vectors
}

/// The least sum that passes for each query of the tile, with what `add_products` adds of its own.
#[inline(always)]
fn limits<S: Simd>(
    simd: S,
    pair: &TilePair,
    add_products: impl Fn(S::i32s, S::i32s, S::i32s) -> S::i32s,
) -> [i32; TILE] {
    let (lanes, mut limits) = (S::i32s::LEN, [0; TILE]);
    for first in (pair.queries.start / lanes * lanes..pair.queries.end).step_by(lanes) {
        let (terms, words) = pair.left.panel::<i32>(first);
        let [terms] = load(simd, &terms[first % PANEL..]);
        let zero = S::i32s::splat(simd, 0);
        let mut sums = zero - terms;
        for row in words {
            let [queries] = load(simd, &row[first % PANEL..]);
            sums = add_products(sums, zero, queries);
        }
        sums.store_slice(&mut limits[first % TILE..][..lanes]);
    }
    limits.iter_mut().zip(pair.reaches).for_each(|(limit, &reach)| *limit -= whole(reach));
    limits
}

#[cfg(target_arch = "x86_64")]
mod quads {
    use std::arch::x86_64::{_mm256_dpbusd_avx_epi32, _mm512_dpbusd_epi32};

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, Level, kernel};

    use super::{TilePair, blocked};
    use crate::candidates::vectors::host::byte_instruction::has_quads;

    /// `vpdpbusd` takes one side unsigned. These bits add 128 to each byte of the candidates.
    const SIGNS: i32 = i32::from_ne_bytes([0x80; 4]);

    pub fn filter(level: Level, pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
        assert!(has_quads(level));
        match (level.as_avx512(), level.as_avx2()) {
            (Some(simd), _) => on_512_bits(simd, pair, survivors),
            // SAFETY: without AVX-512, the assertion has found AVX-VNNI, and the token proves the rest.
            (_, simd) => unsafe { on_256_bits(simd.expect("it is available"), pair, survivors) },
        }
    }

    kernel!(
        fn on_512_bits(simd: Avx512, pair: TilePair<'_>, survivors: &mut [Vec<(usize, u64)>]) {
            blocked::<_, 2, 8>(simd, pair, survivors, |sums, candidates, query| {
                _mm512_dpbusd_epi32(sums.into(), (candidates ^ SIGNS).into(), query.into())
                    .simd_into(simd)
            });
        }
    );

    /// It has all the features of the token, so that the token's operations are inlined.
    #[target_feature(
        enable = "avxvnni,avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave"
    )]
    fn on_256_bits(simd: Avx2, pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
        blocked::<_, 2, 4>(simd, pair, survivors, |sums, candidates, query| {
            _mm256_dpbusd_avx_epi32(sums.into(), (candidates ^ SIGNS).into(), query.into())
                .simd_into(simd)
        });
    }
}

#[cfg(target_arch = "aarch64")]
mod quads {
    use std::arch::aarch64::int32x4_t;

    use fearless_simd::prelude::*;
    use fearless_simd::{Level, Neon};

    use super::{TilePair, blocked};
    use crate::candidates::vectors::host::byte_instruction::has_quads;

    pub fn filter(level: Level, pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
        assert!(has_quads(level));
        // SAFETY: the assertion has found both features.
        unsafe { by_sdot(level.as_neon().expect("it is available"), pair, survivors) }
    }

    #[target_feature(enable = "neon,dotprod")]
    fn by_sdot(simd: Neon, pair: TilePair, survivors: &mut [Vec<(usize, u64)>]) {
        blocked::<_, 4, 4>(simd, pair, survivors, |sums, candidates, query| {
            sdot(sums.into(), candidates.into(), query.into()).simd_into(simd)
        });
    }

    /// The intrinsic `vdotq_s32` is not stable.
    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    fn sdot(mut sums: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        // SAFETY: the instruction belongs to the enabled features, and touches only these registers.
        unsafe {
            std::arch::asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) sums,
                in(vreg) a,
                in(vreg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod quads {
    use fearless_simd::Level;

    pub fn filter(_: Level, _: super::TilePair, _: &mut [Vec<(usize, u64)>]) {
        unreachable!("the instruction is not available")
    }
}
