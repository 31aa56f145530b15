//! Saving and loading an index. The files under `tests/joins/files` were written by the first
//! release of their format version, and are never written again.

use std::path::PathBuf;

use simjoin::{
    Algorithm, Angular, Bits, Cosine, Engine, ErrorKind, Euclidean, Hamming, Index, Jaccard, Join,
    Levenshtein, Measure, Overlap, PairParts, Predicate, Sets, Strings, Vectors,
};

use crate::bad_input::assert_error;
use crate::oracle::Points;
use crate::setups::SETUPS;

const METRIC_INDEXES: [Algorithm; 2] = [Algorithm::Lc, Algorithm::Sss];

fn pairs(join: Join) -> PairParts {
    join.distances().pairs().wait().unwrap().into_parts()
}

fn bytes_of<M: Measure>(index: &Index<M>) -> Vec<u8> {
    let mut bytes = Vec::new();
    index.write_to(&mut bytes).unwrap();
    bytes
}

/// The stored file, and a new one, answer as the items themselves do on any engine.
fn check<M: Measure>(
    name: &str,
    items: &M::Items<'static>,
    predicate: Predicate<M>,
    built: &[Algorithm],
) {
    let (cpu, folder) = (&SETUPS[0].engine, tempfile::tempdir().unwrap());
    let expected = pairs(cpu.join(items, items, predicate.clone()));
    assert!(!expected.left.is_empty());
    let index =
        SETUPS[1].engine.index(items, predicate).wait().unwrap().with_metadata(name.as_bytes());
    built
        .iter()
        .for_each(|&algorithm| index.self_join().algorithm(algorithm).prepare().wait().unwrap());
    let stored = PathBuf::from(format!("tests/joins/files/{name}.v1.sjx"));
    index.save(folder.path().join("new")).unwrap();
    for (path, setup) in
        [(&stored, &SETUPS[0]), (&stored, &SETUPS[2]), (&folder.path().join("new"), &SETUPS[0])]
    {
        let loaded = setup.engine.load_index::<M>(path).wait().unwrap();
        assert_eq!(loaded.metadata(), name.as_bytes());
        let before = bytes_of(&loaded);
        for &algorithm in built.iter().chain(&[Algorithm::Auto]) {
            assert!(
                pairs(loaded.join(items).algorithm(algorithm)) == expected,
                "{name}, {algorithm}, {}",
                setup.name
            );
        }
        // A structure that had been built anew would be saved beside the loaded one.
        assert!(
            bytes_of(&loaded) == before && before.len() as u64 == path.metadata().unwrap().len(),
            "{name}"
        );
    }
}

fn words() -> Vec<String> {
    (0..120u32).map(|at| format!("{} é{:x}", at * at % 37, at * 2_654_435 % 4096)).collect()
}

#[test]
fn vectors_of_every_type() {
    let values: Vec<u8> = (0..300u32).map(|at| (at * at * 7 % 101 + 1) as u8).collect();
    let floats: Vec<f64> = values.iter().map(|&value| f64::from(value) / 7.0).collect();
    let points = Vectors::shared(floats.clone(), 3).unwrap();
    check("f64", &points, Euclidean.within(4.0), &METRIC_INDEXES);
    check("periodic", &points, Euclidean.within(3.0).periodic([9.0, 0.0, 0.0]), &[Algorithm::Lc]);
    check("radii", &points, Euclidean.within_each(&floats[..100]), &[]);
    let singles: Vec<f32> = floats.iter().map(|&value| value as f32).collect();
    check(
        "f32",
        &Vectors::shared(singles, 2).unwrap(),
        Angular::ra_dec().within(3.0),
        &[Algorithm::Sss],
    );
    let halves: Vec<u16> =
        floats.iter().map(|&value| half::f16::from_f64(value).to_bits()).collect();
    check("f16", &Vectors::shared_f16_bits(halves, 3).unwrap(), Cosine.at_least(0.99), &[]);
    let signed: Vec<i8> = values.iter().map(|&value| value as i8 - 50).collect();
    check("i8", &Vectors::shared(signed, 3).unwrap(), Euclidean.nearest(4), &[]);
    check("u8", &Vectors::shared(values, 3).unwrap(), Euclidean.within(20.0), &[]);
}

#[test]
fn strings_and_bits() {
    let strings = Strings::shared(words()).unwrap();
    check("strings", &strings, Levenshtein.within(2), &METRIC_INDEXES);
    check("similar-strings", &strings, Levenshtein.at_least(0.6).nearest(2), &[]);
    let hashes: Vec<u16> = (0..120u32).map(|at| (at * 2_654_435 % 65_521) as u16).collect();
    check("bits", &Bits::shared(hashes, 1).unwrap(), Hamming.nearest(3), &[Algorithm::Lc]);
}

