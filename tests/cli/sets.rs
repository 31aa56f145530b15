//! `simjoin sets`.

use crate::Desk;

#[test]
fn every_measure_algorithm_and_the_best() {
    let desk = Desk::new();
    desk.put("a", "a a b\n\n \na\ta\r\nb c d a\n").put("b", "d c\n");
    let run = |arguments: &str| desk.run(&format!("sets {arguments}"));
    run("a --threshold 1/2 --distances").prints("left,right,similarity\n0,3,0.5\n0,4,0.5\n");
    run("a --threshold 0.4 --measure dice --count").prints("3\n");
    run("a --threshold 0.6 --measure cosine").prints("left,right\n0,3\n0,4\n");
    run("b a --threshold 2 --measure overlap --distances")
        .prints("left,right,similarity\n0,4,2.0\n");
    run("a --threshold 0.1 -k 1").prints("left,right\n0,3\n3,0\n4,0\n");
    for algorithm in ["signatures", "prefixes", "allpairs", "ppjoin", "groupjoin"] {
        let stats =
            run(&format!("a --threshold 0.5 --device gpu --algorithm {algorithm} --stats")).stats();
        assert!(
            stats["algorithm"] == algorithm && stats["results"] == 2 && stats["gpu_batches"] != 0,
            "{stats}"
        );
    }
}

#[test]
fn qgrams_of_characters() {
    let desk = Desk::new();
    desk.put("a", "Müller\nMüllers\nMaier\n")
        .run("sets a --qgrams 2 --threshold 5/6")
        .prints("left,right\n0,1\n");
}

#[test]
fn thresholds_say_why_they_are_wrong() {
    let desk = Desk::new();
    desk.put("a", "a\n").put("latin", b"a\n\xff\n");
    desk.run("sets a --threshold 0").fails(2, "every pair");
    desk.run("sets a --threshold 2").fails(2, "up to 1");
    for wrong in ["0", "0.5", "2.5", "-1", "nan"] {
        desk.run(&format!("sets a --measure overlap --threshold {wrong}"))
            .fails(2, "whole number of tokens");
    }
    desk.run("sets a --threshold 1 --qgrams 0").fails(2, "--qgrams");
    desk.run("sets latin --threshold 1").fails(1, "line 2 is not UTF-8");
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_an_error() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(1));
    let token = |at: usize| format!("{:x}{}", random.u32(..1 << 24), [" ", "\n"][at % 8 / 7]);
    desk.put("a", (0..1_600_000).map(token).collect::<String>());
    let script = "ulimit -v 160000; exec \"$0\" sets a --threshold 0.5 --count --device cpu";
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_simjoin")]).current_dir(desk.path(""));
    // The threads' stacks count against the limit.
    crate::Ran::of(command.env("RAYON_NUM_THREADS", "2")).fails(1, "cannot allocate");
}
