//! Input that could be read in two ways is read rightly, or the command says so.

use crate::Desk;
use crate::formats::{PAIRS, npy};

#[test]
fn names_give_the_order_of_coordinates() {
    let desk = Desk::new();
    for header in ["RAJ2000,DEJ2000", "ra_deg,dec_deg", "glon,glat", "RA_ICRS,DE_ICRS", "l,b"] {
        desk.put("a", format!("{header}\n10,60\n11,60\n"));
        desk.run("radius a --metric angular --count-at 0.49999,0.5")
            .prints("distance,pairs\n0.49999,0\n0.5,1\n");
    }
    for [longitude, latitude] in [
        ["pickup_longitude", "pickup_latitude"],
        ["decimalLongitude", "decimalLatitude"],
        ["lng", "lat"],
    ] {
        let columns = format!("--columns {latitude},{longitude}");
        desk.put("a", format!("{longitude},{latitude}\n10,60\n11,60\n"));
        desk.run("radius a --metric haversine --radius 55.6").fails(1, &columns);
        desk.run(&format!("radius a --metric haversine --count-at 55.5,55.6 {columns}"))
            .prints("distance,pairs\n55.5,0\n55.6,1\n");
    }
    for header in ["x,y", "lon,north"] {
        desk.put("a", format!("{header}\n10,60\n11,60\n"))
            .run("radius a --metric haversine --radius 60 --count")
            .warns("0\n", &["is read as the latitude", "--columns"]);
    }
    desk.put("a", "{\"coordinates\":[10,60]}\n")
        .run("radius a --metric haversine --radius 60 --count")
        .warns("0\n", &["`coordinates` is read as latitude"]);
}

#[test]
fn names_give_the_unit_of_angles() {
    let desk = Desk::new();
    // The second point is the pole as an f32 rounds it, which is just past 90°.
    desk.put("a", "lat_rad,lon\n0,0\n1.5707963705062866,0\n")
        .run("radius a --metric angular --count-at 89.999,90.001")
        .warns("distance,pairs\n89.999,0\n90.001,1\n", &["`lat_rad`", "radians"]);
    desk.put("a", "ra_hours,dec\n1,0\n2,0\n")
        .run("radius a --metric angular --count-at 14.999,15.001")
        .warns("distance,pairs\n14.999,0\n15.001,1\n", &["`ra_hours`", "hours"]);
}

#[test]
fn hashes_in_decimal() {
    let (desk, hash) = (Desk::new(), 8082796211149163399u64);
    let run = |lines: String| {
        desk.put("a", lines).run("radius a --metric hamming --radius 4 --distances")
    };
    let one = "left,right,distance\n0,1,1.0\n";
    run(format!("{hash}\n{}\n", hash ^ 1 << 40)).warns(one, &["in decimal", "0x"]);
    run(format!("{hash}\n{}\n", hash ^ 1 << 63)).prints(one);
    run(format!("{hash}\n{}\n", (hash ^ 1 << 63).cast_signed())).prints(one);
    run("10\n26\n".into()).warns("left,right,distance\n0,1,4.0\n", &["as hexadecimal", "decimal,"]);
    for start in ["0".repeat(18), "7".repeat(37)] {
        run(format!("{start}10\n{start}26\n"))
            .warns("left,right,distance\n0,1,4.0\n", &["as hexadecimal"]);
    }
    run("10\n126\n".into()).fails(1, "if they are decimal");
    for lines in ["0x10\n0x11\n", "08\n09\n", "10000000000000001\n10000000000000000\n"] {
        run(lines.into()).prints(one);
    }
}

#[test]
fn indicator_matrices() {
    let desk = Desk::new();
    desk.put("spaced", "1 1 0 0 0\n0 0 1 1 0\n0 0 0 0 1\n").put("table", "a,b,c\n1,1,0\n0,0,1\n");
    desk.run("sets spaced --threshold 1 --count").warns("3\n", &["indicator matrix", "list the"]);
    desk.run("sets table --header yes --threshold 1 --count").warns("1\n", &["indicator matrix"]);
    desk.run("radius spaced --metric hamming --radius 1").fails(1, "--metric manhattan");

    let hamming = "radius a.npy --metric hamming --radius 9 --distances";
    desk.put("a.npy", npy("|u1", false, "(2, 3)", &[1, 1, 0, 1, 0, 1]))
        .run(hamming)
        .prints("left,right,distance\n0,1,2.0\n");
    desk.put("a.npy", npy("|i1", false, "(2, 2)", &[1, 1, 1, 0xff]))
        .run(hamming)
        .warns("left,right,distance\n0,1,7.0\n", &["-1 or 1", "store 0"]);
}

