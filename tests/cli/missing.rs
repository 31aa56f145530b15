//! Missing values, `--missing` and `--skip-missing`.

use crate::Desk;
use crate::formats::{PAIRS, npy};

#[test]
fn a_marker_among_texts_matches_nothing_once_it_is_named() {
    let desk = Desk::new();
    desk.put("table", "\"id\",\"name\"\n1,\"Ann\"\n2,NA\n").put("lines", "Ann\nNA\n");
    for (file, flags, line) in [("table", " --columns name", "line 3"), ("lines", "", "line 2")] {
        desk.put("b", "name\nNA\nAnn\n");
        let run = |more: &str| {
            desk.run(&format!(
                "strings {file} b --right-columns name --max-distance 0{flags}{more}"
            ))
        };
        let unnamed = run("");
        assert_eq!(unnamed.out, "left,right\n0,1\n1,0\n");
        assert!(unnamed.err.contains(&format!("{file}: {line} has NA")), "{unnamed:?}");
        assert!(unnamed.err.contains("--missing 'NA'"), "{unnamed:?}");
        run(" --missing NULL,NA").prints("left,right\n0,1\n");
        run(" --missing=").prints("left,right\n0,1\n1,0\n");
    }
    desk.put("a", "first,last\nAnn,NA\nAnn,\n")
        .run("sets a --columns first,last --threshold 1 --missing NA")
        .prints("left,right\n0,1\n");
}

#[test]
fn a_row_with_a_missing_number_is_an_error_or_keeps_its_number() {
    let desk = Desk::new();
    for (row, flags) in [
        ("1,", ""),
        ("NA,1", ""),
        ("1,nan", ""),
        ("1,gone", " --missing gone"),
        ("1,-999", " --missing -999"),
        ("1,-999.0", " --missing -999"),
    ] {
        let command = format!("radius a --radius 5 --distances{flags}");
        desk.put("a", format!("x,y\n0,0\n{row}\n3,4\n")).run(&command).fails(1, "--skip-missing");
        desk.run(&format!("{command} --skip-missing")).prints(PAIRS);
    }
    desk.put("a", "x,y\n0,0\n1,oops\n").run("radius a --radius 5 --skip-missing").fails(1, "oops");
    for (value, flags) in [(f32::NAN, ""), (-99.9, " --missing -99.9")] {
        let values = [0.0, value, 5.0].map(f32::to_le_bytes);
        let command = format!("radius a.npy --radius 5 --distances{flags}");
        desk.put("a.npy", npy("<f4", false, "(3,)", values.as_flattened()));
        desk.run(&command).fails(1, "row 1 holds");
        desk.run(&format!("{command} --skip-missing")).prints(PAIRS);
    }
    desk.put("a", "0a\n \n0b\n")
        .run("radius a --metric hamming --radius 1")
        .prints("left,right\n0,2\n");
    desk.put("a", "0a\nNA\n0b\n").run("radius a --metric hamming --radius 1").fails(1, "--skip-m");
    desk.run("radius a --metric hamming --radius 1 --skip-missing").prints("left,right\n0,2\n");
}

#[test]
fn every_output_counts_the_skipped_rows() {
    let desk = Desk::new();
    desk.put("a", "x,reach\nNA,9\n0,1\n7,\n1,0\n").put("radii", "9\n1\n0\n0\n");
    let run = |arguments: &str| desk.run(&format!("{arguments} --skip-missing"));
    run("knn a --columns x -k 1").prints("left,right\n1,3\n2,3\n3,1\n");
    run("radius a --columns x --radius 1 --groups").prints("row,group\n0,0\n1,1\n2,2\n3,1\n");
    run("dbscan a --columns x --radius 1 --min-points 2")
        .prints("row,cluster\n0,-1\n1,0\n2,-1\n3,0\n");
    run("radius a --radius-column reach").prints("left,right\n1,3\n");
    run("radius a --columns x --radii radii").prints("left,right\n1,3\n");
    run("radius a --columns x --radius 1 --save-index saved").prints("");
    desk.run("radius saved --radius 1").prints("left,right\n1,3\n");
    desk.put("none", "x,y\nNA,NA\n");
    run("radius none --radius 1 --groups").prints("row,group\n0,0\n");
}

#[test]
fn a_row_of_empty_cells_is_not_dropped_in_silence() {
    let desk = Desk::new();
    desk.put("a", "x,y\n0,0\n,\n3,4\n");
    desk.run("radius a --radius 5").warns("left,right\n0,1\n", &["line 3", "--skip-missing"]);
    desk.run("radius a --radius 5 --distances --skip-missing").prints(PAIRS);
    // pandas writes a missing text so when the table has one column.
    desk.put("a", "name\nAnn\n\"\"\nAnn\n")
        .run("strings a --columns name --max-distance 0")
        .prints("left,right\n0,2\n");
}
