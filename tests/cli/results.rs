//! Flags, output and exit statuses.

use std::io::Read;
use std::process::Stdio;

use crate::{Desk, Ran};

/// A desk with `cloud.csv`, and the rows that `--radius 0.1 --distances` gives on it.
fn cloud() -> (Desk, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(1);
    let points: Vec<[f64; 2]> = (0..1000).map(|_| [random.f64(), random.f64()]).collect();
    let mut rows = vec!["left,right,distance".to_owned()];
    for (left, a) in points.iter().enumerate() {
        for (right, b) in points.iter().enumerate().skip(left + 1) {
            let distance = ((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])).sqrt();
            rows.extend((distance <= 0.1).then(|| format!("{left},{right},{distance:?}")));
        }
    }
    let desk = Desk::new();
    desk.put("cloud.csv", points.iter().map(|[x, y]| format!("{x},{y}\n")).collect::<String>());
    (desk, rows)
}

#[test]
fn every_device_and_algorithm_prints_the_oracles_rows() {
    let (desk, expected) = cloud();
    let mut as_text = expected.clone();
    as_text[1..].sort();
    for device in ["cpu", "gpu", "gpu --memory 1MiB --no-optional-features"] {
        for algorithm in ["grid", "nested-loop", "directory"] {
            let command = format!(
                "radius cloud.csv --radius 1/10 --device {device} --algorithm {algorithm} --stats"
            );
            assert!(desk.run(&format!("{command} --distances")).out.lines().eq(&expected));
            for flags in ["--unordered", "--unordered --repeat 2"] {
                let ran = desk.run(&format!("{command} --distances {flags}"));
                let mut rows: Vec<_> = ran.out.lines().collect();
                rows[1..].sort_unstable();
                assert!(rows == as_text);
                let stats = ran.stats();
                assert_eq!(
                    (&stats["results"], &stats["algorithm"]),
                    (&(expected.len() - 1).into(), &algorithm.into())
                );
                assert_eq!(stats["gpu_batches"].as_u64() > Some(0), device != "cpu");
                assert_eq!(stats["peak_device_bytes"].as_u64() > Some(0), device != "cpu");
                assert!(stats["seconds"].as_f64() > Some(0.0));
            }
            assert_eq!(
                desk.run(&format!("{command} --count")).out,
                format!("{}\n", expected.len() - 1)
            );
        }
    }
}

#[test]
fn a_small_job_stays_on_the_cpu_unless_the_environment_says_otherwise() {
    let (desk, _) = cloud();
    let device = |flags: &str, variable| {
        let mut command =
            desk.command(&format!("radius cloud.csv --radius 0.1 --count --stats{flags}"));
        Ran::of(command.env("SIMJOIN_DEVICE", variable)).stats()["device"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!([device("", ""), device(" --device cpu", "gpu")], ["cpu", "cpu"]);
    let (adapter, listed) = (device("", "gpu"), desk.run("devices").out);
    assert!(
        adapter != "cpu" && listed.starts_with(&adapter) && listed.contains("\ncpu: "),
        "{listed}"
    );
    assert_eq!(device("", &adapter[..5].to_uppercase()), adapter);
}

#[cfg(target_os = "linux")]
#[test]
fn without_an_adapter_a_forced_gpu_fails_and_automatic_mode_works() {
    let (desk, expected) = cloud();
    let run = |device| {
        let mut command =
            desk.command(&format!("radius cloud.csv --radius 0.1 --count --device {device}"));
        Ran::of(command.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json"))
    };
    run("gpu").fails(1, "no GPU adapter");
    run("auto").prints(&format!("{}\n", expected.len() - 1));
}

#[test]
fn the_output_file_appears_whole_or_not_at_all() {
    let (desk, expected) = cloud();
    let command = "radius cloud.csv --radius 0.1 --distances --out pairs.csv";
    let files = || std::fs::read_dir(desk.path("")).unwrap().count();
    desk.run(&format!("{command} --max-result 1KiB")).fails(1, "--unordered");
    assert_eq!(files(), 1);

    desk.run(command).prints("");
    desk.run(&format!("{command} --max-result 1kB")).fails(1, "--max-result");
    assert!(std::fs::read_to_string(desk.path("pairs.csv")).unwrap().lines().eq(&expected));
    desk.run(&format!("{command} --max-result 1KiB --unordered")).prints("");
    assert_eq!(files(), 2);
    desk.run("radius cloud.csv --radius 0.1 --out nowhere/pairs.csv").fails(1, "nowhere/pairs.csv");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (desk, _) = cloud();
    let mut command = desk.command("radius cloud.csv --radius 2 --unordered");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn mistakes_are_one_line() {
    let (desk, _) = cloud();
    desk.run("radius cloud.csv").fails(2, "--radius");
    desk.run("radius cloud.csv --radius -1").fails(2, "0 or more");
    desk.run("radius cloud.csv --radius nan").fails(2, "0 or more");
    desk.run("radius cloud.csv --radius 1 --algorithm octree").fails(2, "nested-loop");
    desk.run("radius cloud.csv --radius 1 --memory lots").fails(2, "64MiB");
    desk.run("radius cloud.csv --radius 1 --memory 1KiB").fails(1, "too small");
    desk.run("radius cloud.csv --radius 1 --device abacus").fails(1, "abacus");
}

#[test]
fn selftest_passes_with_an_adapter_and_fails_without() {
    let desk = Desk::new();
    let ran = desk.run("selftest --speed");
    assert!(
        ran.status == 0 && ran.out.contains("\npassed in") && !ran.out.contains(": 0 pairs"),
        "{ran:?}"
    );
    assert_eq!(ran.out.matches(" ms, CPU ").count(), 5, "{ran:?}");
    assert_ne!(ran.out.contains("tiles of bytes"), ran.out.contains("compiler: Fxc"), "{ran:?}");
    assert!(ran.out.contains(", features: ") && ran.out.contains("\ncompiled "), "{ran:?}");
    desk.run("selftest --device cpu").fails(1, "needs a GPU");
    if cfg!(target_os = "linux") {
        let mut command = desk.command("selftest");
        Ran::of(command.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json"))
            .fails(1, "no GPU adapter");
    }
}

#[test]
fn every_metric_and_a_least_similarity() {
    let desk = Desk::new();
    desk.put("three.csv", "3,4\n0,2\n-1,0\n").put("zero.csv", "3,4\n0,0\n");
    let run = |flags: &str| desk.run(&format!("radius three.csv --distances {flags}"));
    run("--metric manhattan --radius 5").prints("left,right,distance\n0,1,5.0\n1,2,3.0\n");
    run("--metric chebyshev --radius 2").prints("left,right,distance\n1,2,2.0\n");
    run("--metric cosine --radius 0.5").prints("left,right,distance\n0,1,0.19999999999999996\n");
    run("--min-similarity 4/5").prints("left,right,similarity\n0,1,0.8\n");
    run("--metric cosine --min-similarity -0.5 --device gpu --tuning filter=products,rotate-axes=yes")
        .prints("left,right,similarity\n0,1,0.8\n1,2,0.0\n");
    run("--metric manhattan --min-similarity 0.5").fails(2, "only --metric cosine");
    run("--min-similarity 1.5").fails(2, "from -1 to 1");
    run("--min-similarity 0.5 --radius 1").fails(2, "cannot be used with");
    run("--radius 1 --tuning speed=high").fails(2, "no parameter is called");
    desk.run("radius zero.csv --min-similarity 0.5").fails(1, "zero.csv: line 2 holds only zeros");
}