#[test]
fn a_header_of_numbers() {
    let desk = Desk::new();
    for table in [
        "0,1\n0.125,0.875\n0.126,0.876\n",
        "0,1\n7,7\n7,7\n",
        "0,1,2\n7,7,7\n7,7,7\n",
        "0\n0.5\n0.5\n",
        "2019,2020\n0.5,7\n0.5,7\n",
    ] {
        let run = |flags: &str| desk.put("a", table).run(&format!("radius a --radius 0.01{flags}"));
        run("").warns("left,right\n1,2\n", &["line 1", "--header yes"]);
        run(" --header yes").prints("left,right\n0,1\n");
        run(" --header no").prints("left,right\n1,2\n");
    }
}

#[test]
fn an_unnamed_first_column_is_a_data_frames_index() {
    let desk = Desk::new();
    for header in [",x,y", "\"\",\"x\",\"y\"", "Unnamed: 0,x,y", ",0,1"] {
        desk.put("a", format!("{header}\n10,0,0\n50,9,1\n90,3,4\n"))
            .run("radius a --radius 5 --distances")
            .warns(PAIRS, &["first column", "--columns"]);
    }
    // These lines could also be numbers with a decimal comma.
    desk.put("a", ",0\n0,0\n1,20\n2,5\n")
        .run("radius a --radius 5 --distances")
        .warns(PAIRS, &["first column"]);
    desk.put("a", ",x,y\n10,0,0\n50,9,1\n90,3,4\n")
        .run("radius a --radius 5 --id-column=")
        .prints("left,right\n10,90\n");
}

#[test]
fn a_table_read_as_lines() {
    let desk = Desk::new();
    let people = "id,name\n1,Ann\n2,Ann\n";
    for (file, contents) in
        [("a.csv", "name\nAnn\nAnna\n"), ("a", people), ("b", "k\tn\n1\tA\n2\tA\n")]
    {
        desk.put(file, contents)
            .run(&format!("strings {file} --max-distance 1"))
            .warns("left,right\n1,2\n", &["whole lines", "--columns"]);
    }
    desk.run("strings a.csv --max-distance 1 --header no --delimiter none")
        .prints("left,right\n1,2\n");
    desk.run("sets a --threshold 1").warns("left,right\n", &["whole lines"]);
    desk.run("sets b --threshold 1/3").prints("left,right\n1,2\n");
    desk.put("names", "Lee, Ann\nLee, Anna\n")
        .run("strings names --max-distance 1")
        .prints("left,right\n0,1\n");
    desk.put("lists", "tags\n\"['a', 'b']\"\n\"['b', 'a']\"\n")
        .run("sets lists --columns tags --threshold 1")
        .warns("left,right\n", &["look like lists"]);
}

#[test]
fn ids_that_repeat() {
    let desk = Desk::new();
    desk.put("a", "name,x\nSpringfield,0\nSalem,5\nSpringfield,9\n");
    let command = "radius a --id-column name --radius 1";
    desk.run(&format!("{command} --groups")).warns(
        "row,group\nSpringfield,Springfield\nSalem,Salem\nSpringfield,Springfield\n",
        &["line 2 and line 4", "Springfield", "--id-column"],
    );
    desk.run(&format!("{command} --count")).prints("0\n");
    let with_stats = desk.run(&format!("{command} --stats --out pairs.tsv"));
    assert_eq!((with_stats.err.lines().count(), &with_stats.stats()["results"]), (3, &0.into()));
}

#[test]
fn characters_that_cannot_be_seen_still_count() {
    let desk = Desk::new();
    desk.put("a", "\nAnn Lee\nAnn\u{a0}Lee\n")
        .run("strings a --max-distance 0")
        .warns("left,right\n", &["line 3 has U+00A0"]);
    desk.run("sets a --threshold 1").prints("left,right\n1,2\n");
    desk.put("a", "{\"n\":\"Ann\"}\n{\"n\":\"Ann \"}\n")
        .run("strings a --columns n --max-distance 0")
        .warns("left,right\n", &["line 2 has spaces around"]);
}

#[test]
fn two_sides_whose_names_give_opposite_orders() {
    let desk = Desk::new();
    desk.put("a", "lat,lng\n60,10\n").put("b", "Longitude,Latitude\n10,60\n");
    desk.run("radius a b --radius 0").fails(1, "one side has the latitude first");
    desk.run("radius a b --radius 0 --count --right-columns latitude,longitude").prints("1\n");
}
