//! The self-test's items, which are the same in every run.

use crate::{Bits, Result, Strings, Vectors};

/// Numbers from 0 to 1.
pub fn random_numbers() -> impl FnMut() -> f64 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// `coordinate` makes one of a number from 0 to 1.
pub fn points(
    count: usize,
    dimensions: usize,
    coordinate: impl Fn(f64) -> f64,
) -> Result<Vectors<'static>> {
    let numbers = std::iter::repeat_with(random_numbers()).take(count * dimensions);
    Vectors::shared(numbers.map(coordinate).collect::<Vec<_>>(), dimensions)
}

/// The same, rounded to f32.
pub fn points_in_f32(
    count: usize,
    dimensions: usize,
    coordinate: impl Fn(f64) -> f64,
) -> Result<Vectors<'static>> {
    let numbers = std::iter::repeat_with(random_numbers()).take(count * dimensions);
    Vectors::shared(numbers.map(|it| coordinate(it) as f32).collect::<Vec<_>>(), dimensions)
}

/// Ten misspellings of each text, in two places. Some texts are longer than a word of bits.
pub fn typos(count: usize) -> Vec<String> {
    let mut random = random_numbers();
    let mut below = |end: usize| (random() * end as f64) as usize;
    let texts: Vec<Vec<char>> = (0..count.div_ceil(10))
        .map(|number| (0..number % 50 + 4).map(|_| char::from(b'a' + below(20) as u8)).collect())
        .collect();
    let typo = |number: usize| {
        let mut text = texts[number % texts.len()].clone();
        text.insert(below(text.len()), 'é');
        text.remove(below(text.len()));
        String::from_iter(text)
    };
    (0..count).map(typo).collect()
}

/// Texts of four letters, which signatures hardly tell apart.
pub fn genes(count: usize) -> Result<Strings<'static>> {
    let mut random = random_numbers();
    let mut letter = || ['A', 'C', 'G', 'T'][(4.0 * random()) as usize];
    Strings::shared(
        (0..count).map(|_| (0..16).map(|_| letter()).collect()).collect::<Vec<String>>(),
    )
}

/// Words of which so many `bits` are random.
pub fn hashes(count: usize, bits: i32) -> Result<Bits<'static>> {
    let numbers = std::iter::repeat_with(random_numbers()).take(count);
    Bits::shared(numbers.map(|it| (it * 2f64.powi(bits)) as u32).collect::<Vec<_>>(), 1)
}
