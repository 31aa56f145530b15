//! What strings, bits and sets have in common as the items of a join.

use crate::base::error::Result;
use crate::base::stored::Writer;

/// Items that are joined as packed records.
pub trait PackedRows: Sync {
    /// The bytes of an item, which are equal only for equal items. A missing item has none.
    fn content(&self, id: u32) -> Option<&[u8]>;

    /// The item's characters, set bits or different tokens.
    fn size(&self, id: u32) -> u32;

    /// Whether the item's size is at least `least`.
    fn has_size(&self, id: u32, least: u32) -> bool {
        least == 0 || self.size(id) >= least
    }

    /// Adds the items to an index file.
    fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()>;
}
