//! The one error type.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    row: Option<usize>,
}

/// The class of an [`Error`], for callers that react to some and report the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The items have a bad shape or value.
    InvalidInput,
    /// A threshold or an option is out of range.
    InvalidOption,
    /// The device budget leaves no room to work in.
    BudgetTooSmall,
    /// The result exceeds the host limit, or the host ran out of memory or threads.
    ResultTooLarge,
    /// The device that was asked for does not exist or does not open.
    NoDevice,
    /// The device failed while it worked.
    DeviceFault,
    /// A file could not be read or written.
    Io,
    /// An index file is damaged, truncated, of a newer format or of another measure.
    InvalidFile,
    /// The join's [`Cancellation`](crate::Cancellation) was triggered.
    Cancelled,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), row: None }
    }

    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn invalid_option(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidOption, message)
    }

    pub(crate) fn in_row(row: usize, problem: impl std::fmt::Display) -> Self {
        let message = format!("row {row} holds {problem}");
        Self { kind: ErrorKind::InvalidInput, message, row: Some(row) }
    }

    /// The same error about the row that `number` gives for its own.
    pub(crate) fn renumbered(self, number: impl FnOnce(usize) -> usize) -> Self {
        let Some(row) = self.row else { return self };
        Self::in_row(number(row), self.message.trim_start_matches(&format!("row {row} holds ")))
    }

    pub(crate) fn device_fault(cause: impl std::fmt::Display) -> Self {
        // Drivers report over several lines, and callers log one.
        let cause = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        Self::new(ErrorKind::DeviceFault, format!("the GPU failed: {cause}"))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The input row at fault, counted from 0, if one is.
    pub fn row(&self) -> Option<usize> {
        self.row
    }
}

/// Shows a byte count in the largest binary unit that it fills.
pub struct Bytes(pub u64);

impl std::fmt::Display for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let step = (self.0.max(1).ilog2() / 10).min(4);
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][step as usize];
        let amount = self.0 as f64 / (1u64 << (10 * step)) as f64;
        write!(f, "{} {unit}", (amount * 10.0).round() / 10.0)
    }
}
