//! Parquet and Arrow IPC, whose columns keep their types.

use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;

use crate::formats::PAIRS;
use crate::{Desk, Ran};

/// Calls `check` for each file of `types`, with a way to run a command on it.
fn with_types(check: impl Fn(&dyn Fn(&str, &str) -> Ran)) {
    for file in ["types.parquet", "types.arrows"] {
        let desk = Desk::new();
        desk.fetch(file);
        check(&|command, flags| desk.run(&format!("{command} {file} --device cpu {flags}")));
    }
}

#[test]
fn bits_are_those_of_the_type() {
    with_types(|run| {
        let hamming = |flags: &str| {
            run("radius", &format!("--metric hamming --radius 2 --distances --columns {flags}"))
        };
        for column in ["u64", "i64", "i16", "binary", "fixed", "bytes", "flags", "gappy"] {
            let ran = hamming(column);
            let near = if column == "flags" { "0,2,1.0\n1,2,2.0\n" } else { "0,2,1.0\n" };
            ran.prints(&format!("left,right,distance\n{near}"));
        }
        hamming("u64,fixed").prints("left,right,distance\n0,2,2.0\n");
        hamming("spelled").warns("left,right,distance\n0,2,1.0\n", &["hexadecimal", "strings"]);
        hamming("x").fails(1, "row 0 of the column `x` holds neither integers nor bytes");
        hamming("holes").fails(1, "row 1 of the column `holes` holds no value; --skip-missing");
        hamming("u64,gappy --skip-missing").prints("left,right,distance\n0,2,2.0\n");
    });
    let desk = Desk::new();
    desk.fetch("types.parquet").put("hex", "000000000000001a\n");
    desk.run("radius hex types.parquet --right-columns u64 --metric hamming --radius 0")
        .prints("left,right\n0,2\n");
}

#[test]
fn vectors_come_from_any_list_and_any_number() {
    with_types(|run| {
        let radius = |flags: &str| run("radius", &format!("--distances --columns {flags}"));
        for columns in ["position", "halves", "large --skip-missing"] {
            radius(&format!("{columns} --radius 5")).prints(PAIRS);
        }
        radius("point.x,point.y --radius 5 --skip-missing").prints(PAIRS);
        radius("holes --radius 5 --skip-missing").prints(PAIRS);
        radius("large --radius 5").fails(1, "row 1 of the column `large` holds no value");
        // This is the f32 that is nearest to 0.1.
        radius("tenths --radius 1").prints("left,right,distance\n0,2,0.10000000149011612\n");
        for column in ["d128", "d256"] {
            radius(&format!("{column} --radius 1"))
                .prints("left,right,distance\n0,2,0.30000000000000004\n");
        }
        radius("u64 --radius 1").fails(1, "row 1 of the column `u64` holds 18446744073709551615");
        radius("day --radius 1").fails(1, "a date or a time");
    });
}

#[test]
fn ids_of_any_type() {
    let zeros = "00000000-0000-0000-0000-0000000000";
    with_types(|run| {
        for (column, pair) in [
            ("name", "Ash,Cedar"),
            ("uuid", &format!("{zeros}01,{zeros}ff")),
            ("day", "2024-01-01,2024-01-03"),
            ("moment", "2024-01-01T12:30:00Z,2024-01-03T12:30:00Z"),
            ("d128", "-0.10,0.20"),
            ("binary", "000a,001a"),
            ("u64", "10,26"),
        ] {
            run("radius", &format!("--columns position --radius 5 --id-column {column}"))
                .prints(&format!("left,right\n{pair}\n"));
        }
    });
}

#[test]
fn texts_and_tokens() {
    with_types(|run| {
        run("strings", "--columns name --max-distance 4").prints("left,right\n0,1\n");
        run("strings", "--columns text --max-distance 9").prints("left,right\n0,2\n");
        run("strings", "--columns text --max-distance 9 --missing NA").prints("left,right\n");
        run("sets", "--columns bytes --threshold 1/3").prints("left,right\n0,2\n");
        run("sets", "--columns flags --threshold 1 --count").warns("3\n", &["indicator matrix"]);
    });
}

#[test]
fn an_index_of_pandas_is_no_data_but_can_be_picked() {
    for file in ["indexed.parquet", "indexed.feather", "ranged.parquet"] {
        let desk = Desk::new();
        let run = |flags: &str| desk.fetch(file).run(&format!("radius {file} {flags}"));
        run("--radius 5 --distances").prints(PAIRS);
        run("--radius 5 --id-column key").prints("left,right\n100,900\n");
        run("--radius 800 --columns key --count-at 799,800").prints(match file {
            "ranged.parquet" => "distance,pairs\n799.0,2\n800.0,3\n",
            _ => "distance,pairs\n799.0,1\n800.0,2\n",
        });
    }
}

#[test]
fn a_flipped_bit_fails_its_pages_checksum() {
    let desk = Desk::new();
    desk.fetch("checked.parquet")
        .run("radius checked.parquet --radius 5 --distances")
        .prints(PAIRS);
    let mut bytes = std::fs::read(desk.path("checked.parquet")).unwrap();
    let at = bytes.windows(8).position(|it| it == 20f64.to_le_bytes()).unwrap();
    bytes[at + 6] ^= 0x10;
    desk.put("a", bytes).run("radius a --radius 5").fails(1, "checksum");
}

#[test]
fn a_footer_that_denies_its_rows_is_damaged() {
    let mut bytes = include_bytes!("files/checked.parquet").to_vec();
    // In Thrift, these are the file's count of 3 rows and the start of its list of one row group.
    let at = bytes.windows(4).position(|it| it == [0x16, 6, 0x19, 0x1c]).unwrap();
    bytes[at + 1] = 0;
    Desk::new().put("a", bytes).run("radius a --radius 5").fails(1, "its groups have 3 rows");
}

/// A file with one column of decimals that are stored as byte arrays of any length.
fn decimals(hundredths: &[&[u8]]) -> Vec<u8> {
    let schema = "message m { REQUIRED BYTE_ARRAY x (DECIMAL(9, 2)); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values: Vec<ByteArray> = hundredths.iter().map(|bytes| bytes.to_vec().into()).collect();
    column.typed::<ByteArrayType>().write_batch(&values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn a_folder_of_parts_in_natural_order() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("parts/_temporary")).unwrap();
    let run = || desk.run("radius parts --radius 5 --distances");
    run().fails(1, "no Parquet file");
    // The numbers are -1, 20.48 and 4.
    desk.put("parts/part.1.parquet", decimals(&[&[0x9c]]))
        .put("parts/part.2.parquet", decimals(&[&[8, 0]]))
        .put("parts/part.3.parquet", decimals(&[]))
        .put("parts/part.10.parquet", decimals(&[&[1, 0x90]]));
    for note in ["_SUCCESS", ".part.1.parquet.crc", "_temporary/part.0.parquet"] {
        desk.put(&format!("parts/{note}"), "");
    }
    run().prints(PAIRS);
    desk.put("parts/part.11.parquet", "PAR1");
    run().fails(1, "parts: part.11.parquet: the file is truncated or damaged");
    desk.put("parts/part.11.parquet", include_bytes!("files/indexed.parquet"));
    run().fails(1, "part.11.parquet: its columns differ");
}
