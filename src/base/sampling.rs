//! Samples that are the same in every run.

/// One row from each of up to `len` equal stretches of an input, so sorted input is sampled fairly.
pub fn sampled_ids(rows: u32, len: usize) -> Vec<u32> {
    let rows = u64::from(rows);
    let len = rows.min(len as u64);
    let id = |stretch: u64| {
        let (start, end) = (stretch * rows / len, (stretch + 1) * rows / len);
        let jitter = (stretch + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (start + jitter % (end - start)) as u32
    };
    (0..len).map(id).collect()
}

/// How far from zero all but a hundredth of `values` lie.
pub fn spread_of(values: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<f64> = values.map(f64::abs).collect();
    let rank = sizes.len() * 99 / 100;
    if sizes.is_empty() { 0.0 } else { *sizes.select_nth_unstable_by(rank, f64::total_cmp).1 }
}

/// A bijection that spreads every bit of `word` over all the others.
#[inline(always)]
pub fn scramble(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(0x7feb_352d);
    let word = (word ^ word >> 15).wrapping_mul(0x846c_a68b);
    word ^ word >> 16
}
