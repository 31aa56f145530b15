//! `--save-index`, and an index file in place of an input.

use simjoin::{Engine, Jaccard, Levenshtein, Sets, Strings};

use crate::Desk;
use crate::formats::gzip;

#[test]
fn an_index_answers_as_its_file_did() {
    let desk = Desk::new();
    desk.put("table", "id,x,y\np,0,0\nq,9,1\nr,3,4\n").put("point", "3,3\n");
    desk.put("words", "Tale\n\ntall tale\nTALL\n")
        .put("typed", "taLe\n")
        .put("hashes", "00\nff\n01\n");
    let cases = [
        (
            "radius",
            "table",
            "point",
            "--radius 5",
            " --id-column id --algorithm lc",
            " --right-id-column id",
        ),
        (
            "knn",
            "table",
            "point",
            "-k 1 --metric manhattan",
            " --columns x,y",
            " --right-columns x,y",
        ),
        ("radius", "hashes", "hashes", "--radius 1 --metric hamming", "", ""),
        (
            "strings",
            "words",
            "typed",
            "--max-distance 1",
            " --ignore-case --algorithm sss",
            " --ignore-case",
        ),
        (
            "sets",
            "words",
            "typed",
            "--threshold 0.4",
            " --qgrams 2 --ignore-case",
            " --qgrams 2 --ignore-case",
        ),
    ];
    for (command, data, queries, predicate, saving, plain) in cases {
        desk.run(&format!("{command} {data} {predicate}{saving} --save-index saved")).prints("");
        desk.put("packed", gzip(&std::fs::read(desk.path("saved")).unwrap()));
        let (alone, joined) = (
            desk.run(&format!("{command} {data} {predicate}{saving}")).out,
            desk.run(&format!("{command} {queries} {data} {predicate}{plain}")).out,
        );
        assert!(alone.lines().count() > 1 && joined.lines().count() > 1, "{command}");
        desk.run(&format!("{command} saved {predicate}")).prints(&alone);
        desk.run(&format!("{command} {queries} packed {predicate}")).prints(&joined);
    }
    desk.run("sets typed saved --threshold 1 --qgrams 3").fails(1, "saved without this --qgrams");
    desk.run("sets saved --threshold 1 --measure dice").fails(1, "measure jaccard, not dice");
    let whole = std::fs::read(desk.path("saved")).unwrap();
    desk.put("saved", &whole[..whole.len() - 1])
        .run("sets saved --threshold 1")
        .fails(1, "truncated");
}

/// It was written by the first release, and is never written again.
#[test]
fn a_stored_index_keeps_its_ids_and_form() {
    let desk = Desk::new();
    desk.put("saved", include_bytes!("files/names.v1.sjx")).put("typed", "ZOE\u{308}\n");
    desk.run("strings typed saved --max-distance 0").prints("left,right\n0,k3\n");
}

#[test]
fn an_index_brings_its_box_and_its_order_of_columns() {
    let desk = Desk::new();
    desk.put("ring", "0.5\n9.5\n")
        .run("radius ring --radius 1 --period 10 --save-index saved")
        .prints("");
    desk.run("radius saved --radius 1 --count").prints("1\n");
    desk.run("radius saved --radius 1 --count --period 0").prints("0\n");
    desk.put("stars", include_bytes!("../joins/files/f32.v1.sjx"));
    desk.run("radius stars --radius 1 --metric angular").fails(1, "longitude first");
}

#[test]
fn an_index_on_the_left_brings_its_space_too() {
    let desk = Desk::new();
    desk.put("a", "0.5\n").put("b", "9.5\n").put("pole", "90,0\n").put("equator", "0,0\n");
    desk.run("radius a --radius 1 --period 10 --save-index boxed").prints("");
    desk.run("radius b --radius 1 --save-index open").prints("");
    desk.run("radius boxed b --radius 1 --count").prints("1\n");
    desk.run("radius boxed open --radius 1").fails(1, "differ in --period");
    desk.run("radius open boxed --radius 1 --period 10 --count").prints("1\n");

    let places = "--radius 2 --metric haversine";
    desk.run(&format!("radius pole {places} --sphere-radius 1 --save-index unit")).prints("");
    desk.run(&format!("radius equator {places} --save-index earth")).prints("");
    desk.run(&format!("radius unit equator {places} --count")).prints("1\n");
    desk.run(&format!("radius unit earth {places}")).fails(1, "differ in --sphere-radius");
    desk.put("stars", include_bytes!("../joins/files/f32.v1.sjx"));
    desk.run("radius stars pole --radius 1 --metric angular").fails(1, "longitude first");
}

#[test]
fn two_indexes_need_one_form_of_texts() {
    let desk = Desk::new();
    desk.put("words", "Paris\n");
    for flag in ["--ignore-case", "--no-normalize", "--qgrams 2"] {
        desk.run("sets words --threshold 1 --save-index plain").prints("");
        desk.run(&format!("sets words --threshold 1 {flag} --save-index other")).prints("");
        for sides in ["plain other", "other plain"] {
            let name = flag.trim_end_matches(" 2");
            desk.run(&format!("sets {sides} --threshold 1")).fails(1, &format!("differ in {name}"));
        }
        desk.run("sets other other --threshold 1 --count").prints("1\n");
    }
}

#[test]
fn a_programs_index_meets_texts_as_they_are() {
    let (desk, engine, texts) = (Desk::new(), Engine::new(), ["Cafe\u{301}"]);
    let strings = engine.index(&Strings::new(&texts).unwrap(), Levenshtein.within(0)).wait();
    strings.unwrap().save(desk.path("strings")).unwrap();
    let sets = engine.index(&Sets::qgrams(&texts, 2).unwrap(), Jaccard.at_least(1.0)).wait();
    sets.unwrap().save(desk.path("sets")).unwrap();
    desk.put("typed", texts[0]);
    desk.run("strings typed strings --max-distance 0 --count").prints("1\n");
    desk.run("strings typed strings --max-distance 0 --ignore-case").fails(1, "saved without");
    desk.run("sets typed sets --threshold 1 --count").prints("1\n");
    desk.run("sets typed sets --threshold 1 --qgrams 3").fails(1, "saved without");
}
