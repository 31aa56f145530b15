//! A signal ends the command, and leaves no draft behind.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::Desk;

/// Starts `simjoin arguments` in the desk's folder, with `ignored` as the only signal that it ignores.
fn start(desk: &Desk, arguments: &str, ignored: Option<i32>) -> Child {
    use std::os::unix::process::CommandExt;
    let mut command: Command = desk.command(arguments);
    // A test that runs in the background inherits an ignored SIGINT.
    let set_signals = move || {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let action = if Some(signal) == ignored { libc::SIG_IGN } else { libc::SIG_DFL };
            // SAFETY: neither action is a handler.
            unsafe { libc::signal(signal, action) };
        }
        Ok(())
    };
    // SAFETY: the closure only calls `signal`, which is safe between fork and exec.
    unsafe { command.pre_exec(set_signals) }.spawn().unwrap()
}

fn send(child: &Child, signal: i32) {
    // SAFETY: `kill` touches no memory. The child has not been waited for, so the id is still its own.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

fn files(desk: &Desk) -> Vec<String> {
    let entries = std::fs::read_dir(desk.path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Whether a draft appeared before the child ended.
fn await_draft(desk: &Desk, child: &mut Child) -> bool {
    let start = Instant::now();
    while !files(desk)[0].starts_with('.') {
        if child.try_wait().unwrap().is_some() {
            return false;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "no draft appeared");
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}

#[test]
fn a_signal_removes_the_draft_of_a_result() {
    let desk = Desk::new();
    desk.put("a", "0\n1\n").put("pairs.csv", "former");
    let endless = "radius a --radius 1 --device cpu --repeat 4000000000 --out pairs.csv";
    for (ignored, fatal) in
        [(None, SIGINT), (None, SIGTERM), (None, SIGHUP), (Some(SIGHUP), SIGTERM)]
    {
        let mut child = start(&desk, endless, ignored);
        assert!(await_draft(&desk, &mut child));
        ignored.into_iter().chain([fatal]).for_each(|signal| send(&child, signal));
        assert_eq!(child.wait().unwrap().signal(), Some(fatal));
        assert_eq!(files(&desk), ["a", "pairs.csv"]);
        assert_eq!(std::fs::read(desk.path("pairs.csv")).unwrap(), b"former");
    }
}

#[test]
fn a_signal_removes_the_draft_of_an_index() {
    let desk = Desk::new();
    desk.put("a.npy", crate::formats::npy("<f8", false, "(64, 16384)", &vec![0; 8 << 20]));
    // An index is written quickly, so the signal may come too late, and then the test tries again.
    let is_interrupted = |_| {
        _ = std::fs::remove_file(desk.path("saved"));
        let mut child =
            start(&desk, "radius a.npy --radius 1 --device cpu --save-index saved", None);
        if await_draft(&desk, &mut child) {
            send(&child, SIGTERM);
        }
        let status = child.wait().unwrap();
        assert!(!files(&desk)[0].starts_with('.'));
        status.signal() == Some(SIGTERM) && files(&desk) == ["a.npy"]
    };
    assert!((0..50).any(is_interrupted));
}
