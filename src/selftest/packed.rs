//! The self-test's joins on text, bits and sets.

use super::{compare, random_numbers};
use crate::{
    Algorithm, Bits, Engine, Hamming, Jaccard, Levenshtein, Measure, Predicate, Result, Sets,
    Strings,
};

const COUNT: usize = 500;

pub fn run(gpu: &Engine, cpu: &Engine) -> [(&'static str, Result<u64>); 5] {
    let mut random = random_numbers();
    let mut below = |end: usize| (random() * end as f64) as usize;
    // Each differs from one of a few texts in two places, and some are longer than a word of bits.
    let texts: Vec<Vec<char>> = (0..50)
        .map(|len| (0..len + 4).map(|_| char::from(b'a' + below(20) as u8)).collect())
        .collect();
    let mut typo = |number: usize| {
        let mut text = texts[number % texts.len()].clone();
        text.insert(below(text.len()), 'é');
        text.remove(below(text.len()));
        String::from_iter(text)
    };
    let typos: Vec<_> = (0..COUNT).map(&mut typo).collect();
    let (grams, words) = (Sets::qgrams(&typos, 3), Strings::shared(typos));
    let hashes = Bits::shared((0..COUNT).map(|_| below(1 << 20) as u32).collect::<Vec<_>>(), 1);
    let engines = [gpu, cpu];
    [
        (
            "signatures of text",
            check(engines, &words, Levenshtein.at_least(0.9), Algorithm::Signatures),
        ),
        ("segments of text", check(engines, &words, Levenshtein.within(2), Algorithm::Segments)),
        (
            "the nearest bit strings",
            check(engines, &hashes, Hamming.nearest(4), Algorithm::Signatures),
        ),
        ("prefixes of sets", check(engines, &grams, Jaccard.at_least(0.7), Algorithm::Prefixes)),
        (
            "sets from the CPU's filter",
            check(engines, &grams, Jaccard.at_least(0.7), Algorithm::PpJoin),
        ),
    ]
}

fn check<M: Measure>(
    engines: [&Engine; 2],
    items: &Result<M::Items<'static>>,
    predicate: Predicate<M>,
    algorithm: Algorithm,
) -> Result<u64> {
    let items = items.clone()?;
    let [gpu, cpu] = engines.map(|engine| engine.self_join(&items, predicate.clone()));
    compare(gpu.algorithm(algorithm), cpu)
}
