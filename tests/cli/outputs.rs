//! The formats of `--out`, what a spreadsheet makes of ids, and a full disk.

use std::io::{BufReader, Read};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Encoding;
use parquet::file::metadata::RowGroupMetaData;

use crate::formats::PAIRS;
use crate::{Desk, Ran};

const TABLE: &str = "name,x,y\nAsh,0,0\nBirch,9,1\nCedar,3,4\n";

#[test]
fn npy_parquet_and_gzip() {
    let desk = Desk::new();
    let read = |name| std::fs::read(desk.path(name)).unwrap();
    desk.put("a", TABLE);
    for flags in ["", " --unordered"] {
        let run =
            |more: &str| desk.run(&format!("radius a --columns x,y --radius 5{flags} {more}"));
        run("--out pairs.npy").prints("");
        let bytes = read("pairs.npy");
        let array = npyz::NpyFile::new(&bytes[..]).unwrap();
        assert_eq!(array.shape(), [1, 2]);
        assert_eq!(array.into_vec::<i64>().unwrap(), [0, 2]);

        run("--distances --out pairs.npy").prints("");
        let bytes = read("pairs.npy");
        let descr = npyz::NpyFile::new(&bytes[..]).unwrap().dtype().descr();
        assert!(
            descr.contains("('distance', '<f8')")
                && bytes.ends_with(&[0, 2, 5f64.to_bits()].map(u64::to_le_bytes).concat())
        );

        run("--distances --id-column name --out pairs.parquet").prints("");
        desk.run("radius pairs.parquet a --columns distance --id-column right --right-columns y --right-id-column name --radius 1 --distances")
            .prints("left,right,distance\nCedar,Cedar,1.0\n");

        run("--distances --out pairs.csv.gz").prints("");
        let mut text = String::new();
        flate2::read::MultiGzDecoder::new(&read("pairs.csv.gz")[..])
            .read_to_string(&mut text)
            .unwrap();
        assert_eq!(text, PAIRS);
    }
    desk.run("radius a --id-column name --radius 5 --out ids.npy").fails(2, "no ids of text");
    desk.run("radius a --id-column name --radius 0 --out none.parquet").prints("");
    desk.run("strings none.parquet --max-distance 1").prints("left,right\n");
}

/// 1,500 points on a line, whose pairs fill several row groups and several rounds of pieces.
#[test]
fn a_large_result_is_whole_and_in_order() {
    const POINTS: i64 = 1500;
    let desk = Desk::new();
    desk.put("a", (0..POINTS).map(|at| format!("{at}\n")).collect::<String>());
    let expected: Vec<_> =
        (0..POINTS).flat_map(|a| (a + 1..POINTS.min(a + 1001)).map(move |b| [a, b])).collect();
    let run = |flags: &str, name: &str| {
        desk.run(&format!("radius a --radius 1000 --device cpu {flags}--out {name}")).prints("");
        std::fs::File::open(desk.path(name)).unwrap()
    };
    for flags in ["--distances ", "--distances --unordered "] {
        let file = ParquetRecordBatchReaderBuilder::try_new(run(flags, "x.parquet")).unwrap();
        let groups = file.metadata().row_groups();
        let has_deltas = |group: &RowGroupMetaData| {
            group.column(1).encodings().any(|it| it == Encoding::DELTA_BINARY_PACKED)
        };
        assert!(groups.len() > 1 && groups.iter().all(has_deltas));
        let mut found = Vec::new();
        for batch in file.build().unwrap().map(Result::unwrap) {
            let [left, right] = [0, 1].map(|at| batch.column(at).as_primitive::<Int64Type>());
            let distances = batch.column(2).as_primitive::<Float64Type>().values();
            for ((&a, &b), &distance) in left.values().iter().zip(right.values()).zip(distances) {
                assert_eq!(distance, (b - a) as f64);
                found.push([a, b]);
            }
        }
        if flags.contains("unordered") {
            found.sort_unstable();
        }
        assert!(found == expected);
    }
    let array = npyz::NpyFile::new(BufReader::new(run("", "x.npy"))).unwrap();
    assert!(array.into_vec::<i64>().unwrap() == expected.concat());
    let lines = expected.iter().map(|[a, b]| format!("{a},{b}\n")).collect::<String>();
    assert!(std::io::read_to_string(run("", "x.csv")).unwrap() == format!("left,right\n{lines}"));
}

#[test]
fn a_failed_join_writes_no_parquet_to_a_pipe() {
    let desk = Desk::new();
    desk.put("a", "0\n".repeat(400))
        .run("radius a --radius 1 --max-result 1KiB --out-format parquet")
        .fails(1, "--max-result");
}

