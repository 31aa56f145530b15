//! A few queries of an index, which are answered on the calling thread.

use fastrand::Rng;
use simjoin::*;

use crate::bad_input::assert_error;
use crate::setups::SETUPS;
use crate::strings::{edit_distance, words};

fn lattice(len: usize, seed: u64) -> AnyItems<'static> {
    let mut random = Rng::with_seed(seed);
    Vectors::shared(Vec::from_iter((0..2 * len).map(|_| f32::from(random.u8(1..40)) / 4.0)), 2)
        .unwrap()
        .into()
}

#[test]
fn one_tree_serves_every_radius_and_every_k() {
    let (engine, items, queries) = (&SETUPS[0].engine, lattice(3000, 1), lattice(3, 2));
    for (name, unit, period) in [
        ("euclidean", 1.0, None),
        ("manhattan", 1.0, Some([7.0, 0.0])),
        ("chebyshev", 1.0, Some([3.0, 5.5])),
        ("cosine", 0.01, None),
        ("haversine", 100.0, None),
    ] {
        let measure: AnyMeasure = name.parse().unwrap();
        let boxed = |it: Predicate<AnyMeasure>| {
            period.into_iter().fold(it, Predicate::<AnyMeasure>::periodic)
        };
        let index = engine.index(&items, boxed(measure.within(unit))).wait().unwrap();
        index.join(&queries).count().wait().unwrap();
        let radii = [0.0, 0.25, 1.25, 99.0].map(|radius| measure.within(radius * unit));
        let others =
            [measure.nearest(1), measure.nearest(50), measure.within(0.5 * unit).nearest(9)];
        let own_radii = measure.within_each([0.0, 2.0 * unit, unit]);
        let similar = (name == "cosine").then(|| measure.at_least(0.999).nearest(7));
        for predicate in
            radii.into_iter().chain(others).chain([own_radii]).chain(similar).map(boxed)
        {
            let (join, planned) = (
                index.with_predicate(predicate.clone()).join(&queries),
                engine.join(&queries, &items, predicate),
            );
            let [join, planned] = [join, planned].map(Join::distances);
            let rows = join.clone().neighbors().if_brief().unwrap().unwrap();
            assert_eq!(rows.into_parts(), planned.clone().neighbors().wait().unwrap().into_parts());
            let pairs = join.clone().pairs().if_brief().unwrap().unwrap();
            assert_eq!(join.clone().count().wait().unwrap().get(), pairs.len() as u64);
            assert_eq!(pairs.into_parts(), planned.clone().pairs().wait().unwrap().into_parts());
            assert_eq!(
                join.counts().wait().unwrap().as_slice(),
                planned.counts().wait().unwrap().as_slice()
            );
        }
    }
}

#[test]
fn long_rows_many_queries_and_forced_joins_are_not_brief() {
    let (items, one, many) = (lattice(20_000, 1), lattice(1, 2), lattice(100, 3));
    let euclidean: AnyMeasure = "euclidean".parse().unwrap();
    let [on_cpu, on_gpu] =
        [0, 1].map(|at| SETUPS[at].engine.index(&items, euclidean.within(0.3)).wait().unwrap());
    assert!(on_cpu.join(&one).count().if_brief().is_err());
    let planned = on_gpu.join(&many).pairs().wait().unwrap();
    assert!(planned.stats().gpu_batches() > 0);
    assert_eq!(on_cpu.join(&many).pairs().wait().unwrap().into_parts(), planned.into_parts());
    assert!(on_cpu.join(&one).count().if_brief().is_ok());
    let everything = on_cpu.with_predicate(euclidean.within(99.0)).join(&one);
    assert_eq!(everything.count().if_brief().unwrap_err().wait().unwrap().get(), 20_000);
    for join in
        [on_cpu.join(&many), on_cpu.join(&one).algorithm(Algorithm::Grid), on_gpu.join(&one)]
    {
        assert!(join.count().if_brief().is_err());
    }
    let token = Cancellation::new();
    token.cancel();
    assert_error(
        on_cpu.join(&one).cancel_on(&token).count().wait(),
        ErrorKind::Cancelled,
        "cancelled",
    );
    let solid = AnyItems::from(Vectors::shared(vec![0.0; 3], 3).unwrap());
    assert_error(on_cpu.join(&solid).count().wait(), ErrorKind::InvalidInput, "3 dimensions");
}

/// Items with many ties and some copies. Every seventh has no content.
fn packed_items(kind: ItemKind, len: usize, seed: u64) -> AnyItems<'static> {
    let mut random = Rng::with_seed(seed);
    let mut tokens = |row: usize| {
        Vec::from_iter((0..if row % 7 == 1 { 0 } else { 2 + row % 5 }).map(|_| random.u32(..24)))
    };
    let rows = Vec::from_iter((0..len).map(&mut tokens));
    match kind {
        ItemKind::Strings => {
            let texts = words(seed, len, &[3, 5, 6, 9], 2, "abcd");
            let missing = (1..len as u32).step_by(7);
            Strings::shared(texts).unwrap().with_missing(missing).unwrap().into()
        }
        ItemKind::Bits => {
            let word = |row: &Vec<u32>| row.iter().fold(0u64, |bits, bit| bits | 1 << bit);
            Bits::shared(Vec::from_iter(rows.iter().map(word)), 1).unwrap().into()
        }
        ItemKind::Sets => Sets::new(&rows).unwrap().into(),
        ItemKind::SparseVectors => {
            let columns = rows.concat();
            let offsets = Vec::from_iter((0..=len).map(|row| rows[..row].concat().len() as _));
            let weights = Vec::from_iter(columns.iter().map(|_| f64::from(random.i8(-1..4))));
            SparseVectors::from_csr(&offsets, &columns, &weights, 24).unwrap().into()
        }
        other => panic!("the tests make no {other}"),
    }
}

