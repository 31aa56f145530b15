//! The parameters of one way to run a join.

use std::fmt;
use std::sync::Arc;

use super::curve::Curve;
use super::panel::TileShape;
use super::sketch::Sketcher;
use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::query::{Strategy, Workload};
use crate::gpu::matrices::MatrixKernel;

/// How the points of a block are sorted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Input,
    Grid {
        indexed_axes: usize,
        sorts_cells: bool,
    },
    Directory {
        levels: usize,
        fanout: usize,
    },
    /// Any stretch of it is a fair sample, so each query's nearest so far soon rule most points out.
    Shuffled,
    /// Along a curve, which the device can sort by; or else by median splits, on the host.
    Tree {
        curve: Option<Curve>,
    },
}

impl Order {
    pub fn algorithm(self) -> Algorithm {
        match self {
            Self::Input | Self::Shuffled => Algorithm::NestedLoop,
            Self::Tree { .. } => Algorithm::Tree,
            Self::Grid { .. } => Algorithm::Grid,
            Self::Directory { .. } => Algorithm::Directory,
        }
    }

    pub fn is_for_nearest(self) -> bool {
        matches!(self, Self::Shuffled | Self::Tree { .. })
    }

    pub fn curve(self) -> Option<Curve> {
        if let Self::Tree { curve } = self { curve } else { None }
    }

    /// The leading axes that it sorts by. A grid that indexes all sorts its cells along the last.
    pub fn axes(self, dimensions: usize) -> usize {
        match self {
            Self::Input | Self::Shuffled | Self::Tree { .. } => 0,
            Self::Grid { indexed_axes, sorts_cells } => {
                (indexed_axes + usize::from(sorts_cells)).min(dimensions)
            }
            Self::Directory { levels, .. } => levels.min(dimensions),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrangement {
    pub order: Order,
    /// `None` where each query walks a grid or a tree.
    pub tiles: Option<TileShape>,
}

impl Arrangement {
    pub fn strategy(self, is_built: bool, work: Workload) -> Strategy {
        let by_matrices = self.tiles.filter(|shape| shape.filter == Filter::Matrices);
        let has_own_reaches = self.order == Order::Shuffled;
        Strategy {
            algorithm: self.order.algorithm(),
            filter: self.tiles.map_or(Filter::PerQuery, |shape| shape.filter),
            matrix_kernel: by_matrices
                .map(|TileShape { width, .. }| MatrixKernel { width, has_own_reaches }),
            parameters: Arc::new(self),
            is_packed: false,
            is_built,
            least_bytes: 4 * self.tiles.map_or(0, Sketcher::panel_words) as u64,
            work,
        }
    }
}

impl fmt::Display for Arrangement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.order {
            Order::Input | Order::Shuffled => write!(f, "no index")?,
            Order::Tree { curve: None } => write!(f, "a tree of boxes")?,
            Order::Tree { curve: Some(curve) } => {
                write!(f, "a tree of boxes on {}-bit keys", u32::BITS * curve.key_words)?
            }
            Order::Grid { indexed_axes: 1, .. } => write!(f, "1 indexed axis")?,
            Order::Grid { indexed_axes, .. } => write!(f, "{indexed_axes} indexed axes")?,
            Order::Directory { levels, fanout } => write!(f, "{levels} levels of fanout {fanout}")?,
        }
        if let Order::Grid { sorts_cells: true, .. } = self.order {
            write!(f, " and sorted cells")?;
        }
        let Some(TileShape { filter, width, rotated }) = self.tiles else { return Ok(()) };
        let arithmetic = match filter {
            Filter::Matrices => "f16 matrices",
            Filter::Bytes => "8-bit products",
            Filter::Products => "f32 products",
            _ => "f32 differences",
        };
        write!(
            f,
            ", tiles of {arithmetic} on {width} {}axes",
            if rotated { "principal " } else { "" }
        )
    }
}
