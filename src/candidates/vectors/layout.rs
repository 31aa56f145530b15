//! How the points of a join are framed, ordered and divided.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::arrangement::{Arrangement, Order};
use super::blocks;
use super::grid::Grid;
use super::profile::Profile;
use super::sketch::Sketcher;
use crate::base::error::Result;
use crate::data::vectors::frame::Frame;
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::{Block, Partitions, Rows};

/// The CPU's indexes keep positions in 32 bits, with room to spare for whole vectors.
const MOST_HOST_POINTS: usize = 1 << 31;
/// The most of a half-precision or 8-bit input that the CPU widens to f32 at a time, in values.
const MOST_WIDENED: usize = 1 << 24;

/// The frame and method that both sides of a join share, and the right side's blocks under them.
pub struct Layout {
    pub profile: Arc<Profile>,
    pub method: Arrangement,
    pub grid: Grid,
    /// `None` where each query walks the grid.
    pub sketcher: Option<Sketcher>,
    /// Set if the blocks leave out copies that cannot be among anyone's nearest.
    pub thinned: Option<Thinned>,
    /// Set if this is one of the parts of another layout.
    part_rows: Option<Rows>,
    right_blocks: Partitions,
    parts: OnceLock<Vec<Arc<Self>>>,
}

/// The right side without the later ones of many equal points.
pub struct Thinned {
    /// So many of each are kept, which serves any k below that.
    pub copies: usize,
    pub kept: Rows,
    pub left_out: Rows,
}

impl Layout {
    pub fn new(profile: Arc<Profile>, norm: Norm, method: Arrangement) -> Arc<Self> {
        Self::of_thinned(profile, norm, method, None)
    }

    pub fn of_thinned(
        profile: Arc<Profile>,
        norm: Norm,
        method: Arrangement,
        thinned: Option<Thinned>,
    ) -> Arc<Self> {
        Arc::new(Self { thinned, ..Self::of_all(profile, norm, method) })
    }

    fn of_all(profile: Arc<Profile>, norm: Norm, method: Arrangement) -> Self {
        let grid = match method.order {
            Order::Grid { sorts_cells, .. } => {
                profile.grid(method.order.axes(profile.frame.axes.len()), sorts_cells)
            }
            _ => profile.grid(0, false),
        };
        let sketcher = method.tiles.map(|shape| {
            Sketcher::new(profile.clone(), norm, shape, method.order == Order::Shuffled)
        });
        let (right_blocks, parts) = Default::default();
        Self {
            profile,
            method,
            grid,
            sketcher,
            thinned: None,
            part_rows: None,
            right_blocks,
            parts,
        }
    }

    /// The same layout for each part into which `cut` divides its rows. Later joins find the parts built.
    pub fn parts(
        &self,
        len: u32,
        norm: Norm,
        cut: impl FnOnce(&Rows) -> Result<Vec<Rows>>,
    ) -> Result<&[Arc<Self>]> {
        if let Some(parts) = self.parts.get() {
            return Ok(parts);
        }
        let part = |rows| {
            Arc::new(Self {
                part_rows: Some(rows),
                ..Self::of_all(self.profile.clone(), norm, self.method)
            })
        };
        // No lock is held meanwhile, because a worker that waits for `cut` may steal another join.
        let parts = cut(&self.right_rows(len))?.into_iter().map(part).collect();
        Ok(self.parts.get_or_init(|| parts))
    }

    /// The blocks of the `right` side, which later passes and joins find built.
    pub fn right_blocks(&self, right: &Points, block_len: u32) -> Result<Arc<[Block]>> {
        let rows = self.right_rows(right.len());
        let divide = || blocks::divide(right, &rows, block_len);
        self.right_blocks.get(rows.len() as u32, block_len, divide)
    }

    /// What those blocks hold of a right side that has `len` rows.
    pub fn right_rows(&self, len: u32) -> Cow<'_, Rows> {
        let some = self.part_rows.as_ref().or(self.thinned.as_ref().map(|it| &it.kept));
        some.map_or(Cow::Owned(Rows::Range(0..len)), Cow::Borrowed)
    }

    pub fn frame(&self) -> &Frame {
        &self.profile.frame
    }
}

/// The most points of a block on the CPU. If that is not all, it keeps no copy of a block.
pub fn host_block_len(table: &Table) -> u32 {
    let most = if table.is_narrow() { MOST_WIDENED / table.dimensions } else { MOST_HOST_POINTS };
    most.max(1) as u32
}
