//! Measures that are chosen at run time. These tests take every measure in the registry.

use simjoin::{
    AnyItems, AnyMeasure, Bits, Engine, ErrorKind, Euclidean, Haversine, ItemKind, Join,
    Levenshtein, Predicate, Sets, SparseVectors, Strings, Vectors,
};

use crate::bad_input::assert_error;
use crate::setups::SETUPS;
use crate::strings::words;

fn measure(name: &str) -> AnyMeasure {
    name.parse().unwrap()
}

/// A block of items that lie farther from those of block 0, and are larger, as `number` grows.
fn block(kind: ItemKind, number: u32) -> AnyItems<'static> {
    let (mut random, size) = (fastrand::Rng::with_seed(number.into()), 2 + 9 * number as usize);
    let mut sizes = (0..12).map(|row| size + row % 2);
    match kind {
        ItemKind::Vectors => {
            let centre = [20.0 * f64::from(number) + 1.0, 9.0 - 8.0 * f64::from(number)];
            let values: Vec<f64> = (0..24).map(|at| centre[at % 2] + random.f64()).collect();
            Vectors::shared(values, 2).unwrap().into()
        }
        ItemKind::Strings => {
            Strings::shared(words(1, 12, &[size, size + 1], 0, "aaaab")).unwrap().into()
        }
        ItemKind::Bits => {
            Bits::shared(Vec::from_iter(sizes.by_ref().map(|size| (1u64 << size) - 1)), 1)
                .unwrap()
                .into()
        }
        ItemKind::Sets => {
            Sets::new(&Vec::from_iter(sizes.map(|size| Vec::from_iter(0..size as u32))))
                .unwrap()
                .into()
        }
        ItemKind::SparseVectors => {
            let columns = Vec::from_iter((0..24).map(|_| 2 * number + random.u32(..3)));
            let offsets = Vec::from_iter((0..=24).step_by(2));
            SparseVectors::from_csr(&offsets, &columns, &[1.0; 24], 20).unwrap().into()
        }
        other => panic!("the tests make no {other}"),
    }
}

/// Each kind of predicate that some measure takes, with thresholds that cut through the blocks.
fn every_predicate() -> Vec<Predicate<AnyMeasure>> {
    let of_measure = |measure: AnyMeasure| {
        let (within, at_least) = (measure.within(12.0), measure.at_least(0.5));
        let boxed = within.clone().periodic([45.0, 0.0]);
        [
            within,
            boxed,
            at_least,
            measure.at_least(0.9),
            measure.at_least(4.0),
            measure.nearest(30),
            measure.most_similar(30),
        ]
    };
    let all = AnyMeasure::all().chain([measure("haversine").with_sphere(1, 30.0)]);
    let valid: Vec<_> = all.flat_map(of_measure).filter(|it| it.check().is_ok()).collect();
    assert!(AnyMeasure::all().all(|measure| valid.iter().any(|it| it.measure() == measure)));
    valid
}

fn values(join: Join) -> Vec<f64> {
    join.distances().pairs().wait().unwrap().distances().unwrap().to_vec()
}

#[test]
fn names_and_typed_predicates() {
    for known in AnyMeasure::all() {
        assert_eq!(measure(&known.to_string()), known);
    }
    assert_error("edit".parse::<AnyMeasure>(), ErrorKind::InvalidOption, "there are euclidean, ");
    let typed = Haversine::lon_lat().sphere_radius(2.0).within(1.0).nearest(3).into_any();
    assert_eq!((typed.measure().sphere(), typed.k()), (Some((1, 2.0)), Some(3)));
    let boxed = Euclidean.within_each([1.0, 4.0]).periodic([9.0]).into_any();
    assert_eq!((boxed.radii(), boxed.period()), (Some(&[1.0, 4.0][..]), Some(&[9.0][..])));
    assert_eq!(Levenshtein.nearest(1).into_any().threshold(), f64::INFINITY);
    assert_eq!(measure("hamming").within(2.5).threshold(), 2.0);
}

