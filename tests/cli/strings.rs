//! `simjoin strings`, and bit strings under `radius` and `knn`.

use crate::Desk;
use crate::formats::npy;

const NAMES: &str = "Meyer\nMaier\n\nMeier\nMüller\n\n";

#[test]
fn distances_similarities_and_the_best() {
    let desk = Desk::new();
    desk.put("a", NAMES).put("b", "Muller\nleft,right");
    for device in ["cpu", "gpu"] {
        let run = |arguments: &str| desk.run(&format!("strings {arguments} --device {device}"));
        run("a --max-distance 1").prints("left,right\n0,3\n1,3\n");
        run("b a -k 1 --distances").prints("left,right,distance\n0,4,1.0\n1,0,8.0\n");
        run("b a --min-similarity 5/6 --distances")
            .prints("left,right,similarity\n0,4,0.8333333333333334\n");
    }
    desk.run("strings a --max-distance 99999999999 --count").prints("6\n");
    desk.run("strings a --max-distance 1 -k 1").prints("left,right\n0,3\n1,3\n3,0\n");
    desk.run("strings a --min-similarity 0.8 -k 1 --unordered")
        .prints("left,right\n0,3\n1,3\n3,0\n");
    for algorithm in ["nested-loop", "lc", "sss", "signatures", "segments"] {
        let stats = desk
            .run(&format!("strings a --max-distance 2 --algorithm {algorithm} --stats"))
            .stats();
        assert!(stats["algorithm"] == algorithm && stats["results"] == 3, "{stats}");
        assert!(stats["distance_evaluations"].as_u64().unwrap() >= 3);
    }
}

#[test]
fn insertions_and_deletions() {
    let desk = Desk::new();
    desk.put("a", "Meyer\nMeier\nMeyers\n");
    for device in ["cpu", "gpu"] {
        desk.run(&format!(
            "strings a --measure indel --min-similarity 0.8 --distances --device {device}"
        ))
        .prints("left,right,similarity\n0,1,0.8\n0,2,0.9090909090909091\n");
    }
    desk.run("strings a --measure indel --max-distance 1 --save-index saved").prints("");
    desk.run("strings saved --measure indel --max-distance 1").prints("left,right\n0,2\n");
    desk.run("strings saved --max-distance 1").fails(1, "measure indel, not levenshtein");
    desk.run("strings a --measure jaccard -k 1").fails(2, "levenshtein, indel");
}

#[test]
fn fingerprints_under_tanimoto() {
    let desk = Desk::new();
    desk.put("a", "0f\n0e\n00\nc1\nf0\n");
    let run = |arguments: &str| desk.run(&format!("{arguments} --metric tanimoto"));
    for device in ["cpu", "gpu"] {
        run(&format!("radius a --min-similarity 0.4 --distances --device {device}"))
            .prints("left,right,similarity\n0,1,0.75\n3,4,0.4\n");
        run(&format!("knn a -k 2 --device {device}"))
            .prints("left,right\n0,1\n0,3\n1,0\n3,4\n3,0\n4,3\n");
    }
    run("radius a --count-at 0.1,0.5").prints("similarity,pairs\n0.1,3\n0.5,1\n");
    run("radius a --min-similarity 0.7 --save-index saved").prints("");
    run("radius a saved --min-similarity 0.7 --count").prints("6\n");
    run("radius a --radius 1").fails(2, "hamming have a --radius");
    run("radius a --min-similarity 0").fails(2, "every pair");
    run("radius a --min-similarity 0.5 --algorithm lc").fails(1, "cannot serve");
}

#[test]
fn line_endings_a_mark_and_spaces() {
    let desk = Desk::new();
    desk.put("a", "\u{feff}ab\r\n\r\nab\r\nab \nab").put("empty", "");
    desk.run("strings a --max-distance 0").prints("left,right\n0,2\n0,4\n2,4\n");
    desk.run("strings a empty -k 1").prints("left,right\n");
}

#[test]
fn bad_text_names_its_line() {
    let desk = Desk::new();
    desk.put("a", NAMES)
        .put("latin", b"one\n\nM\xfcller\n")
        .put("long", format!("\na\n{}", "x".repeat(1 << 21)));
    desk.run("strings latin --max-distance 1").fails(1, "latin: line 3 is not UTF-8");
    desk.run("strings a long -k 1")
        .fails(1, "long: line 3 holds 2097152 characters, and a string may have 1048576");
    desk.run("strings a").fails(2, "--max-distance");
    desk.run("strings a --max-distance 1.5").fails(2, "whole number");
    desk.run("strings a --max-distance 1 --min-similarity 0.5").fails(2, "cannot be used with");
    desk.run("strings a --min-similarity 0").fails(2, "every pair");
    desk.run("strings a --min-similarity 80").fails(2, "up to 1");
    desk.run("strings a --min-similarity 0.5 --algorithm lc").fails(1, "triangle inequality");
}

#[test]
fn hashes_as_hex_bytes_or_words() {
    let (desk, hashes) =
        (Desk::new(), [0x00ff_0000_0000_0001u64, 0xffff_0000_ffff_0000, 0x00ff_0000_0000_0302]);
    desk.put("hex", "00ff000000000001\n0xFFFF0000ffff0000\n00ff000000000302\n")
        .put("bytes.npy", npy("|u1", false, "(3, 8)", hashes.map(u64::to_be_bytes).as_flattened()))
        .put("words.npy", npy("<u8", false, "(3,)", hashes.map(u64::to_le_bytes).as_flattened()));
    for file in ["hex", "bytes.npy", "words.npy"] {
        desk.run(&format!("radius {file} --metric hamming --radius 4.5 --distances"))
            .prints("left,right,distance\n0,2,4.0\n");
        desk.run(&format!("radius hex {file} --metric hamming --radius 0"))
            .prints("left,right\n0,0\n1,1\n2,2\n");
    }
    desk.run("knn hex --metric hamming -k 1 --device gpu").prints("left,right\n0,2\n1,0\n2,0\n");
    desk.put("odd", "abc\n\nabd\n")
        .run("radius odd --metric hamming --radius 1")
        .prints("left,right\n0,2\n");
}

#[test]
fn bad_hashes() {
    let desk = Desk::new();
    desk.put("wrong", "ab\n\nag\n")
        .put("ragged", "ab\nabc\n")
        .put("short", "ab\n")
        .put("long", "abcd\n");
    desk.put("floats.npy", npy("<f4", false, "(1,)", &[0; 4]));
    let run = |files: &str| desk.run(&format!("radius {files} --metric hamming --radius 1"));
    run("wrong").fails(1, "line 3 has 'g'");
    run("ragged").fails(1, "line 2 has 3 digits");
    run("short long").fails(1, "the left bit strings have 8 bits");
    run("floats.npy").fails(1, "uint8 or uint64");
    run("floats.npy --columns a").fails(1, "no named columns");
}
