//! What joins on strings and bits refuse.

use simjoin::{Algorithm, Bits, Engine, ErrorKind, Filter, Hamming, Levenshtein, Strings, Tuning};

use super::table::strings;
use crate::bad_input::assert_error;

#[test]
fn a_similarity_outside_its_range() {
    let count = |least| {
        Engine::new().self_join(&strings(&["a"]), Levenshtein.at_least(least)).count().wait()
    };
    for zero in [0.0, -0.0, 1e-12] {
        assert_error(
            count(zero),
            ErrorKind::InvalidOption,
            "every pair has a similarity of at least 0",
        );
    }
    for wrong in [-0.5, 1.01, 80.0, f64::NAN, f64::INFINITY] {
        assert_error(count(wrong), ErrorKind::InvalidOption, "above 0 and up to 1");
    }
}

#[test]
fn a_string_past_the_limit_names_its_row() {
    let longest = "é".repeat(1 << 20);
    assert!(Strings::new(&[&longest]).is_ok());
    let error = Strings::new(&["a".into(), longest + "é"]).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::InvalidInput, Some(1)));
    assert!(error.to_string().contains("1048577 characters, and a string may have 1048576"));
}

#[test]
fn options_that_do_not_apply() {
    let join = |predicate| Engine::new().self_join(&strings(&["a", "b"]), predicate);
    let refuses = |join: simjoin::Join, words| {
        assert_error(join.count().wait(), ErrorKind::InvalidOption, words)
    };
    for algorithm in [Algorithm::Lc, Algorithm::Sss] {
        refuses(join(Levenshtein.at_least(0.5)).algorithm(algorithm), "triangle inequality");
        refuses(join(Levenshtein.most_similar(1)).algorithm(algorithm), "triangle inequality");
    }
    let within = || join(Levenshtein.within(1));
    refuses(join(Levenshtein.nearest(0)), "k must be 1 or more");
    refuses(within().algorithm(Algorithm::Grid), "is for vectors");
    refuses(within().tuning(Tuning::new().filter(Filter::Products)), "for vectors");
    refuses(within().tuning(Tuning::new().segments_per_key(4)), "1 to 3 segments");
    refuses(within().algorithm(Algorithm::Lc).tuning(Tuning::new().lc_bucket_size(0)), "not 0");
    refuses(within().algorithm(Algorithm::Sss).tuning(Tuning::new().sss_max_pivots(0)), "1 to 256");
    refuses(within().algorithm(Algorithm::Sss).tuning(Tuning::new().sss_alpha(f64::NAN)), "alpha");
}

#[test]
fn bits_of_a_wrong_shape() {
    assert_error(Bits::new(&[1u8, 2, 3], 2), ErrorKind::InvalidInput, "not a whole number of rows");
    assert_error(Bits::new(&[1u8], 0), ErrorKind::InvalidInput, "not 0 words");
    assert_error(Bits::new::<u64>(&[], usize::MAX), ErrorKind::InvalidInput, "2^24 bits");
    let wide = Bits::new(&[0u64], 1).unwrap();
    for other in [Bits::new(&[0u8; 4], 4).unwrap(), Bits::new(&[0u8; 8], 8).unwrap()] {
        let count = Engine::new().join(&wide, &other, Hamming.within(1)).count().wait();
        assert_error(
            count,
            ErrorKind::InvalidInput,
            "the left bit strings have 64 bits in words of 64",
        );
    }
}