#[test]
fn what_would_not_compile_is_an_error() {
    let (engine, texts) = (Engine::new(), block(ItemKind::Strings, 0));
    for (predicate, words) in [
        (measure("euclidean").at_least(0.5), "euclidean has no similarity"),
        (measure("jaccard").within(1.0), "jaccard has no distance"),
        (measure("cosine").most_similar(1), "without a threshold"),
        (measure("cosine").within(1.0).periodic([1.0]), "no periodic box"),
        (measure("hamming").within_each([1.0]), "no radius for each query"),
        (measure("angular").with_sphere(0, 2.0).within(1.0), "no such sphere"),
        (measure("haversine").with_sphere(2, 2.0).within(1.0), "no such sphere"),
        (measure("levenshtein").within(-1.0), "0 or more"),
        (measure("levenshtein").within(f64::NAN), "0 or more"),
    ] {
        let items = block(predicate.measure().item_kind(), 0);
        assert_error(
            engine.self_join(&items, predicate.clone()).count().wait(),
            ErrorKind::InvalidOption,
            words,
        );
        assert_error(engine.index(&items, predicate).wait(), ErrorKind::InvalidOption, words);
    }
    let join = engine.join(&texts, &block(ItemKind::Sets, 0), measure("dice").at_least(0.5));
    assert_error(join.count().wait(), ErrorKind::InvalidInput, "dice compares sets, not strings");

    let index =
        engine.index(&block(ItemKind::Sets, 0), measure("dice").at_least(0.5)).wait().unwrap();
    let other = index.with_predicate(measure("jaccard").at_least(0.5));
    assert_error(other.self_join().groups().wait(), ErrorKind::InvalidOption, "dice, not jaccard");
    assert_error(other.write_to(Vec::new()), ErrorKind::InvalidOption, "dice, not jaccard");
}

#[test]
fn an_index_of_any_measure_opens_without_its_name() {
    let engine = &SETUPS[0].engine;
    for predicate in every_predicate() {
        let (items, mut file) = (block(predicate.measure().item_kind(), 1), Vec::new());
        engine.index(&items, predicate.clone()).wait().unwrap().write_to(&mut file).unwrap();
        let loaded = engine.read_index::<AnyMeasure>(&file[..]).wait().unwrap();
        assert_eq!(format!("{:?}", loaded.predicate()), format!("{predicate:?}"));
        let expected = values(engine.join(&items, &items, predicate));
        assert!(!expected.is_empty() && values(loaded.join(loaded.items())) == expected);
    }
}

#[test]
fn stored_files_are_written_again_byte_for_byte() {
    let mut files = 0;
    for entry in std::fs::read_dir("tests/joins/files").unwrap() {
        let (path, mut again) = (entry.unwrap().path(), Vec::new());
        let index = SETUPS[0].engine.load_index::<AnyMeasure>(&path).wait().unwrap();
        index.write_to(&mut again).unwrap();
        assert!(again == std::fs::read(&path).unwrap(), "{path:?}");
        files += 1;
    }
    assert!(files >= 13);
}

#[test]
fn the_bound_between_blocks_loses_no_pair() {
    let mut pruning = Vec::new();
    for predicate in every_predicate() {
        let sign = if predicate.is_similarity() { -1.0 } else { 1.0 };
        for numbers in [[0, 0], [0, 1], [2, 1], [0, 2], [0, 4]] {
            let [left, right] =
                numbers.map(|number| block(predicate.measure().item_kind(), number));
            let [a, b] = [&left, &right].map(|items| predicate.extent(items).unwrap());
            let best = predicate.best_between(&a, &b).unwrap();
            let found = values(SETUPS[0].engine.join(&left, &right, predicate.clone()));
            let is_bounded = |value: &f64| best.is_some_and(|best| sign * best <= sign * value);
            assert!(found.iter().all(is_bounded), "{predicate:?} on {numbers:?}: {best:?}");
            pruning.extend(best.is_none().then_some(predicate.measure()));
        }
    }
    assert!(AnyMeasure::all().all(|measure| pruning.contains(&measure)), "{pruning:?}");
}
