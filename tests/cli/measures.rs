//! Swaps, Jaro-Winkler, TF-IDF, the inner product, and the options on words.

use crate::Desk;

#[test]
fn swaps_and_jaro_winkler() {
    let desk = Desk::new();
    desk.put("a", "Martha\nMarhta\nzzz\n");
    desk.run("strings a --measure osa --max-distance 1").prints("left,right\n0,1\n");
    desk.run("strings a --measure jaro-winkler --min-similarity 173/180")
        .prints("left,right\n0,1\n");
    let best = "left,right,similarity\n0,1,0.9611111111111111\n1,0,0.9611111111111111\n2,0,0.0\n";
    desk.run("strings a --measure jaro-winkler -k 1 --distances").prints(best);
    desk.run("strings a --measure jaro-winkler --max-distance 1").fails(2, "has no distance");
}

#[test]
fn sorted_tokens_and_stripped_punctuation_stay_with_an_index() {
    let desk = Desk::new();
    desk.put("people", "Smith, Jane\n--\nSmith,John\n").put("typed", "?\nJohn Smith.\n");
    let (found, both) = ("left,right\n1,2\n", "--sort-tokens --strip-punctuation");
    for join in [
        "strings {} --max-distance 0",
        "sets {} --qgrams 3 --min-similarity 1",
        "sets {} --measure tfidf --qgrams 3 --min-similarity 1",
    ] {
        let run = |files: &str, flags: &str| {
            desk.run(format!("{} {flags}", join.replace("{}", files)).trim())
        };
        run("typed people", both).prints(found);
        run("typed people", "--sort-tokens").prints("left,right\n");
        run("people", &format!("{both} --save-index both.sjx")).prints("");
        run("typed both.sjx", "").prints(found);
        run("people", "--save-index plain.sjx").prints("");
        run("typed plain.sjx", "--sort-tokens").fails(1, "saved without --sort-tokens");
    }
}

#[test]
fn tfidf_weighs_rare_words_and_an_index_keeps_the_weights() {
    let desk = Desk::new();
    desk.put("products", "black camera x\nblack camera y\nblack camera z\nzoom lens hood\n");
    desk.put("offers", "unseen black zoom\nunknown\n");
    desk.run("sets offers products -k 1").prints("left,right\n0,0\n");
    let by_weights = "left,right\n0,3\n";
    desk.run("sets offers products -k 1 --measure tfidf").prints(by_weights);
    desk.run("sets products -k 1 --measure tfidf --save-index products.sjx").prints("");
    desk.run("sets offers products.sjx --min-similarity 0.4 --measure tfidf").prints(by_weights);
    desk.run("sets offers -k 1 --measure tfidf --save-index offers.sjx").prints("");
    desk.run("sets offers.sjx products -k 1 --measure tfidf").prints(by_weights);
}

#[test]
fn sets_need_one_threshold_or_a_k() {
    let desk = Desk::new();
    desk.put("a", "a b\na\n");
    desk.run("sets a --min-similarity 1/2").prints("left,right\n0,1\n");
    desk.run("sets a --min-similarity 0").fails(2, "'--min-similarity'");
    desk.run("sets a --min-similarity 0.5 --threshold 0.5").fails(2, "cannot be used with");
    desk.run("sets a").fails(2, "--min-similarity");
}

#[test]
fn the_inner_product_has_any_threshold() {
    let desk = Desk::new();
    desk.put("a.csv", "x,y\n1,0\n3,4\n-2,0\n");
    let best = "left,right,similarity\n0,1,3.0\n1,0,3.0\n2,0,-2.0\n";
    desk.run("knn a.csv -k 1 --metric inner-product --distances").prints(best);
    desk.run("radius a.csv --metric inner-product --min-similarity 3").prints("left,right\n0,1\n");
    desk.run("radius a.csv --metric inner-product --min-similarity -2 --count").prints("2\n");
    desk.run("radius a.csv --metric inner-product --radius 1").fails(2, "--radius");
}
