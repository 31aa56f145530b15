//! Reads input files. What they hold is needed until the process ends, so it is leaked and borrowed.

pub mod bits;
#[cfg(test)]
mod fuzz;
mod lines;
mod npy;
mod parquet;
mod rows;
mod selection;
pub mod source;
mod table;
pub mod texts;
mod vecs;
pub mod vectors;

pub use rows::{Names, Rows};
pub use selection::Selection;

/// Why a file cannot be read. The caller adds its name.
type Problem = Box<dyn std::error::Error + Send + Sync>;

/// Checks the items, which is part of a timed join. It may get those of the other side.
type Items<T> = Box<dyn Fn(Option<&T>) -> simjoin::Result<T>>;

pub struct Input<T> {
    pub items: Items<T>,
    /// Whether it is empty, and takes its width from the other side.
    pub is_shapeless: bool,
    pub rows: Rows,
}

/// Enough of a cell for a message.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
