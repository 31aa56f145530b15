//! Under any limit on its memory, a command gives the whole result or an error that names the cause.

use std::io::Write;
use std::os::unix::process::CommandExt;

use crate::formats::npy;
use crate::{Desk, Ran};

const MIB: u64 = 1 << 20;

fn run_within(desk: &Desk, arguments: &str, bytes: u64) -> std::io::Result<std::process::Output> {
    let limit = libc::rlimit { rlim_cur: bytes as _, rlim_max: bytes as _ };
    // SAFETY: `setrlimit` only reads the struct.
    let set_limit = move || match unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    };
    let mut command = desk.command(arguments);
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.env("RAYON_NUM_THREADS", "2").pre_exec(set_limit) }.output()
}

/// Raises the limit from the least that loads the program, until the command succeeds.
#[track_caller]
fn sweep(desk: &Desk, arguments: &str) {
    let loads =
        |&bytes: &u64| run_within(desk, "--help", bytes).is_ok_and(|it| it.status.success());
    let least = (2..).map(|step| step * 4 * MIB).find(loads).unwrap() + MIB;
    let arguments = format!("{arguments} --device cpu --out result");
    let files = || std::fs::read_dir(desk.path("")).unwrap().count();
    let inputs = files();
    for bytes in std::iter::successors(Some(least), |bytes| Some(bytes + bytes / 12)) {
        let output = run_within(desk, &arguments, bytes).unwrap();
        let err = String::from_utf8_lossy(&output.stderr).into_owned();
        let status = output.status.code().unwrap_or_else(|| panic!("{bytes} bytes: {output:?}"));
        if status == 0 {
            assert!(bytes > least, "no limit was too low");
            break;
        }
        Ran { status, out: String::new(), err }.fails(1, "out of memory");
        assert_eq!(files(), inputs, "a draft was left at {bytes} bytes");
    }
    let take_result = || {
        let result = std::fs::read(desk.path("result")).unwrap();
        std::fs::remove_file(desk.path("result")).unwrap();
        result
    };
    let limited = take_result();
    desk.run(&arguments).prints("");
    assert!(limited == take_result());
}

#[test]
fn texts() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |at| format!("{:x}{}", random.u32(..), if at % 10 == 9 { '\n' } else { ' ' });
    let desk = Desk::new();
    desk.put("a.txt", (0..200_000).map(&mut word).collect::<String>());
    sweep(&desk, "sets a.txt --threshold 0.9");
}

#[test]
fn a_large_result() {
    let desk = Desk::new();
    desk.put("a.npy", npy("<f4", false, "(2000, 1)", &[0; 8000]));
    sweep(&desk, "radius a.npy --radius 1 --out-format npy");
}

#[test]
fn a_small_file_that_unpacks_to_much() {
    let line = format!("{{\"x\": 1, \"note\": \"{}\"}}\n", "a".repeat(1 << 20));
    let mut packer = zstd::Encoder::new(Vec::new(), 1).unwrap();
    (0..48).for_each(|_| packer.write_all(line.as_bytes()).unwrap());
    let desk = Desk::new();
    desk.put("a.jsonl.zst", packer.finish().unwrap());
    sweep(&desk, "radius a.jsonl.zst --columns x --radius 1 --count");
}
