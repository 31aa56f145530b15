//! The items of a self-join, for the outputs that join only some of them.

use super::options::Join;
use crate::base::error::Result;
use crate::candidates::Copies;
use crate::data::keys::Keys;
use crate::plan::keys::JoinKeys;

pub struct ItemsOfJoin<'c> {
    join: &'c Join<'c>,
    copies: Box<dyn Copies + 'c>,
    keys: Option<&'c Keys>,
}

impl Join<'_> {
    pub(super) fn copies(&self) -> Result<ItemsOfJoin<'_>> {
        let copies = self.query.copies(&self.control)?;
        let keys =
            self.keys.as_ref().map(|keys| keys.checked(true, [copies.len(); 2])).transpose()?;
        Ok(ItemsOfJoin { join: self, copies, keys: keys.map(|[own, _]| own) })
    }
}

impl ItemsOfJoin<'_> {
    pub fn len(&self) -> u32 {
        self.copies.len()
    }

    /// Equal only for items that match each other, and all the same others.
    pub fn content(&self, id: u32) -> Option<(u32, &[u8])> {
        self.keys.map_or(Some(0), |keys| keys.number_of(id)).zip(self.copies.content(id))
    }

    /// The same join on these items alone.
    pub fn only(&self, ids: &[u32]) -> Result<Join<'_>> {
        let keys = self.keys.map(|keys| keys.only(ids)).transpose()?.map(JoinKeys::Own);
        Ok(Join { query: self.copies.only(ids)?.into(), keys, ..self.join.clone() })
    }
}
