//! The panels in which tile filters hold their points, and what the filters compare of them.

use crate::base::tuning::Filter;

pub const PANEL: usize = 32;

/// One value for each point of a panel.
pub type Row = [f32; PANEL];

/// What a tile filter compares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileShape {
    pub filter: Filter,
    /// The leading axes, padded with zeros to a multiple of what the kernel takes at once.
    pub width: usize,
    pub rotated: bool,
}

impl TileShape {
    /// The narrowest that has all of `axes`.
    pub fn whole(filter: Filter, axes: usize, rotated: bool) -> Self {
        let unit = match (filter, axes) {
            (Filter::Matrices, 129..) => 32,
            (Filter::Matrices | Filter::Bytes, _) => 16,
            _ => 4,
        };
        Self { filter, width: axes.next_multiple_of(unit), rotated }
    }
}
