//! Reads input files. What they hold is needed until the process ends, so it is leaked and borrowed.
//!
//! A [`source`] is a file's bytes and its format. An array goes straight to [`vectors`] or [`bits`].
//! Anything else becomes a [`document`], which is a [`typed`] table, a delimited [`table`] or lines.

pub mod bits;
pub mod coordinates;
mod decoding;
mod document;
mod doubts;
#[cfg(test)]
mod fuzz;
mod hashes;
pub mod kept;
mod lines;
mod missing;
mod npy;
mod packing;
mod rows;
mod selection;
pub mod source;
mod table;
pub mod texts;
mod typed;
mod vecs;
pub mod vectors;
mod workbook;

pub use rows::{Names, Rows};
pub use selection::Selection;

/// Why a file cannot be read. The caller adds its name.
type Problem = Box<dyn std::error::Error + Send + Sync>;

/// Checks the items, which is part of a timed join. It may get those of the other side.
type Check = Box<dyn Fn(Option<&Items>) -> simjoin::Result<Items>>;

pub type Items = simjoin::AnyItems<'static>;

pub struct Input {
    pub items: Check,
    /// Whether it is empty, and takes its width from the other side.
    pub is_shapeless: bool,
    pub rows: Rows,
}

impl Input {
    /// Of items that the library has made already, or has refused to.
    fn of(items: simjoin::Result<impl Into<Items>>, rows: Rows) -> crate::failure::Outcome<Self> {
        let items = items.map_err(|error| rows.refusal(&error))?.into();
        Ok(Self { items: Box::new(move |_| Ok(items.clone())), is_shapeless: false, rows })
    }
}

/// Enough of a cell for a message.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Runs another crate's decoder, which may assert some of what a damaged file can break.
fn guarded<T>(decode: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    std::panic::set_hook(hook);
    outcome.unwrap_or_else(|_| Err("the file is damaged".into()))
}

/// The problem of a file that a decoder has refused.
fn damaged(cause: impl std::fmt::Display) -> Problem {
    format!("the file is truncated or damaged: {cause}").into()
}
