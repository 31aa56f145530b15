//! Joins by keys. The oracle keeps those of all pairs of a plain join whose keys are equal.

use fastrand::Rng;
use simjoin::*;

use crate::bad_input::assert_error;
use crate::expected::Expected;
use crate::setups::{SETUPS, Setup, engines};
use crate::strings::words;

/// Items with many matches, ties and copies, and among strings and sets some that are missing.
fn items(kind: ItemKind, len: usize, seed: u64) -> AnyItems<'static> {
    let (mut random, texts) = (Rng::with_seed(seed), words(seed, len, &[0, 3, 4, 6], 1, "abc"));
    match kind {
        ItemKind::Vectors => {
            let values = Vec::from_iter((0..2 * len).map(|_| f64::from(random.u8(1..9))));
            Vectors::shared(values, 2).unwrap().into()
        }
        ItemKind::Strings => Strings::shared(texts).unwrap().with_missing([2, 7]).unwrap().into(),
        ItemKind::Bits => {
            Bits::shared(Vec::from_iter((0..len).map(|_| random.u8(..))), 1).unwrap().into()
        }
        ItemKind::Sets => Sets::qgrams(&texts, 2).unwrap().into(),
        ItemKind::SparseVectors => {
            SparseVectors::tfidf(&Sets::qgrams(&texts, 2).unwrap()).unwrap().into()
        }
        other => panic!("the tests make no {other}"),
    }
}

fn threshold_of(measure: AnyMeasure) -> Predicate<AnyMeasure> {
    let own = match measure.name() {
        "cosine" => Some(measure.at_least(0.99)),
        "haversine" => Some(measure.within(300.0)),
        "inner-product" => Some(measure.at_least(70.0)),
        "overlap" => Some(measure.at_least(2.0)),
        _ => None,
    };
    let mut usual = [measure.within(2.0), measure.at_least(0.6)].into_iter();
    own.or(usual.find(|it| it.check().is_ok())).unwrap()
}

/// The predicate of a join, and the same without its k.
fn with_and_without_k(measure: AnyMeasure, k: usize) -> [[Predicate<AnyMeasure>; 2]; 3] {
    let threshold = threshold_of(measure);
    let best =
        |k| if threshold.is_similarity() { measure.most_similar(k) } else { measure.nearest(k) };
    let best = |k| if measure.name() == "cosine" { measure.nearest(k) } else { best(k) };
    [
        [threshold.clone(), threshold.clone()],
        [threshold.clone().nearest(k), threshold.clone().nearest(usize::MAX)],
        [best(k), best(usize::MAX)],
    ]
}

