//! Archives, packings, JSON, workbooks, encodings, and vectors in cells.

use crate::formats::PAIRS;
use crate::{Desk, Ran};

#[test]
fn every_packing_whole_piped_and_cut_short() {
    let desk = Desk::new();
    desk.put("points.csv.zst", zstd::encode_all(&b"x,y\n0,0\n9,1\n3,4\n"[..], 0).unwrap());
    desk.fetch("points.csv.xz").fetch("points.csv.bz2").fetch("points.csv.zip").fetch("lone.npz");
    for file in ["points.csv.xz", "points.csv.bz2", "points.csv.zst", "points.csv.zip", "lone.npz"]
    {
        desk.run(&format!("radius {file} --radius 5 --distances")).prints(PAIRS);
        let piped = std::fs::File::open(desk.path(file)).unwrap();
        Ran::of(desk.command("radius - --radius 5 --distances").stdin(piped)).prints(PAIRS);
        let whole = std::fs::read(desk.path(file)).unwrap();
        desk.put(file, &whole[..whole.len() - 5]);
        desk.run(&format!("radius {file} --radius 5")).fails(1, file);
    }
}

#[test]
fn feather_and_npz_have_columns() {
    let desk = Desk::new();
    for file in ["points.feather", "points.npz"] {
        desk.fetch(file)
            .run(&format!("radius {file} --columns position --id-column name --radius 5"))
            .prints("left,right\nAsh,Cedar\n");
        desk.run(&format!("strings {file} --columns name --max-distance 4"))
            .prints("left,right\n0,1\n");
        desk.run(&format!("radius {file} --radius 5")).fails(1, "--columns");
    }
    desk.fetch("lone.npz")
        .run("radius points.npz lone.npz --columns position --radius 0 --count")
        .prints("3\n");
}

