//! The self-test's joins on text, bits, sets and sparse vectors.

use super::comparison::compare;
use super::inputs::{genes, hashes, typos};
use crate::Algorithm::{Postings, PpJoin, Prefixes, Segments, Signatures};
use crate::{
    AnyItems, AnyMeasure, Engine, Hamming, Indel, Jaccard, JaroWinkler, Levenshtein, Osa,
    Predicate, Result, Sets, SparseCosine, SparseVectors, Strings, Tanimoto, Tuning,
};

const COUNT: usize = 500;

pub async fn run(gpu: &Engine, cpu: &Engine) -> Vec<(&'static str, Result<u64>)> {
    let check =
        async |items: Result<AnyItems<'static>>, predicate: Predicate<AnyMeasure>, algorithm| {
            let items = items?;
            let [gpu, cpu] = [gpu, cpu].map(|engine| engine.self_join(&items, predicate.clone()));
            compare(gpu.algorithm(algorithm), cpu).await
        };
    let texts = || Ok(Strings::shared(typos(COUNT))?.into());
    let sets = || Ok(Sets::qgrams(&typos(COUNT), 3)?.into());
    let weights = || Ok(SparseVectors::tfidf(&Sets::qgrams(&typos(COUNT), 2)?)?.into());
    let bits = |count| Ok(hashes(count, 20)?.into());
    // A GPU sieves text, scouts for the nearest and builds tables only among so many items.
    let [to_sieve, to_scout, to_index] = [1200, 1100, 44_000];
    let genes = genes(to_sieve).map(AnyItems::from);
    let tables = async {
        let items = hashes(to_index, 32)?;
        let [gpu, cpu] = [gpu, cpu].map(|engine| engine.self_join(&items, Hamming.within(2)));
        compare(gpu.algorithm(Segments).tuning(Tuning::new().segments_per_key(2)), cpu).await
    };
    vec![
        (
            "signatures of text",
            check(texts(), Levenshtein.at_least(0.9).into_any(), Signatures).await,
        ),
        ("a sieve of text", check(genes, Levenshtein.within(5).into_any(), Signatures).await),
        ("segments of text", check(texts(), Levenshtein.within(2).into_any(), Segments).await),
        (
            "insertions and deletions",
            check(texts(), Indel.at_least(0.9).into_any(), Signatures).await,
        ),
        ("swaps of neighbours", check(texts(), Osa.within(3).into_any(), Segments).await),
        ("Jaro-Winkler", check(texts(), JaroWinkler.at_least(0.9).into_any(), Signatures).await),
        (
            "the nearest bits",
            check(bits(to_scout), Hamming.nearest(2).into_any(), Signatures).await,
        ),
        ("tables built by the GPU", tables.await),
        ("shared bits", check(bits(COUNT), Tanimoto.at_least(0.6).into_any(), Signatures).await),
        ("prefixes of sets", check(sets(), Jaccard.at_least(0.7).into_any(), Prefixes).await),
        (
            "sets from the CPU's filter",
            check(sets(), Jaccard.at_least(0.7).into_any(), PpJoin).await,
        ),
        ("sparse vectors", check(weights(), SparseCosine.at_least(0.6).into_any(), Postings).await),
    ]
}
