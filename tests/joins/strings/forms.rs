//! Sorting tokens and stripping punctuation.

use simjoin::{
    AnyItems, AnyMeasure, ErrorKind, Indel, Jaccard, Sets, SparseCosine, SparseVectors, TextForm,
};

use super::table::strings;
use crate::bad_input::assert_error;
use crate::setups::{SETUPS, engines};

const PEOPLE: [&str; 3] = ["Smith, Jane", "O’Neil — Ann", "Smith,John"];
const TYPED: [&str; 2] = ["John  Smith!", "Ann O'Neil"];

fn both() -> TextForm {
    TextForm::new().strip_punctuation().sort_tokens()
}

#[test]
fn what_each_option_does() {
    let (strip, sort) = (TextForm::new().strip_punctuation(), TextForm::new().sort_tokens());
    assert_eq!(TextForm::new().apply(" b,  a "), " b,  a ");
    assert_eq!(strip.apply(" «b»,\ta+c_d… €5 "), "b a c d 5");
    assert_eq!(sort.apply(" b, é\ta Z "), "Z a b, é");
    assert_eq!(both().apply("--"), "");
    // Combining marks belong to their words.
    assert_eq!(strip.apply("हिन्दी e\u{301}!"), "हिन्दी e\u{301}");
}

#[test]
fn queries_get_the_form_of_the_right_side_and_of_a_saved_index() {
    let people = strings(&PEOPLE).with_missing([0]).unwrap().in_form(both()).unwrap();
    assert_eq!((people.get(0), people.get(2)), (None, Some("John Smith")));
    for engine in engines() {
        let mut file = Vec::new();
        engine.index(&people, Indel.within(0)).wait().unwrap().write_to(&mut file).unwrap();
        let loaded = engine.read_index::<Indel>(&file[..]).wait().unwrap();
        assert_eq!((file[8], loaded.items().form(), loaded.items().get(0)), (3, both(), None));
        for join in
            [engine.join(&strings(&TYPED), &people, Indel.within(0)), loaded.join(&strings(&TYPED))]
        {
            assert_eq!(Vec::from_iter(join.pairs().wait().unwrap().iter()), [(0, 2), (1, 1)]);
        }
    }
}

#[test]
fn sets_and_weights_cut_their_queries_in_their_own_form() {
    let (engine, grams) = (&SETUPS[0].engine, Sets::qgrams_in_form(&PEOPLE, 3, both()).unwrap());
    let weights = SparseVectors::tfidf(&grams).unwrap();
    let plain = Sets::qgrams(&TYPED, 3).unwrap();
    let cases: [(AnyItems, AnyItems, _); 2] = [
        (
            SparseVectors::tfidf(&plain).unwrap().into(),
            weights.into(),
            SparseCosine.at_least(1.0).into_any(),
        ),
        (plain.into(), grams.into(), Jaccard.at_least(1.0).into_any()),
    ];
    for (plain, items, predicate) in cases {
        let mut file = Vec::new();
        engine.index(&items, predicate).wait().unwrap().write_to(&mut file).unwrap();
        let loaded = engine.read_index::<AnyMeasure>(&file[..]).wait().unwrap();
        let typed: AnyItems = match loaded.items() {
            AnyItems::Sets(sets) => sets.tokenize(&TYPED).unwrap().into(),
            AnyItems::SparseVectors(weights) => weights.tokenize(&TYPED).unwrap().into(),
            other => panic!("{other:?}"),
        };
        assert_eq!(
            Vec::from_iter(loaded.join(&typed).pairs().wait().unwrap().iter()),
            [(0, 2), (1, 1)]
        );
        assert_error(loaded.join(&plain).count().wait(), ErrorKind::InvalidInput, "`tokenize`");
    }
}
