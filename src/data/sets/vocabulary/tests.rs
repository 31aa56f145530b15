use std::collections::HashMap;

use fastrand::Rng;

use super::corpus::{Lists, Texts, Tokeniser};
use super::*;

/// Empty, short and long texts, with repeats near and far. Some characters take several bytes.
fn texts(seed: u64) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    let mut text = |len: usize, alphabet: &str| -> String {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..len).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    let mut texts: Vec<_> = (0..2000).map(|row| text(row % 9, "ab é\u{2003}")).collect();
    texts.extend([text(40_000, "abcdefgh "), text(50_000, "aé中😀\u{2003}"), texts.concat()]);
    texts.extend([texts[2000].clone(), text(70_000, "xy") + " z", text(30_000, "abcdefgh ")]);
    texts
}

fn cut(text: &str, tokeniser: Tokeniser) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    match tokeniser {
        Tokeniser::Words => text.split_whitespace().map(String::from).collect(),
        Tokeniser::Qgrams(q) => {
            characters.windows(q.min(characters.len()).max(1)).map(String::from_iter).collect()
        }
    }
}

/// Returns the vocabulary, and the number of each token.
fn check(corpus: &dyn Corpus, rows: &[Vec<String>]) -> (Vocabulary, HashMap<String, u32>) {
    let (mut known, mut numbers, mut offsets) = (HashMap::new(), Vec::new(), vec![0]);
    for row in rows {
        for token in row {
            let next = known.len() as u32;
            numbers.push(*known.entry(token.clone()).or_insert(next));
        }
        offsets.push(numbers.len() as u64);
    }
    let [_, vocabulary] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found = pool.install(|| Vocabulary::number(corpus)).unwrap();
        assert!(found.numbers == numbers && found.offsets == offsets);
        assert_eq!(found.vocabulary.len(), known.len());
        let arena = &found.vocabulary.arena;
        assert!(known.iter().all(|(token, &number)| arena.get(number) == token.as_bytes()));
        found.vocabulary
    });
    (vocabulary, known)
}

fn check_texts(texts: &[String], tokeniser: Tokeniser) -> (Vocabulary, HashMap<String, u32>) {
    let rows: Vec<_> = texts.iter().map(|text| cut(text, tokeniser)).collect();
    check(&Texts { texts, tokeniser }, &rows)
}

#[test]
fn tokens_are_numbered_in_the_order_of_their_first_occurrence() {
    let texts = texts(1);
    for tokeniser in [Tokeniser::Words, Tokeniser::Qgrams(1), Tokeniser::Qgrams(6)] {
        check_texts(&texts, tokeniser);
        check_texts(&[], tokeniser);
    }
    check_texts(&texts[..20], Tokeniser::Qgrams(usize::MAX));
    let lists: Vec<Vec<String>> =
        texts.iter().map(|text| text.split('a').map(String::from).collect()).collect();
    check(&Lists::new(&lists), &lists);
}

#[test]
fn overlapping_qgrams_share_their_bytes() {
    let texts = &texts(2)[2000..2001];
    let (vocabulary, _) = check_texts(texts, Tokeniser::Qgrams(12));
    assert!(vocabulary.len() > 39_000 && vocabulary.arena.text.len() < 41_000);
}

#[test]
fn a_table_that_was_dropped_is_built_again() {
    let (mut right, numbers) = check_texts(&texts(3)[2000..2002], Tokeniser::Qgrams(8));
    let (left, queries) = check_texts(&texts(4)[2001..2002], Tokeniser::Qgrams(8));
    right.table.take();
    let found = right.translate(&left, |number| number + 1).unwrap();
    assert!(right.table().unwrap().shards() > 1);
    assert!(found.contains(&0) && found.iter().any(|&value| value > 0));
    for (token, &at) in &queries {
        assert_eq!(found[at as usize].checked_sub(1), numbers.get(token).copied());
    }
}
