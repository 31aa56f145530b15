//! Periodic boxes, spheres, and a radius for each query.

use crate::Desk;

#[test]
fn a_periodic_box() {
    let desk = Desk::new();
    desk.put("a", "0.5,0\n9.5,0\n12,5\n");
    desk.run("radius a --radius 1 --period 10,0 --distances")
        .prints("left,right,distance\n0,1,1.0\n");
    desk.run("knn a -k 1 --period 10,5 --metric manhattan --distances")
        .prints("left,right,distance\n0,1,1.0\n1,0,1.0\n2,0,1.5\n");
    desk.run("radius a --radius 1 --period 10").fails(1, "each of the 2 axes");
    desk.run("radius a --radius 1 --period -1,1").fails(2, "period");
    desk.run("radius a --radius 1 --period 1,1 --metric cosine").fails(2, "have a --period");
}

#[test]
fn places_and_stars() {
    let desk = Desk::new();
    desk.put("buoys", "lat,lon\n0,179.9\n0,-179.9\n").put("swapped", "0,0\n\n179.9,0\n");
    assert!(
        desk.run("radius buoys --metric haversine --radius 23 --distances")
            .out
            .contains("0,1,22.239")
    );
    desk.run("radius buoys --metric haversine --radius 23 --sphere-radius 6371008.8 --count")
        .prints("0\n");
    desk.run("radius buoys swapped --metric haversine --radius 1")
        .fails(1, "swapped: line 3 holds the latitude 179.9");
    desk.run("radius swapped buoys --metric haversine --radius 1")
        .fails(1, "are the columns swapped?");
    desk.run("radius buoys --metric haversine --radius 1 --columns lon,lat")
        .fails(1, "say --columns lat,lon");

    desk.put("named", "RA,Dec\n200,60\n200.0005,60\n").put("bare", "60,200\n");
    desk.run("radius named bare --metric angular --radius 1/3600").prints("left,right\n0,0\n1,0\n");
}

#[test]
fn a_radius_for_each_query() {
    let (desk, expected) = (Desk::new(), "left,right\n0,1\n2,0\n2,1\n");
    desk.put("a", "x,reach\n0,1\n1,0\n3,3\n").put("radii", "1\n0\n3\n").put("bad", "1\n-2\n3\n");
    desk.run("radius a --radius-column reach").prints(expected);
    desk.run("radius a --columns x --radii radii").prints(expected);
    desk.run("radius a --columns x --radii bad").fails(1, "bad: line 2 holds -2");
    desk.run("radius a --radii radii --radius 1").fails(2, "cannot be used with");
}
