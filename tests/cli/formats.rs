//! Reading .npy and CSV.

use crate::Desk;

const POINTS: [[u8; 2]; 3] = [[0, 0], [9, 1], [3, 4]];
const PAIRS: &str = "left,right,distance\n0,2,5.0\n";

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

#[test]
fn csv_as_it_is_commonly_saved() {
    let forms = [
        "0,0\n9,1\n3,4\n",
        "x,y\n0,0\n9,1\n3,4",
        "\u{feff}0,0\r\n9,1\r\n\r\n3,4\r\n,\r\n",
        "\"x\", y\n\"0\", 0.0\n9e0,+1\n 3. ,4\n",
    ];
    for form in forms {
        Desk::new().put("a.csv", form).run("radius a.csv --radius 5 --distances").prints(PAIRS);
    }
    Desk::new()
        .put("a.csv", "0,1\n0,0\n9,1\n3,4\n")
        .run("radius a.csv --radius 5 --distances --header yes")
        .prints(PAIRS);
    let desk = Desk::new();
    desk.put("empty.csv", "")
        .put("a.csv", forms[0])
        .run("radius empty.csv --radius 1 --count")
        .prints("0\n");
    desk.run("radius a.csv empty.csv --radius 1").prints("left,right\n");
}

#[test]
fn columns_and_ids_by_name() {
    let desk = Desk::new();
    desk.put("a.csv", "name,y,note,x\n\"Ash, \"\"Old\"\"\",0,?,0\nBirch,1,?,9\nCedar,4,?,3\n");
    desk.put("b.csv", "east,north,tag\n9,2,t0\n");
    desk.run("radius a.csv --radius 5 --columns x,y --id-column name")
        .prints("left,right\n\"Ash, \"\"Old\"\"\",Cedar\n");
    desk.run("radius a.csv b.csv --radius 1 --columns x,y --right-columns east,north --right-id-column tag").prints("left,right\n1,t0\n");
    desk.run("radius a.csv --radius 5 --columns x,z").fails(1, "no column is called `z`");
    desk.run("radius a.csv --radius 5").fails(1, "--columns");
}

#[test]
fn bad_csv() {
    let cases = [
        ("x,y\n0,0\n\n1,2,3\n", "ragged: row 1 (line 4)"),
        ("0,0\n1\n", "ragged: row 1"),
        ("0,0\n1,\n", "row 1 (line 2, column 2) holds no value"),
        ("0,oops\n1,1\n", "\"oops\""),
        ("nan,nan\n1,1\n", "row 0 holds NaN"),
        ("0,0\n1,-inf\n", "row 1 holds -inf"),
        ("0\n9007199254740993\n", "2^53"),
        ("0\n1e-999\n", "too small"),
        ("0;0\n3;4\n", "commas"),
        (",x,y\n0,1,1\n1,1,1\n", "--columns"),
    ];
    for (contents, words) in cases {
        Desk::new().put("a.csv", contents).run("radius a.csv --radius 1").fails(1, words);
    }
    Desk::new()
        .put("a.csv", "0,0\n")
        .put("b.csv", "0,0,0\n")
        .run("radius a.csv b.csv --radius 1")
        .fails(1, "dimensions");
}