#[test]
fn every_measure_on_strings_bits_and_sets_has_lookups() {
    let engine = &SETUPS[0].engine;
    for measure in AnyMeasure::all().filter(|it| it.item_kind() != ItemKind::Vectors) {
        let items = packed_items(measure.item_kind(), 2500, 1);
        let predicates = [
            measure.within(3.0),
            measure.within(3.0).nearest(9),
            measure.at_least(0.5),
            measure.at_least(0.5).nearest(4),
            measure.at_least(2.0),
            measure.nearest(5),
            measure.most_similar(1),
            measure.most_similar(70),
        ];
        let mut matches = 0;
        for predicate in predicates.into_iter().filter(|it| it.check().is_ok()) {
            let index = engine.index(&items, predicate.clone()).wait().unwrap();
            for (seed, len) in [(2, 30), (3, 2), (4, 1), (5, 1)] {
                let queries = packed_items(measure.item_kind(), len, seed);
                let task = index.join(&queries).distances().neighbors();
                let rows = if len > 2 { task.wait() } else { task.if_brief().unwrap() }.unwrap();
                assert!(rows.stats().plan().contains("a few queries"), "{predicate:?}");
                let planned = engine.join(&queries, &items, predicate.clone()).distances();
                let expected = planned.neighbors().wait().unwrap().into_parts();
                matches += expected.ids.len();
                assert_eq!(rows.into_parts(), expected, "{predicate:?}");
            }
        }
        assert!(matches > 0, "{measure}");
    }
}

#[test]
fn one_index_of_texts_gives_the_oracles_rows_for_every_threshold_and_k() {
    let texts = words(1, 1500, &[4, 6, 7], 2, "abcd");
    let items = Strings::new(&texts).unwrap();
    let index = SETUPS[0].engine.index(&items, Levenshtein.within(1)).wait().unwrap();
    let chars = |text: &str| Vec::from_iter(text.chars());
    for query in words(2, 6, &[5, 8], 2, "abcd") {
        let distances = texts.iter().map(|text| edit_distance(&chars(&query), &chars(text)));
        let mut ranked = Vec::from_iter(distances.zip(0u32..));
        ranked.sort_unstable();
        let query = Strings::shared([query]).unwrap();
        for (edits, k) in [(1, 9), (3, 1), (0, 4), (9, 40), (2, 2000)] {
            let asked = index.with_predicate(Levenshtein.within(edits).nearest(k));
            let rows = asked.join(&query).neighbors().wait().unwrap();
            assert!(rows.stats().plan().contains("a few queries"));
            let within = ranked.iter().filter(|&&(distance, _)| distance <= edits as usize);
            assert_eq!(rows.into_parts().ids, Vec::from_iter(within.take(k).map(|&(_, id)| id)));
        }
    }
}

#[test]
fn prefixes_serve_the_first_threshold_and_another_is_planned() {
    let mut random = Rng::with_seed(1);
    let masks =
        Vec::from_iter((0..1500).map(|_| random.u32(..) & random.u32(..) & 0xfff | 1 << 12));
    let tokens = |mask: &u32| Vec::from_iter((0..13u32).filter(|bit| mask >> bit & 1 == 1));
    let sets = |masks: &[u32]| Sets::new(&Vec::from_iter(masks.iter().map(tokens))).unwrap();
    let index = SETUPS[0].engine.index(&sets(&masks), Jaccard.at_least(0.8)).wait().unwrap();
    for tenths in [8, 3, 8, 10] {
        let asked = index.with_predicate(Jaccard.at_least(f64::from(tenths) / 10.0));
        let rows = asked.join(&sets(&masks[..1])).neighbors().wait().unwrap();
        assert_eq!(rows.stats().plan().contains("a few queries"), tenths == 8);
        let is_match = |&id: &u32| {
            let [own, other] = [masks[0], masks[id as usize]];
            10 * (own & other).count_ones() >= tenths * (own | other).count_ones()
        };
        assert_eq!(rows.into_parts().ids, Vec::from_iter((0..1500).filter(is_match)));
    }
}

#[test]
fn a_costly_query_is_planned_and_lookups_resume() {
    let texts = [vec!["a".repeat(900); 3000], words(2, 9, &[4], 0, "ab")].concat();
    let items = Strings::new(&texts).unwrap();
    let index = SETUPS[0].engine.index(&items, Levenshtein.within(400)).wait().unwrap();
    let is_looked_up = |text: &String, matches: usize| {
        let count = index.join(&Strings::shared([text.clone()]).unwrap()).count().wait().unwrap();
        assert_eq!(count.get(), matches as u64);
        count.stats().plan().contains("a few queries")
    };
    assert!(is_looked_up(&texts[3000], 9));
    assert!(!is_looked_up(&texts[0], 3000));
    assert!((0..20).any(|_| is_looked_up(&texts[3000], 9)));
}
