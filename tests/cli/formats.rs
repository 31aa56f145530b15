//! Binary formats, gzip and standard input.

use std::io::{Seek, SeekFrom, Write};

use crate::{Desk, Ran};

const POINTS: [[u8; 2]; 3] = [[0, 0], [9, 1], [3, 4]];
pub const PAIRS: &str = "left,right,distance\n0,2,5.0\n";

pub fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn encode(kind: &str, value: u8) -> Vec<u8> {
    match kind {
        "f2" => half::f16::from(value).to_le_bytes().to_vec(),
        "f4" => f32::from(value).to_le_bytes().to_vec(),
        "f8" => f64::from(value).to_le_bytes().to_vec(),
        _ if kind.starts_with('i') => {
            (i64::from(value) - 5).to_le_bytes()[..kind[1..].parse().unwrap()].to_vec()
        }
        _ => (u64::from(value) + 124).to_le_bytes()[..kind[1..].parse().unwrap()].to_vec(),
    }
}

#[test]
fn npy_of_every_type_order_and_byte_order() {
    let desk = Desk::new();
    for kind in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"] {
        for (fortran, endian) in [(false, '<'), (true, '<'), (false, '>'), (true, '>')] {
            let value =
                |at: usize| if fortran { POINTS[at % 3][at / 3] } else { POINTS[at / 2][at % 2] };
            let mut elements: Vec<_> = (0..6).map(|at| encode(kind, value(at))).collect();
            if endian == '>' {
                elements.iter_mut().for_each(|bytes| bytes.reverse());
            }
            desk.put(
                "a.npy",
                npy(&format!("{endian}{kind}"), fortran, "(3, 2)", &elements.concat()),
            );
            desk.run("radius a.npy --radius 5 --distances").prints(PAIRS);
        }
    }
    desk.put("a.npy", npy("|u1", false, "(3,)", &[0, 20, 5]))
        .run("radius a.npy --radius 5 --distances")
        .prints(PAIRS);
    desk.put("a.npy", npy("<f4", false, "(0, 3)", &[]))
        .run("radius a.npy --radius 5")
        .prints("left,right\n");
}

#[test]
fn bad_npy() {
    let mut with_nan = [0.0f32; 20];
    with_nan[15] = f32::NAN;
    let whole = npy("<f4", false, "(10, 2)", &with_nan.map(f32::to_le_bytes).concat());
    let cases = [
        (whole.clone(), "a.npy: row 7 holds NaN"),
        (whole[..whole.len() - 1].to_vec(), "truncated"),
        (whole[..30].to_vec(), "truncated"),
        (Vec::new(), "truncated"),
        (b"0,0\n3,4\n5,6\n".to_vec(), "not a valid .npy"),
        (npy("<f8", false, "(1000000000000, 1000)", &[0; 64]), "truncated"),
        (npy("<f8", false, "(10000000000000000, 10000000000000000)", &[0; 64]), "more values"),
        (npy("<f4", false, "(4, 0)", &[]), "dimension"),
        (npy("<f4", false, "(1, 1, 1)", &[0; 4]), "shape"),
        (npy("<c8", false, "(1, 1)", &[0; 8]), "c8"),
        (npy("<u8", false, "(1, 1)", &u64::MAX.to_le_bytes()), "2^53"),
    ];
    for (contents, words) in cases {
        Desk::new().put("a.npy", contents).run("radius a.npy --radius 1").fails(1, words);
    }
    Desk::new().run("radius missing.npy --radius 1").fails(1, "missing.npy");
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn vecs(kind: &str) -> Vec<u8> {
    let value = |value: u8| if kind == "f4" { encode(kind, value) } else { vec![value] };
    POINTS
        .iter()
        .flat_map(|row| [vec![2, 0, 0, 0], value(row[0]), value(row[1])].concat())
        .collect()
}

#[test]
fn every_format_plain_packed_and_piped() {
    let desk = Desk::new();
    let files = [
        ("a.csv", b"x,y\n0,0\n9,1\n3,4\n".to_vec(), ""),
        ("a.npy", npy("|u1", false, "(3, 2)", POINTS.as_flattened()), ""),
        ("a.parquet", PARQUET.to_vec(), " --columns x,y"),
        ("a.fvecs", vecs("f4"), ""),
        ("a.bvecs", vecs("u1"), ""),
    ];
    for (name, bytes, flags) in files {
        let (packed, flags) = (format!("{name}.gz"), format!("--radius 5 --distances{flags}"));
        // A gzip file may have several members.
        desk.put(name, &bytes).put(&packed, [gzip(&bytes[..3]), gzip(&bytes[3..])].concat());
        for name in [name, &packed] {
            desk.run(&format!("radius {name} {flags}")).prints(PAIRS);
            if !name.contains("vecs") {
                let file = std::fs::File::open(desk.path(name)).unwrap();
                Ran::of(desk.command(&format!("radius - {flags}")).stdin(file)).prints(PAIRS);
            }
        }
        let whole = gzip(&bytes);
        desk.put(&packed, &whole[..whole.len() - 3])
            .run(&format!("radius {packed} {flags}"))
            .fails(1, &packed);
    }
    desk.run("radius - - --radius 1").fails(2, "only one side");
}

#[test]
fn bad_vecs() {
    let whole = vecs("f4");
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "truncated: row 2"),
        ([&whole[..], &[3, 0, 0, 0], &[0; 12]].concat(), "row 3 has the dimension 3"),
        (vec![0xff, 0xff, 0xff, 0x7f, 0], "truncated: row 0"),
        (vec![0xff; 8], "the dimension -1"),
    ];
    for (contents, words) in cases {
        Desk::new().put("a.fvecs", contents).run("radius a.fvecs --radius 1").fails(1, words);
    }
}

