//! How a command can fail.

use std::fmt::Display;
use std::path::Path;

use simjoin::ErrorKind;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    Usage(String),
    Error(String),
    /// Of a join, which does not know the file of the row.
    InRow(simjoin::Error),
    /// The reader has what it wanted, as with `| head`.
    ClosedPipe,
}

impl Failure {
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Error(format!("{}: {cause}", path.display()))
    }
}

impl From<simjoin::Error> for Failure {
    fn from(error: simjoin::Error) -> Self {
        if error.row().is_some() {
            return Self::InRow(error);
        }
        let message = error.to_string();
        // The library's remedy names its methods, and ours are flags. A lack of memory comes with none.
        let (ErrorKind::ResultTooLarge, Some((cause, _))) = (error.kind(), message.split_once(';'))
        else {
            return Self::Error(message);
        };
        Self::Error(format!(
            "{cause}; stream it with --unordered, count it with --count, or raise --max-result"
        ))
    }
}
