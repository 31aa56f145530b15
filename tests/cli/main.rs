//! The command line, run as a user would.

#[cfg(target_os = "linux")]
mod automatic;
mod clusters;
mod doubts;
mod formats;
mod indexes;
#[cfg(target_os = "linux")]
mod measures;
mod memory;
mod missing;
mod nearest;
mod other_files;
mod outputs;
mod results;
mod sets;
#[cfg(unix)]
mod sheets;
mod signals;
mod spaces;
mod strings;
mod tables;
mod typed;

use std::path::{Path, PathBuf};
use std::process::Command;

/// A folder to run commands in.
struct Desk(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Copies a file from `files`.
    fn fetch(&self, name: &str) -> &Self {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/files");
        self.put(name, std::fs::read(files.join(name)).unwrap())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_simjoin"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("SIMJOIN_DEVICE");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    fn prints(&self, expected: &str) {
        assert_eq!((self.status, self.out.as_str(), self.err.as_str()), (0, expected, ""));
    }

    /// The result is `expected`, and the one warning has all of these `words`.
    #[track_caller]
    fn warns(&self, expected: &str, words: &[&str]) {
        assert_eq!(
            (self.status, self.out.as_str(), self.err.lines().count()),
            (0, expected, 1),
            "{self:?}"
        );
        assert!(self.err.starts_with("simjoin: warning: "), "{self:?}");
        assert!(words.iter().all(|words| self.err.contains(words)), "{self:?}");
    }

    #[track_caller]
    fn fails(&self, status: i32, words: &str) {
        assert_eq!(
            (self.status, self.out.as_str(), self.err.lines().count()),
            (status, "", 1),
            "{self:?}"
        );
        assert!(self.err.contains(words), "{self:?}");
    }

    fn stats(&self) -> serde_json::Value {
        assert_eq!(self.status, 0, "{self:?}");
        serde_json::from_str(self.err.lines().last().unwrap()).unwrap()
    }
}