struct Case {
    left: Option<(AnyItems<'static>, Keys)>,
    right: (AnyItems<'static>, Keys),
    predicate: Predicate<AnyMeasure>,
    expected: Expected,
}

impl Case {
    /// One key in ten is missing. Without a number of `queries`, it is a self-join.
    fn new(
        [predicate, all]: [Predicate<AnyMeasure>; 2],
        queries: Option<usize>,
        len: usize,
        keys: u8,
    ) -> Self {
        let (kind, mut random) = (predicate.measure().item_kind(), Rng::with_seed(9));
        let mut keys_of = |len| {
            Vec::from_iter(
                (0..len).map(|_| Some(random.u8(..keys)).filter(|_| random.u8(..10) > 0)),
            )
        };
        let (left, right) = (queries.map(|len| items(kind, len, 1)), items(kind, len, 2));
        let (left_keys, right_keys) = (queries.map(&mut keys_of), keys_of(len));
        let plain = match &left {
            Some(left) => SETUPS[0].engine.join(left, &right, all),
            None => SETUPS[0].engine.self_join(&right, all),
        };
        let (found, mut rows) = (plain.distances().neighbors().wait().unwrap(), Vec::new());
        for (own, ids) in found.iter() {
            let key = left_keys.as_ref().unwrap_or(&right_keys)[own as usize];
            let entries = ids.iter().zip(found.row_distances(own).unwrap());
            let inside =
                entries.filter(|&(&id, _)| key.is_some() && right_keys[id as usize] == key);
            rows.extend(
                inside
                    .take(predicate.k().unwrap_or(usize::MAX))
                    .map(|(&id, it)| (own, id, it.to_bits())),
            );
        }
        let (label, rows_len) = (format!("{predicate:?} by {keys} keys"), queries.unwrap_or(len));
        assert!(rows.len() > 3, "{label}");
        let is_halved = left.is_none() && predicate.radii().is_none();
        let expected = match predicate.k() {
            Some(k) => Expected::nearest(label, rows_len, (k, true), rows),
            None => Expected::within(label, rows_len, is_halved, rows),
        };
        let left = left.zip(left_keys.map(|keys| Keys::new(&keys).unwrap()));
        Self { left, right: (right, Keys::new(&right_keys).unwrap()), predicate, expected }
    }

    fn join(&self, setup: &Setup) -> Join<'static> {
        let ((right, keys), predicate) = (&self.right, self.predicate.clone());
        match &self.left {
            Some((left, own)) => setup.engine.join(left, right, predicate).by_sides(own, keys),
            None => setup.engine.self_join(right, predicate).by(keys),
        }
    }

    fn check_pairs(&self, join: Join) -> Stats {
        let pairs = [join.distances().pairs().wait().unwrap()];
        self.expected.assert_pairs(&pairs, true, &self.expected.label);
        pairs[0].stats().clone()
    }
}

#[test]
fn every_measure_in_a_scan_and_on_a_gpu() {
    for measure in AnyMeasure::all() {
        for (number, predicates) in with_and_without_k(measure, 3).into_iter().enumerate() {
            for queries in [None, Some(90)] {
                let case = Case::new(predicates.clone(), queries, 240, 5);
                case.expected.check(&SETUPS[0], case.join(&SETUPS[0]));
                if queries.is_some() == (number == 1) {
                    // Four keys are joins on the GPU, and the fifth is scanned.
                    let stats = case.check_pairs(case.join(&SETUPS[1]));
                    assert!(0 < stats.gpu_batches() && stats.gpu_batches() < stats.batches());
                }
            }
        }
    }
}

#[test]
fn every_output_of_keys_that_are_joins_of_their_own() {
    for name in ["euclidean", "levenshtein", "jaccard"] {
        let [threshold, _, best] = with_and_without_k(name.parse().unwrap(), 40);
        for (predicates, queries) in [(&threshold, None), (&threshold, Some(50)), (&best, None)] {
            // Some keys have fewer items than k.
            let case = Case::new(predicates.clone(), queries, 130, 3);
            SETUPS[1..3].iter().for_each(|setup| _ = case.expected.check(setup, case.join(setup)));
        }
    }
}

#[test]
fn boxes_own_radii_and_indexes() {
    let measure: AnyMeasure = "manhattan".parse().unwrap();
    let own_radii = measure.within_each(Vec::from_iter((0..150).map(|id| f64::from(id % 4))));
    let boxed = |k| measure.nearest(k).periodic([9.0, 0.0]);
    for predicates in [[own_radii.clone(), own_radii], [boxed(4), boxed(999)]] {
        let case = Case::new(predicates, None, 150, 6);
        for setup in &SETUPS[..2] {
            case.check_pairs(case.join(setup));
        }
    }
    for measure in ["cosine", "indel", "sparse-cosine"] {
        let [.., best] = with_and_without_k(measure.parse().unwrap(), 2);
        let case = Case::new(best, Some(20), 200, 3);
        let ((left, left_keys), (right, keys)) = (case.left.as_ref().unwrap(), &case.right);
        for setup in &SETUPS[..2] {
            let index = setup.engine.index(right, case.predicate.clone()).wait().unwrap();
            case.check_pairs(index.join(left).by_sides(left_keys, keys));
        }
    }
}

#[test]
fn the_work_follows_the_pairs_inside_the_keys() {
    let mut random = Rng::with_seed(1);
    let points = Vectors::shared(Vec::from_iter((0..120_000).map(|_| random.f32())), 2).unwrap();
    let join = SETUPS[0].engine.self_join(&points, Euclidean.within(9.0));
    let pairwise = Keys::new(&Vec::from_iter((0..60_000).map(|id| id / 2))).unwrap();
    let count = join.by(&pairwise).count().wait().unwrap();
    assert_eq!((count.get(), count.stats().distance_evaluations()), (30_000, None));
    assert!(count.stats().candidates() <= 120_000 && count.stats().block_pairs() == 1);

    // A large key gets an index, and small ones beside it are scanned.
    let key = |id: u32| if id < 50_000 { id % 2 } else { id / 10 };
    let keys = Keys::new(&Vec::from_iter((0..60_000).map(key))).unwrap();
    let join = SETUPS[0].engine.self_join(&points, Euclidean.within(0.01));
    let mut expected = Vec::from_iter(join.clone().pairs().wait().unwrap().iter());
    expected.retain(|&(a, b)| key(a) == key(b));
    assert!(join.clone().by(&keys).plan().unwrap().to_string().contains("of 2 keys"));
    let pairs = join.by(&keys).pairs().wait().unwrap();
    assert!(pairs.iter().eq(expected) && pairs.stats().candidates() < 20_000_000);
}

#[test]
fn totals_and_clusters_stay_within_the_keys() {
    // A mass of copies is joined as one item, which has to stand for those of one key alone.
    let names =
        Strings::shared(Vec::from_iter((0..1200).map(|id| ["ab", "abc"][id / 900]))).unwrap();
    let keys = Keys::new(&Vec::from_iter((0..1200).map(|id| [Some("x"), Some("y"), None][id % 3])))
        .unwrap();
    let labels = Vec::from_iter((0..1200).map(|id| if id % 3 == 2 { id } else { id % 3 }));
    for engine in engines() {
        let join = || engine.self_join(&names, Levenshtein.within(1)).by(&keys);
        assert_eq!(join().groups().wait().unwrap().labels(), labels);
        assert_eq!(join().representatives().wait().unwrap().labels(), labels);
        assert_eq!(join().dbscan(400).wait().unwrap().labels()[..3], [0, 1, -1]);
        assert_eq!(join().dbscan(401).wait().unwrap().count(), 0);
        assert_eq!(join().counts().wait().unwrap().as_slice()[..3], [399, 399, 0]);
        assert_eq!(
            join().count_at(&[0.0, 1.0]).wait().unwrap().as_slice(),
            [300 * 299 + 100 * 99, 400 * 399]
        );
    }
}

#[test]
fn integers_compare_by_value_and_bad_keys_are_refused() {
    let (engine, points) = (&SETUPS[0].engine, Vectors::shared(vec![0.0, 0.0], 1).unwrap());
    let (two, own) = (
        engine.join(&points, &points, Euclidean.within(1.0)),
        engine.self_join(&points, Euclidean.within(1.0)),
    );
    let (signed, unsigned) = (Keys::new(&[-1i64, 7]).unwrap(), Keys::new(&[u64::MAX, 7]).unwrap());
    assert!(two.clone().by_sides(&signed, &unsigned).pairs().wait().unwrap().iter().eq([(1, 1)]));
    let (texts, none) = (Keys::new(&["7", ""]).unwrap(), Keys::new(&[None::<&str>; 2]).unwrap());
    assert_eq!(two.clone().by_sides(&signed, &none).count().wait().unwrap().get(), 0);
    let short = Keys::new(&[1]).unwrap();
    for (join, kind, words) in [
        (
            two.clone().by_sides(&signed, &texts),
            ErrorKind::InvalidInput,
            "integers, and those of the other texts",
        ),
        (
            two.clone().by_sides(&signed, &short),
            ErrorKind::InvalidInput,
            "1 keys for 2 right items",
        ),
        (own.clone().by(&short), ErrorKind::InvalidInput, "1 keys for 2 items"),
        (two.by(&signed), ErrorKind::InvalidOption, "the keys of each"),
        (own.by_sides(&signed, &signed), ErrorKind::InvalidOption, "one input"),
    ] {
        assert_error(join.count().wait(), kind, words);
    }
}