#[test]
fn json_lines_and_arrays() {
    let desk = Desk::new();
    for (json, flags) in [
        ("{\"x\":0,\"y\":0}\n\n{\"y\":1.0,\"x\":9}\r\n{\"x\":3e0,\"y\":4}", ""),
        ("[0, 0]\n[9, 1]\n[3, 4]\n", ""),
        ("[[0, 0],\n [9, 1],\n [3, 4]]", ""),
        (r#"[{"v":[0,0],"n":"a"},{"n":"b"},{"v":[3,4]}]"#, " --columns v --skip-missing"),
        (r#"[{"p":{"x":0,"y":0}},{"p":null},{"p":{"x":3,"y":4}}]"#, " --skip-missing"),
        (r#"[{"x":"0"},{"x":"20"},{"x":"5.0"}]"#, " --columns x"),
    ] {
        desk.put("a", json).run(&format!("radius a --radius 5 --distances{flags}")).prints(PAIRS);
    }
    let rows = [
        r#"{"id":9007199254740993,"hash":10,"name":"Zo\u00eb","tags":["a b","c"]}"#,
        r#"{"id":2,"hash":18446744073709551615,"name":null,"tags":[]}"#,
        r#"{"id":3,"hash":26,"name":"Zoë","tags":["a b"]}"#,
    ];
    desk.put("a.jsonl", rows.join("\n"));
    for command in [
        "radius a.jsonl --columns hash --metric hamming --radius 1",
        "strings a.jsonl --columns name --max-distance 0",
        "sets a.jsonl --columns tags --threshold 0.5",
    ] {
        desk.run(&format!("{command} --id-column id")).prints("left,right\n9007199254740993,3\n");
    }
    desk.run("radius a.jsonl --columns id --radius 1")
        .fails(1, "row 0 (line 1) of the column `id`");
    desk.run("strings a.jsonl --max-distance 0").warns("left,right\n", &["JSON", "--columns"]);
    desk.put("b.jsonl", "[\"a\",\"b\"]\n[\"b\",\"a\"]\n")
        .run("sets b.jsonl --threshold 1")
        .prints("left,right\n0,1\n");
    desk.put("b.jsonl", "{\"x\":1}\n{\"x\":}\n")
        .run("radius b.jsonl --radius 1")
        .fails(1, "line 2");
    desk.put("b.jsonl", "{\"x\":NaN}\n").run("radius b.jsonl --radius 1").fails(1, "write null");
    desk.put("b.jsonl", "{\"x\":0.5}\n{\"x\":9007199254740993}\n")
        .run("radius b.jsonl --columns x --radius 1")
        .fails(1, "2^53");
}

#[test]
fn workbooks() {
    let desk = Desk::new();
    let run = |flags: &str| desk.fetch("points.xlsx").run(&format!("radius points.xlsx {flags}"));
    run("--columns x,y --radius 5 --distances").prints(PAIRS);
    run("--columns x,y --radius 5 --id-column planted")
        .prints("left,right\n2024-01-01,2024-01-03T12:30:00\n");
    run("--columns x,y --radius 7 --id-column name")
        .prints("left,right\nAsh,Cedar\n\"Birch\t\"\"B\"\"\",Cedar\n");
    run("--columns height --radius 0").fails(1, "line 5, column 5, `height`");
    run("--columns height --radius 0 --skip-missing").prints("left,right\n0,2\n");
    desk.run("strings points.xlsx --columns name --max-distance 5").prints("left,right\n0,2\n");
    desk.fetch("sheets.xlsx")
        .run("radius sheets.xlsx --radius 5 --distances")
        .warns(PAIRS, &["`First`", "`Second`"]);
    desk.run("radius sheets.xlsx --columns z --radius 5 --distances").prints(PAIRS);
}

#[test]
fn a_cell_may_hold_a_vector() {
    let desk = Desk::new();
    for (table, flags) in [
        ("v\n\"[0, 0]\"\n\"[9, 1]\"\n\"[3.0, 4e0]\"\n", ""),
        ("\"[0,0]\"\n\"[9,1]\"\n\"[3,4]\"\n", ""),
        ("id,v\na,[0. 0.]\nb,\"[ 9.\n 1.]\"\nc,[3. 4.]\n", " --columns v"),
        ("v;z\n{0};0,5\n{9};1,5\n{3};4,5\n", ""),
        ("id\tv\na\t(0, 0)\nb\t\nc\t(3, 4)\n", " --columns v --skip-missing"),
    ] {
        desk.put("a", table).run(&format!("radius a --radius 5 --distances{flags}")).prints(PAIRS);
    }
    for (table, words) in [
        ("v\n\"[0, 0]\"\n\"[9, 1, 2]\"\n", "(line 3, column 1, `v`) holds 3 values"),
        ("v\n[0. 1. ... 8. 9.]\n", "cut short"),
        ("v\n\"[0, 0]\"\n7\n", "a vector is wanted"),
        ("v\n\"(1,234)\"\n", "not a number"),
    ] {
        desk.put("a", table).run("radius a --columns v --radius 5").fails(1, words);
    }
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let desk = Desk::new();
    desk.put("old", b"n\nZo\xeb \x80\n")
        .put("marked", "\u{feff}n\nZoë €\n")
        .put("new", "n\nZoë €\n");
    let run = |files: &str, flags: &str| {
        desk.run(&format!("strings {files} --columns n --max-distance 0 --count{flags}"))
    };
    run("old marked", "").fails(1, "line 2 is not UTF-8; name the file's encoding with --encoding");
    run("old marked", " --encoding windows-1252").prints("1\n");
    run("old new", " --encoding latin1").warns("0\n", &["new: ", "valid UTF-8"]);
    run("old", " --encoding shift_jis").fails(1, "line 2 is not Shift_JIS");
    run("old", " --encoding klingon").fails(2, "windows-1252");
    desk.put("wide", b"0\0\n\x002\x000\0\n\x005\0")
        .run("radius wide --radius 5 --distances --encoding utf-16le")
        .prints(PAIRS);
}
