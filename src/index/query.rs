//! What strings and bits have in common as a join's items, and their index.

use std::sync::{Arc, OnceLock};

use super::bit_rows::BitRows;
use super::space::Sequences;
use super::text::{Coding, Text};
use super::{Bits, Strings};
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::packed::{Shelf, Structures};

/// What joins on one right side share.
#[derive(Default)]
pub struct Kept {
    coding: OnceLock<Arc<Coding>>,
    pub(super) shelf: Arc<Shelf>,
}

/// [`Strings`] or [`Bits`].
pub trait StringItems<'a>: Clone + Send + Sync + 'a {
    type Shared: StringItems<'static>;

    fn rows(&self) -> u32;

    /// `None` for a missing item.
    fn content(&self, id: u32) -> Option<&[u8]>;

    fn shared(&self) -> Result<Self::Shared>;

    /// A copy of some of them.
    fn subset(&self, ids: &[u32]) -> Result<Self>;

    fn write_items<'w>(&'w self, writer: &mut Writer<'w>);

    fn read_items(reader: &mut Reader) -> Result<Self>;

    fn sequences(sides: [Self; 2], kept: &Kept) -> Result<Arc<dyn Sequences + 'a>>;
}

macro_rules! alike {
    ($items:ident) => {
        type Shared = $items<'static>;

        fn rows(&self) -> u32 {
            self.len() as u32
        }

        fn shared(&self) -> Result<Self::Shared> {
            self.to_shared()
        }

        fn subset(&self, ids: &[u32]) -> Result<Self> {
            self.only(ids)
        }

        fn write_items<'w>(&'w self, writer: &mut Writer<'w>) {
            self.write(writer);
        }

        fn read_items(reader: &mut Reader) -> Result<Self> {
            Self::read(reader)
        }
    };
}

impl<'a> StringItems<'a> for Strings<'a> {
    alike!(Strings);

    fn content(&self, id: u32) -> Option<&[u8]> {
        self.get(id).map(str::as_bytes)
    }

    fn sequences(sides: [Self; 2], kept: &Kept) -> Result<Arc<dyn Sequences + 'a>> {
        let coding = kept.coding.get_or_init(|| Arc::new(Coding::of(&sides[1]))).clone();
        Ok(Arc::new(Text { sides, coding }))
    }
}

impl<'a> StringItems<'a> for Bits<'a> {
    alike!(Bits);

    fn content(&self, id: u32) -> Option<&[u8]> {
        Some(self.row(id))
    }

    fn sequences(sides: [Self; 2], _: &Kept) -> Result<Arc<dyn Sequences + 'a>> {
        Ok(Arc::new(BitRows::new(sides)?))
    }
}

/// Owned items, and what the joins on them have built.
#[derive(Clone)]
pub struct StringIndex<T> {
    pub items: T,
    pub kept: Arc<Kept>,
}

impl<T: StringItems<'static>> StringIndex<T> {
    pub fn new(items: T, structures: Structures) -> Self {
        let shelf = Arc::new(Shelf::of_index(structures));
        Self { items, kept: Arc::new(Kept { coding: OnceLock::new(), shelf }) }
    }

    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) {
        self.items.write_items(writer);
        self.kept.shelf.structures.write(writer);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let items = T::read_items(reader)?;
        let structures = Structures::read(reader, items.rows())?;
        Ok(Self::new(items, structures))
    }
}
