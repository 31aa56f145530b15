//! Test sets, and the answer by the definitions. It shares no code with the library.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::expected::Expected;

/// Each ratio is a numerator and a denominator. With a k, 0 stands for no threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Jaccard(u32, u32),
    Dice(u32, u32),
    Cosine(u32, u32),
    Overlap(u32),
}

impl Wanted {
    pub fn every_measure(p: u32, q: u32, tokens: u32) -> [Self; 4] {
        [Self::Jaccard(p, q), Self::Dice(p, q), Self::Cosine(p, q), Self::Overlap(tokens)]
    }

    /// The similarity, if it is enough.
    pub fn value(self, overlap: usize, a: usize, b: usize) -> Option<f64> {
        let (o, a, b) = (overlap as u128, a as u128, b as u128);
        let (is_enough, value) = match self {
            Self::Jaccard(p, q) => {
                (o * q as u128 >= p as u128 * (a + b - o), o as f64 / (a + b - o) as f64)
            }
            Self::Dice(p, q) => {
                (2 * o * q as u128 >= p as u128 * (a + b), (2 * o) as f64 / (a + b) as f64)
            }
            Self::Cosine(p, q) => (
                (o * q as u128).pow(2) >= (p as u128).pow(2) * a * b,
                o as f64 / ((a * b) as f64).sqrt(),
            ),
            Self::Overlap(tokens) => (o >= tokens.into(), o as f64),
        };
        (is_enough && o > 0).then_some(value)
    }
}

pub fn expected(
    left: &[Vec<u32>],
    right: Option<&[Vec<u32>]>,
    wanted: Wanted,
    k: Option<usize>,
) -> Expected {
    let distinct = |sets: &[Vec<u32>]| {
        sets.iter().map(|set| set.iter().copied().collect()).collect::<Vec<BTreeSet<_>>>()
    };
    let (queries, items, mut rows) = (distinct(left), distinct(right.unwrap_or(left)), Vec::new());
    for (a, query) in (0..).zip(&queries) {
        let others = (0..).zip(&items).filter(|&(b, _)| a != b || right.is_some());
        let value = |item: &BTreeSet<u32>| {
            wanted.value(query.intersection(item).count(), query.len(), item.len())
        };
        let mut row: Vec<(u32, f64)> =
            others.filter_map(|(b, item)| Some((b, value(item)?))).collect();
        if let Some(k) = k {
            row.sort_by(|a, b| b.1.total_cmp(&a.1));
            row.truncate(k);
        }
        rows.extend(row.into_iter().map(|(b, value)| (a, b, value.to_bits())));
    }
    let label =
        format!("{wanted:?}, k = {k:?}, on {} × {:?} sets", left.len(), right.map(<[_]>::len));
    match k {
        Some(k) => Expected::nearest(label, left.len(), (k, true), rows),
        None => Expected::within(label, left.len(), right.is_none(), rows),
    }
}

/// A third are drawn from skewed tokens, with the given sizes in turn. The others change up to half
/// of the one before. Tokens repeat, and come in no order.
pub fn baskets(seed: u64, count: usize, sizes: &[usize], tokens: u32) -> Vec<Vec<u32>> {
    let (mut random, mut all) = (Rng::with_seed(seed), Vec::<Vec<u32>>::new());
    let token = |random: &mut Rng| (random.f64().powi(2) * f64::from(tokens)) as u32;
    for number in 0..count {
        let (mut set, added) = match number % 3 {
            0 => (Vec::new(), sizes[number / 3 % sizes.len()]),
            _ => {
                let (before, change) =
                    (&all[number - 1], random.usize(..=all[number - 1].len() / 2));
                (before[random.usize(..=change)..].to_vec(), random.usize(..=change))
            }
        };
        set.extend((0..added).map(|_| token(&mut random)));
        all.push(set);
    }
    random.shuffle(&mut all);
    all
}