#[test]
fn sets_keep_their_vocabulary_and_tokeniser() {
    let texts = words();
    check("qgrams", &Sets::qgrams(&texts, 2).unwrap(), Jaccard.at_least(0.4), &[]);
    check("words", &Sets::words(&texts).unwrap(), Jaccard.at_least(0.3), &[]);
    let tokens: Vec<u32> = (0..300).map(|at| at * at % 23 * 100_000_000).collect();
    let offsets: Vec<u64> = (1..=75).map(|at| 4 * at).collect();
    check(
        "integer-sets",
        &Sets::shared_offsets(tokens, offsets).unwrap(),
        Overlap.at_least(3),
        &[],
    );

    let loaded =
        Engine::new().load_index::<Jaccard>("tests/joins/files/qgrams.v1.sjx").wait().unwrap();
    let saved = loaded.predicate();
    assert_eq!((saved.threshold(), saved.is_similarity(), saved.k()), (0.4, true, None));
    let typed = loaded.items().tokenize(&["new", &texts[7]]).unwrap();
    let best = loaded.with_predicate(Jaccard.at_least(1.0)).join(&typed).pairs().wait().unwrap();
    assert_eq!(best.iter().collect::<Vec<_>>(), [(1, 7)]);
    assert_error(
        Sets::new(&[[1]]).unwrap().tokenize(&["a"]),
        ErrorKind::InvalidInput,
        "given as tokens",
    );
}

/// Gives `bytes` the right checksums.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let end = bytes.len() - 4;
    let (header, body) = (crc32fast::hash(&bytes[..20]), crc32fast::hash(&bytes[24..end]));
    bytes[20..24].copy_from_slice(&header.to_le_bytes());
    bytes[end..].copy_from_slice(&body.to_le_bytes());
    bytes
}

#[test]
fn damaged_truncated_newer_and_foreign_files() {
    let (whole, folder) =
        (std::fs::read("tests/joins/files/strings.v1.sjx").unwrap(), tempfile::tempdir().unwrap());
    let refused = |bytes: &[u8], words| {
        std::fs::write(folder.path().join("index"), bytes).unwrap();
        assert_error(
            Engine::new().load_index::<Levenshtein>(folder.path().join("index")).wait(),
            ErrorKind::InvalidFile,
            words,
        );
        assert_error(
            Engine::new().read_index::<Levenshtein>(bytes).wait(),
            ErrorKind::InvalidFile,
            words,
        );
    };
    for at in (8..120).chain((120..whole.len()).step_by(97)).chain([whole.len() - 1]) {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        refused(&flipped, "damaged");
        refused(&whole[..at], "truncated");
    }
    refused(b"", "truncated");
    refused(b"left,right\n", "not a simjoin index");
    let changed = |at: usize, bytes: &[u8]| {
        sealed([&whole[..at], bytes, &whole[at + bytes.len()..]].concat())
    };
    refused(&changed(8, &[4]), "version 4, which is newer");
    refused(&changed(12, &[0xff; 8]), "truncated");
    assert_error(
        Engine::new().read_index::<Hamming>(&whole[..]).wait(),
        ErrorKind::InvalidFile,
        "measure levenshtein, not hamming",
    );
    assert_error(Engine::new().load_index::<Hamming>("missing").wait(), ErrorKind::Io, "missing");
}

/// With the right checksums, a file may hold anything. It must never lead to a panic.
#[test]
fn files_with_any_contents() {
    fn fuzz<M: Measure>(name: &str, algorithms: &[Algorithm]) {
        let whole = std::fs::read(format!("tests/joins/files/{name}.v1.sjx")).unwrap();
        let rounds =
            std::env::var("SIMJOIN_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
        for mut random in (0..rounds).map(fastrand::Rng::with_seed) {
            let (mut bytes, end) =
                (whole.clone(), if random.bool() { 200 } else { whole.len() - 12 });
            let word = [0, 1, 2, u64::MAX, f64::NAN.to_bits(), random.u64(..), random.u64(..300)]
                [random.usize(..7)];
            let (at, len) = (random.usize(24..end), [1, 4, 8][random.usize(..3)]);
            bytes[at..at + len].copy_from_slice(&word.to_le_bytes()[..len]);
            match SETUPS[0].engine.read_index::<M>(&sealed(bytes)[..]).wait() {
                Ok(index) => algorithms
                    .iter()
                    .for_each(|&it| drop(index.self_join().algorithm(it).count().wait())),
                Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidFile, "{error}"),
            }
        }
    }
    fuzz::<Euclidean>("f64", &METRIC_INDEXES);
    fuzz::<Euclidean>("periodic", &[Algorithm::Auto, Algorithm::Lc]);
    fuzz::<Angular>("f32", &[Algorithm::Sss]);
    fuzz::<Levenshtein>("strings", &METRIC_INDEXES);
    fuzz::<Hamming>("bits", &[Algorithm::Lc]);
    fuzz::<Jaccard>("qgrams", &[Algorithm::Auto]);
}

#[test]
fn a_failed_save_leaves_the_former_file() {
    let (folder, points) = (tempfile::tempdir().unwrap(), Points::cloud(1, 0, 2).vectors());
    let (index, path) = (
        Engine::new().index(&points, Euclidean.within(1.0)).wait().unwrap(),
        folder.path().join("index"),
    );
    index.save(&path).unwrap();
    assert_error(
        index.with_predicate(Euclidean.within(-1.0)).save(&path),
        ErrorKind::InvalidOption,
        "radius",
    );
    assert_error(index.save(folder.path().join("missing/index")), ErrorKind::Io, "missing");
    assert_error(index.write_to(&mut [0; 30][..]), ErrorKind::Io, "cannot write");
    assert!(Engine::new().load_index::<Euclidean>(&path).wait().unwrap().items().is_empty());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