const PARQUET: &[u8] = include_bytes!("files/places.parquet");

#[test]
fn parquet_columns_of_numbers_lists_and_texts() {
    let desk = Desk::new();
    desk.put("a", PARQUET);
    desk.run("radius a --columns position --radius 5 --distances").prints(PAIRS);
    desk.run("radius a --columns cost --radius 0.31 --id-column key --distances")
        .prints("left,right,distance\n30,10,0.30000000000000004\n");
    desk.run("strings a --columns name --max-distance 5 --id-column name")
        .prints("left,right\nAsh,'=Birch\nAsh,Cedar\n");
    desk.run("sets a --columns tags --threshold 0.5 --distances")
        .prints("left,right,similarity\n0,2,0.5\n");
    desk.run("radius a --columns x,gaps --radius 1")
        .fails(1, "row 1 of the column `gaps` holds no value");
    desk.run("radius a --radius 1").fails(1, "`name` holds text; --columns");
    desk.run("radius a --columns z --radius 1").fails(1, "no column is called `z`");
    desk.put("a", &PARQUET[..PARQUET.len() - 9])
        .run("radius a --radius 1")
        .fails(1, "truncated or damaged");
}

#[test]
fn a_large_array_is_mapped_or_converted() {
    let (desk, rows, dimensions) = (Desk::new(), 4097, 8192);
    desk.put("point", format!("{}9.5\n", "0,".repeat(dimensions - 1)));
    // The data is aligned, misaligned, and in the other byte order.
    for (descr, padding) in [("<f8", 4), ("<f8", 7), (">f8", 4)] {
        let header = npy(descr, false, &format!("({rows}, {dimensions}{:padding$})", ""), &[]);
        assert_eq!(header.len().is_multiple_of(8), padding == 4);
        // All but the last value is a hole, which takes no disk.
        let mut file = std::fs::File::create(desk.path("a.npy")).unwrap();
        file.write_all(&header).unwrap();
        file.seek(SeekFrom::Current(8 * (rows * dimensions - 1) as i64)).unwrap();
        file.write_all(&if descr == "<f8" { 9f64.to_le_bytes() } else { 9f64.to_be_bytes() })
            .unwrap();
        desk.run("radius point a.npy --radius 1 --device cpu").prints("left,right\n0,4096\n");
    }
}
