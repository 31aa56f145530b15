//! The `simjoin` command line.

mod arguments;
mod failure;
mod input;
mod joining;
mod keys;
mod memory;
mod operands;
mod output;
mod report;
mod saved;
mod sets;
mod sheet;
mod strings;
mod vectors;

use std::io::Write;
use std::process::ExitCode;

use arguments::{Command, Knn};
use failure::{Failure, Outcome};

fn main() -> ExitCode {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // With no desktop, Mesa's layer for ordering GPUs only complains on standard error.
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no handler. A write past the limit on a file's size is then
    // an error like a full disk's, and its draft is removed.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    memory::share_one_arena_if_limited();
    let outcome = arguments::parse().and_then(run);
    let (message, status) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Error(message)) => (message, 1),
        Err(Failure::InRow(error)) => (error.to_string(), 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    let one_line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    _ = writeln!(std::io::stderr(), "simjoin: {one_line}");
    ExitCode::from(status)
}

fn run(command: Command) -> Outcome {
    memory::check_resources()?;
    match command {
        Command::Radius(it) => {
            it.run.while_opening(&it.left, it.right.as_deref(), || vectors::run(&it, None))
        }
        Command::Knn(it) => {
            let Knn { join, nearest } = &*it;
            join.run.while_opening(&join.left, join.right.as_deref(), || {
                vectors::run(join, Some(nearest))
            })
        }
        Command::Strings(it) => {
            it.run.while_opening(&it.left, it.right.as_deref(), || strings::run(&it))
        }
        Command::Sets(it) => it.run.while_opening(&it.left, it.right.as_deref(), || sets::run(&it)),
        Command::Dbscan(it) => it.run.while_opening(&it.data, None, || vectors::dbscan(&it)),
        Command::Devices => list_devices(),
        Command::Selftest { device, speed } => selftest(device, speed),
    }
}

fn list_devices() -> Outcome {
    let mut lines = String::new();
    for (number, adapter) in simjoin::adapters().iter().enumerate() {
        let kind = format!("{:?}", adapter.kind()).to_lowercase();
        let (name, backend, driver) = (adapter.name(), adapter.backend(), adapter.driver());
        lines += &format!("{name}: {kind}, {backend}, {driver} (gpu:{number})\n");
    }
    lines += &format!("cpu: {} threads\n", rayon::current_num_threads());
    print(&lines)
}

fn selftest(device: simjoin::Device, with_speed: bool) -> Outcome {
    let builder = simjoin::Engine::builder().device(device);
    let report = if with_speed { builder.selftest_with_speed() } else { builder.selftest() }?;
    print(&format!("{report}\n"))?;
    if report.passed() {
        Ok(())
    } else {
        Err(Failure::Error(format!("{} failed the self-test", report.adapter().name())))
    }
}

fn print(text: &str) -> Outcome {
    let mut out = output::Destination::open(None)?;
    out.write(text.as_bytes())?;
    out.finish()
}
