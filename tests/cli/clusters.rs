//! `--groups`, `dbscan` and `--count-at`.

use crate::Desk;

const LINE: &str = "name,x\na,9\nb,0\nc,1\nd,2\ne,20\nf,9\n";

#[test]
fn groups_of_vectors_strings_and_sets() {
    let desk = Desk::new();
    desk.put("line", LINE).put("words", "b c\n\na\nb d\nc b\n");
    for device in ["cpu", "gpu"] {
        desk.run(&format!("radius line --columns x --radius 1 --groups --device {device}"))
            .prints("row,group\n0,0\n1,1\n2,1\n3,1\n4,4\n5,0\n");
    }
    desk.run("radius line --id-column name --radius 0 --groups")
        .prints("row,group\na,a\nb,b\nc,c\nd,d\ne,e\nf,a\n");
    desk.run("strings words --max-distance 1 --groups")
        .prints("row,group\n0,0\n1,1\n2,2\n3,0\n4,4\n");
    desk.run("sets words --threshold 1 --groups").prints("row,group\n0,0\n1,1\n2,2\n3,3\n4,0\n");
    desk.run("strings words words --max-distance 1 --groups").fails(2, "no RIGHT");
    desk.run("knn line -k 1 --groups").fails(2, "no -k");
    desk.run("sets words --threshold 1 --groups --count").fails(2, "cannot be used with");
}

#[test]
fn dbscan() {
    let desk = Desk::new();
    let command = "dbscan line --columns x --radius 1 --min-points";
    desk.put("line", LINE)
        .run(&format!("{command} 3"))
        .prints("row,cluster\n0,-1\n1,0\n2,0\n3,0\n4,-1\n5,-1\n");
    desk.run(&format!("{command} 2 --period 17 --id-column name"))
        .prints("row,cluster\na,0\nb,1\nc,1\nd,1\ne,1\nf,0\n");
    assert_eq!(
        desk.run(&format!("{command} 2 --device gpu --repeat 1 --stats")).stats()["results"],
        2
    );
    desk.run(&format!("{command} 0")).fails(2, "1 or more");
    desk.run(&format!("{command} 2 --right-columns x")).fails(2, "--right-columns");
    desk.put("empty", "").run("dbscan empty --radius 1 --min-points 2").prints("row,cluster\n");
}

#[test]
fn counts_at_many_radii() {
    let desk = Desk::new();
    desk.put("line", LINE)
        .run("radius line --columns x --count-at 2,0,1/2")
        .prints("distance,pairs\n2.0,4\n0.0,1\n0.5,1\n");
    desk.run("radius line --columns x --count-at 2 --radius 1").fails(1, "cannot count at 2");
}
