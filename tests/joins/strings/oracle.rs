//! Test strings, and the answer by the whole table of edits. It shares no code with the library.

use fastrand::Rng;

use crate::expected::Expected;
use crate::oracle::Match;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Within(u32),
    /// A numerator and a denominator; 0 stands for no threshold.
    AtLeast(u32, u32),
}

impl Wanted {
    pub const ANY_DISTANCE: Self = Self::Within(u32::MAX);
    pub const ANY_SIMILARITY: Self = Self::AtLeast(0, 1);

    fn value(self, distance: usize, longer: usize) -> Option<f64> {
        let (longer, kept) = (longer.max(1) as u64, (longer.max(1) - distance) as u64);
        match self {
            Self::Within(most) => (distance <= most as usize).then_some(distance as f64),
            Self::AtLeast(p, q) => {
                (kept * u64::from(q) >= longer * u64::from(p)).then(|| kept as f64 / longer as f64)
            }
        }
    }
}

/// A measure on text, as the oracle computes it.
#[derive(Clone, Copy)]
pub struct TextMeasure {
    pub name: &'static str,
    pub distance: fn(&[char], &[char]) -> usize,
    /// What the distance of two lengths is divided by.
    pub scale: fn(usize, usize) -> usize,
}

pub const LEVENSHTEIN: TextMeasure =
    TextMeasure { name: "levenshtein", distance: edit_distance, scale: usize::max };

pub fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (done, own) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (at, other) in b.iter().enumerate() {
            let best = (diagonal + usize::from(own != other)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[b.len()]
}

/// `measure` gives a pair's distance and its scale. Without `right_len`, a self-join.
pub fn expected(
    (left_len, right_len): (usize, Option<usize>),
    (wanted, k): (Wanted, Option<usize>),
    measure: impl Fn(usize, usize) -> (usize, usize),
) -> Expected {
    expected_of_present((left_len, right_len), (wanted, k), |a, b| Some(measure(a, b)))
}

/// As [`expected`], where `measure` gives nothing for a pair with a missing string.
pub fn expected_of_present(
    (left_len, right_len): (usize, Option<usize>),
    (wanted, k): (Wanted, Option<usize>),
    measure: impl Fn(usize, usize) -> Option<(usize, usize)>,
) -> Expected {
    let mut any_is_missing = false;
    let mut rows: Vec<Match> = Vec::new();
    for a in 0..left_len {
        let mut row = Vec::new();
        for b in (0..right_len.unwrap_or(left_len)).filter(|&b| a != b || right_len.is_some()) {
            let Some((distance, longer)) = measure(a, b) else {
                any_is_missing = true;
                continue;
            };
            row.extend(wanted.value(distance, longer).map(|value| (value, b as u32)));
        }
        if let Some(k) = k {
            let sign = if matches!(wanted, Wanted::AtLeast(..)) { -1.0 } else { 1.0 };
            row.sort_by(|a, b| (sign * a.0, a.1).partial_cmp(&(sign * b.0, b.1)).unwrap());
            row.truncate(k);
        }
        rows.extend(row.into_iter().map(|(value, b)| (a as u32, b, value.to_bits())));
    }
    let label = format!("{wanted:?}, k = {k:?}, on {left_len} × {right_len:?} strings");
    let has_threshold =
        any_is_missing || ![Wanted::ANY_DISTANCE, Wanted::ANY_SIMILARITY].contains(&wanted);
    match k {
        Some(k) => Expected::nearest(label, left_len, (k, has_threshold), rows),
        None => Expected::within(label, left_len, right_len.is_none(), rows),
    }
}

pub fn edited(random: &mut Rng, text: &str, edits: usize, alphabet: &[char]) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..edits {
        let (at, new) = (random.usize(..=chars.len()), *random.choice(alphabet).unwrap());
        match random.u8(..3) {
            0 if at < chars.len() => _ = chars.remove(at),
            1 if at < chars.len() => chars[at] = new,
            _ => chars.insert(at, new),
        }
    }
    chars.into_iter().collect()
}

/// A third are random, with the given lengths in turn. The others are copies with up to `edits` edits.
pub fn words(seed: u64, count: usize, lens: &[usize], edits: usize, alphabet: &str) -> Vec<String> {
    let (mut random, alphabet) = (Rng::with_seed(seed), alphabet.chars().collect::<Vec<_>>());
    let mut words: Vec<String> = Vec::new();
    for number in 0..count {
        let word = if number % 3 == 0 {
            (0..lens[number / 3 % lens.len()]).map(|_| *random.choice(&alphabet).unwrap()).collect()
        } else {
            let edits = random.usize(..=edits);
            edited(&mut random, &words[number - 1], edits, &alphabet)
        };
        words.push(word);
    }
    random.shuffle(&mut words);
    words
}
