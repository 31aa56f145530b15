//! The parameters of one way to run a radius join.

use std::fmt;

use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;

/// How the points of a block are sorted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Input,
    Grid { indexed_axes: usize, sorts_cells: bool },
    Directory { levels: usize, fanout: usize },
}

impl Order {
    pub fn algorithm(self) -> Algorithm {
        match self {
            Self::Input => Algorithm::NestedLoop,
            Self::Grid { .. } => Algorithm::Grid,
            Self::Directory { .. } => Algorithm::Directory,
        }
    }

    /// The leading axes that it sorts by. A grid that indexes all sorts its cells along the last.
    pub fn axes(self, dimensions: usize) -> usize {
        match self {
            Self::Input => 0,
            Self::Grid { indexed_axes, sorts_cells } => {
                (indexed_axes + usize::from(sorts_cells)).min(dimensions)
            }
            Self::Directory { levels, .. } => levels.min(dimensions),
        }
    }
}

/// What a tile filter compares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub filter: Filter,
    /// The leading axes, padded with zeros to a multiple of what the kernel takes at once.
    pub width: usize,
    pub rotated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Method {
    pub order: Order,
    /// `None` where each query walks a grid.
    pub tiles: Option<Shape>,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.order {
            Order::Input => write!(f, "no index")?,
            Order::Grid { indexed_axes: 1, .. } => write!(f, "1 indexed axis")?,
            Order::Grid { indexed_axes, .. } => write!(f, "{indexed_axes} indexed axes")?,
            Order::Directory { levels, fanout } => write!(f, "{levels} levels of fanout {fanout}")?,
        }
        if let Order::Grid { sorts_cells: true, .. } = self.order {
            write!(f, " and sorted cells")?;
        }
        let Some(Shape { filter, width, rotated }) = self.tiles else { return Ok(()) };
        let arithmetic = match filter {
            Filter::Matrices => "f16 matrices",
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
