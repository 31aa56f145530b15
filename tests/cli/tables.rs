//! Delimited tables, and the text in them.

use crate::Desk;
use crate::formats::PAIRS;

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
        ("nan,nan\n1,1\n", "line 1, column 1) holds nan"),
        ("0,0\n1,-inf\n", "line 2, column 2) holds -inf"),
        ("0\n9007199254740993\n", "2^53"),
        ("0\n1e-999\n", "too small"),
        ("0\n1e70\n", "line 2 holds 1e70"),
        ("x,,y\n0,1,1\n1,1,1\n", "--columns"),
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

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn tables_as_spreadsheets_and_scripts_save_them() {
    let forms = [
        "x;y\r\n0,5;1000\r\n9,5;1001\r\n3,5;1004\r\n",
        "sep=;\nx;y\n0,5;1.000\n9,5;1.001\n3,5;1.004\n",
        "Survey 2024,\n,\nx,y\n\"0,5\",0\n\"9,5\",1\n\"3,5\",4\n",
        "Survey, north\n\nx,y,\n0,0,\n9,1,\n3,4,\n",
        "The points of a survey\n  0   0\n  9   1\n  3   4\n",
        "# x y\n0.0e+00 0.0e+00\n9.0e+00 1.0e+00\n3.0e+00 4.0e+00\n",
        "x\ty\r\u{2212}1,5\t0\r7,5\t1\r1,5\t4\r",
        "x,y\n\"1,000.5\",0\n\"1,009.5\",1\n\"1,003.5\",4\n",
        "1.000;2.000\n10.000;3.000\n4.000;6.000\n",
        "0,5\n20,5\n5,5\n",
    ];
    let desk = Desk::new();
    for form in &forms[..9] {
        for bytes in
            [form.as_bytes().to_vec(), utf16(form, u16::to_le_bytes), utf16(form, u16::to_be_bytes)]
        {
            desk.put("a", bytes).run("radius a --radius 5 --distances").prints(PAIRS);
        }
    }
    desk.put("a", forms[9]).run("radius a --radius 5 --distances --decimal comma").prints(PAIRS);
    desk.put("a", "Ash,0,0\nBirch,9,1\nCedar,3,4\n")
        .run("radius a --radius 5 --header no --id-column 1")
        .prints("left,right\nAsh,Cedar\n");
}

#[test]
fn an_ambiguous_table_names_its_cause_and_the_flag_that_settles_it() {
    let cases = [
        ("x;y\n998;0\n2.000;0\n1.003;0\n", "line 3 has 2.000", "--decimal comma"),
        ("x\ty\n1,000\t0\n20,000\t0\n6,000\t0\n", "line 2 has 1,000", "--decimal comma"),
        ("height\n0,5\n20,5\n5,5\n", "line 2 could be two columns", "--decimal comma"),
        ("0,1,2\n0.0,0.0,0.0\n9.0,1.0,0.0\n3.0,4.0,0.0\n", "line 1 counts from 0", "--header yes"),
    ];
    for (contents, words, flag) in cases {
        let desk = Desk::new();
        desk.put("a", contents).run("radius a --radius 5").fails(1, words);
        desk.run("radius a --radius 5").fails(1, flag);
        desk.run(&format!("radius a --radius 5 --distances {flag}")).prints(PAIRS);
    }
}

#[test]
fn no_row_is_lost_in_silence() {
    let cases: [(&[u8], &str); 10] = [
        (b"x,y\nNA,NA\n1,1\n", "line 2, column 1, `x`"),
        (b"x,y\nm,km\n1,1\n", "line 2, column 1, `x`"),
        (b"7,oops\n1,1,1\n2,2,2\n", "line 1"),
        (b"x y\n1 0.5 0.5\n2 0.7 0.7\n", "the header has 2"),
        (b"x\ty\tz\n1\t\t3\n\t2\t3\n", "line 2, column 2"),
        (b"x;y\n1,5;2\n1.5;2\n", "decimal mark is a comma"),
        (b"x,y\n1,1\n\"2,2\n3,3\n", "line 3 opens a quote"),
        (b"x,y\n1,1\nTotal,1\n", "line 3, column 1"),
        (b"1\0,\x002\0\n\0", "UTF-16"),
        (b"x,\xb5\n1,1\n", "line 1 is not UTF-8"),
    ];
    for (contents, words) in cases {
        Desk::new().put("a", contents).run("radius a --radius 1").fails(1, words);
    }
}

#[test]
fn strings_and_sets_from_columns() {
    let desk = Desk::new();
    desk.put("a", "Staff\n\nid;first;last\nk1;Ann;Lee\nk2;;\n\nk3;Anne;\"Lee\"\nk4;Lee;Ann\n");
    desk.run("strings a --columns first,last --max-distance 1").prints("left,right\n0,2\n");
    desk.run("sets a --id-column id --threshold 1").prints("left,right\nk1,k4\n");
    desk.put("b", "Name\nLee, Ann\nAnn Lea\n");
    desk.run("strings a b --columns first,last --right-columns name --max-distance 1")
        .prints("left,right\n0,1\n3,0\n");
    desk.put("h", "file,hash\np,00ff\nq,01ff\n");
    desk.run("radius h --metric hamming --radius 1 --id-column file").prints("left,right\np,q\n");
}

#[test]
fn text_is_composed_unless_declined_and_folded_on_request() {
    let desk = Desk::new();
    desk.put("a", utf16("Zoë\rZoe\u{308}\rZOË\rStraße\rSTRASSE", u16::to_le_bytes));
    for command in ["strings a --max-distance 0", "sets a --threshold 1"] {
        desk.run(command).prints("left,right\n0,1\n");
        desk.run(&format!("{command} --no-normalize")).prints("left,right\n");
        desk.run(&format!("{command} --ignore-case")).prints("left,right\n0,1\n0,2\n1,2\n3,4\n");
    }
}

#[test]
fn a_picked_number_never_makes_a_header_of_data() {
    let desk = Desk::new();
    desk.put("bare", "5,5\n5,5\n1,2\n7,7\n7,7\n")
        .put("years", "Sales\nshop,2019,2020\na,1,2\nb,1,2\n");
    desk.run("radius bare --radius 0 --columns 1,2").fails(1, "say --header yes or --header no");
    desk.run("strings bare --max-distance 0 --id-column 1").fails(1, "say --header yes");
    desk.run("radius bare --radius 0 --columns 1,2 --header yes").fails(1, "no column is called");
    desk.run("radius bare --radius 0 --columns 1,2 --header no").prints("left,right\n0,1\n3,4\n");
    desk.run("radius years --radius 0 --columns 2019,2020 --header yes")
        .prints("left,right\n0,1\n");
}

#[test]
fn the_same_columns_in_another_order_have_to_be_named() {
    let desk = Desk::new();
    desk.put("a", "x,y\n1,2\n")
        .put("b", "Y,X\n2,1\n")
        .put("c", "ra,dec\n1,2\n")
        .put("d", "dec,ra\n2,1\n");
    desk.run("radius a b --radius 0").fails(1, "different orders");
    desk.run("radius a b --radius 0 --count --columns x,y").prints("1\n");
    desk.run("radius a b --radius 0 --count --right-columns y,x").prints("0\n");
    desk.run("radius c d --radius 0 --count --metric angular").prints("1\n");
}
