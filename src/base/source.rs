//! A caller's values, borrowed or shared.

use std::sync::Arc;

use bytemuck::Zeroable;

use super::column;
use super::error::{Error, Result};

#[derive(Clone)]
pub enum Source<'a, T> {
    Borrowed(&'a [T]),
    Shared(Arc<dyn AsRef<[T]> + Send + Sync>),
}

impl<T: Copy + Send + Sync + 'static> Source<'_, T> {
    pub fn owning(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self::Shared(Arc::new(owner))
    }

    #[inline]
    pub fn get(&self) -> &[T] {
        match self {
            Self::Borrowed(values) => values,
            Self::Shared(owner) => (**owner).as_ref(),
        }
    }

    /// A copy of the rows `ids`, which have `width` values each.
    pub fn rows(&self, ids: &[u32], width: usize) -> Result<Source<'static, T>>
    where
        T: Zeroable,
    {
        let values = self.get();
        let value = |at: usize| values[ids[at / width] as usize * width + at % width];
        column::generate(ids.len() * width, value).map(Source::owning)
    }

    pub fn to_shared(&self) -> Result<Source<'static, T>>
    where
        T: Zeroable,
    {
        Ok(match self {
            Self::Borrowed(values) => {
                Source::owning(column::generate(values.len(), |at| values[at])?)
            }
            Self::Shared(owner) => Source::Shared(owner.clone()),
        })
    }
}

pub fn checked_rows(rows: usize) -> Result<u32> {
    u32::try_from(rows)
        .map_err(|_| Error::invalid_input(format!("{rows} rows are too many for 32-bit ids")))
}