#[test]
fn ids_never_become_formulas() {
    let desk = Desk::new();
    desk.put("a", "id,x\n=1+1,0\n+49,1\n-2,2\n-2+3,3\n@A1,4\n\"=A(\"\"b\"\",c)\",5\nd;=e,6\n");
    desk.run("dbscan a --id-column id --radius 0 --min-points 2")
        .prints("row,cluster\n'=1+1,-1\n'+49,-1\n-2,-1\n'-2+3,-1\n'@A1,-1\n\"'=A(\"\"b\"\",c)\",-1\n\"d;=e\",-1\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_leaves_no_file() {
    let desk = Desk::new();
    desk.put("a", (0..400).map(|at| format!("{at}\n")).collect::<String>());
    for flag in ["--out pairs.csv", "--out pairs.npy", "--out pairs.parquet", "--save-index index"]
    {
        let mut limited = std::process::Command::new("sh");
        let script = format!("ulimit -f 1; exec \"$0\" radius a --radius 99 {flag}");
        Ran::of(
            limited.args(["-c", &script, env!("CARGO_BIN_EXE_simjoin")]).current_dir(desk.path("")),
        )
        .fails(1, "too large");
        assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);
    }
    desk.run("radius a --radius 99 --out /dev/full").fails(1, "No space left");
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let desk = Desk::new();
    desk.put("a", "1\n-1\n");
    for (arguments, words) in [
        ("radius a --radius 1 --out pairs.parquet.gz", "packs only CSV"),
        ("radius a --radius 1 --out pairs.csv.zst", "packs only CSV"),
        ("radius a --radius 1 --save-index -", "a file's name"),
        ("knn a -k 1 --calibrate-hybrid --save-index saved", "cannot be used with"),
        ("knn a -k 1 --calibrate-hybrid --stats", "cannot be used with"),
        ("strings a -k 1 --decimal comma", "cannot be used with"),
    ] {
        desk.run(arguments).fails(2, words);
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);
}

#[test]
fn counted_similarities_may_start_below_zero() {
    let desk = Desk::new();
    desk.put("a", "1\n-1\n")
        .run("radius a --min-similarity -1 --count-at -1,0.5")
        .prints("similarity,pairs\n-1.0,1\n0.5,0\n");
}

#[test]
fn a_name_that_promises_another_format_gets_csv_and_a_warning() {
    let desk = Desk::new();
    desk.put("a", TABLE);
    let run =
        |flags: &str| desk.run(&format!("radius a --columns x,y --radius 5 --distances {flags}"));
    let read = |name| std::fs::read_to_string(desk.path(name)).unwrap();
    for name in ["x.tsv", "x.XLSX", "x.jsonl", "x.feather"] {
        run(&format!("--out {name}")).warns("", &[name, "--out-format"]);
        assert_eq!(read(name), PAIRS);
    }
    run("--out x.tsv.gz").warns("", &["--out-format"]);
    run("--out x.txt").prints("");
    run("--out x.tsv --out-format tsv").prints("");
    assert_eq!(read("x.tsv"), PAIRS.replace(',', "\t"));
    run("--out x.gz --out-format npy").fails(2, "packs only CSV");
}

#[test]
fn every_format_can_go_to_standard_output() {
    let desk = Desk::new();
    desk.put("a", "id;x\n=1+1;0\nLee, \"Ann\";1\nb, c;9\nd,=e;9\n");
    let command = "radius a --id-column id --radius 1 --distances --out-format";
    desk.run(&format!("{command} tsv"))
        .prints("left\tright\tdistance\n'=1+1\t\"Lee, \"\"Ann\"\"\"\t1.0\nb, c\t\"d,=e\"\t0.0\n");
    desk.run(&format!("{command} jsonl")).prints(concat!(
        r#"{"left":"=1+1","right":"Lee, \"Ann\"","distance":1.0}"#,
        "\n",
        r#"{"left":"b, c","right":"d,=e","distance":0.0}"#,
        "\n"
    ));
    let command = "radius a --columns x --radius 1";
    desk.run(&format!("{command} --count --out-format jsonl")).prints("{\"pairs\":2}\n");
    for format in ["npy", "parquet"] {
        desk.run(&format!("{command} --out x.{format}")).prints("");
        let piped = desk.command(&format!("{command} --out-format {format}")).output().unwrap();
        assert!(piped.status.success());
        assert_eq!(piped.stdout, std::fs::read(desk.path(&format!("x.{format}"))).unwrap());
    }
}
