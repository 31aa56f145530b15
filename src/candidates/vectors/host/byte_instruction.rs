//! The best instruction that the processor has for products of bytes.

use fearless_simd::Level;

use crate::candidates::vectors::bytes::WORD_AXES;

/// How this processor multiplies and adds small integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    /// Two products of 16 bits into each lane, which every processor can do somehow.
    Pairs,
    /// Four products of bytes into each lane: VNNI's `vpdpbusd`, or Arm's `sdot`.
    Quads,
}

impl Instruction {
    pub fn best() -> Self {
        if has_quads(Level::new()) { Self::Quads } else { Self::Pairs }
    }

    /// The axes in each word of a panel that it reads.
    pub fn word_axes(self) -> usize {
        match self {
            Self::Pairs => 2,
            Self::Quads => WORD_AXES,
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub fn has_quads(level: Level) -> bool {
    level.as_avx512().is_some()
        || level.as_avx2().is_some() && std::is_x86_feature_detected!("avxvnni")
}

#[cfg(target_arch = "aarch64")]
pub fn has_quads(level: Level) -> bool {
    level.as_neon().is_some() && std::arch::is_aarch64_feature_detected!("dotprod")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn has_quads(_: Level) -> bool {
    false
}
