//! `simjoin knn`.

use crate::Desk;

fn line() -> Desk {
    let desk = Desk::new();
    desk.put("line.csv", "0\n1\n3\n50\n").put("query.csv", "2\n");
    desk
}

#[test]
fn rows_come_by_distance_and_then_id_on_every_device_and_algorithm() {
    let desk = line();
    for device in ["cpu", "gpu"] {
        for algorithm in ["tree", "hybrid", "nested-loop"] {
            let run = |arguments| {
                desk.run(&format!("knn {arguments} --device {device} --algorithm {algorithm}"))
            };
            run("query.csv line.csv -k 3 --distances")
                .prints("left,right,distance\n0,1,1.0\n0,2,1.0\n0,0,2.0\n");
            run("line.csv -k 2 --radius 2 --unordered").prints("left,right\n0,1\n1,0\n1,2\n2,1\n");
        }
    }
    desk.run("knn line.csv -k 9 --count").prints("12\n");
    let stats = desk.run("knn line.csv -k 1 --device gpu --stats").stats();
    assert_eq!((&stats["gpu_queries"], &stats["results"]), (&4.into(), &4.into()));
}

#[test]
fn the_most_similar_come_first() {
    Desk::new()
        .put("query.csv", "1,0\n")
        .put("others.csv", "3,4\n-1,0\n4,3\n")
        .run("knn query.csv others.csv -k 5 --min-similarity 0 --distances")
        .prints("left,right,similarity\n0,2,0.8\n0,0,0.6\n");
}

#[test]
fn calibrated_parameters_go_back_in_through_tune() {
    let desk = line();
    let tuning = desk.run("knn line.csv -k 1 --device gpu --calibrate-hybrid").out;
    assert!(tuning.contains("rho="), "{tuning}");
    let command =
        format!("knn line.csv -k 1 --device gpu --algorithm hybrid --tuning {}", tuning.trim());
    desk.run(&command).prints("left,right\n0,1\n1,0\n2,1\n3,2\n");
}

#[test]
fn mistakes_are_named() {
    let desk = line();
    desk.run("knn line.csv -k 0").fails(2, "1 or more");
    desk.run("knn line.csv -k -3").fails(2, "1 or more");
    desk.run("knn line.csv").fails(2, "-k");
    desk.run("knn line.csv -k 3 --max-result 10").fails(1, "--unordered");
}
