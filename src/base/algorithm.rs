//! Names of the algorithms.

use std::{fmt, str::FromStr};

use super::error::{Error, ErrorKind};

/// How a join finds its candidates. The result is the same under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Let the planner choose from a sample of the input.
    #[default]
    Auto,
    /// Compare every pair, tile against tile.
    NestedLoop,
    /// Compare points in adjacent cells of a grid whose side is about the radius.
    Grid,
    /// Sort by quantiles of one axis after another, and compare only tiles whose boxes are near.
    Directory,
    /// For nearest neighbours: walk a tree of boxes.
    Tree,
    /// For nearest neighbours: dense regions on a GPU's grid, and the rest on the CPU meanwhile.
    Hybrid,
}

impl Algorithm {
    const ALL: [Self; 6] =
        [Self::Auto, Self::NestedLoop, Self::Grid, Self::Directory, Self::Tree, Self::Hybrid];

    /// The name that [`FromStr`] and the command line accept.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::NestedLoop => "nested-loop",
            Self::Grid => "grid",
            Self::Directory => "directory",
            Self::Tree => "tree",
            Self::Hybrid => "hybrid",
        }
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|known| known.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            let message = format!("no algorithm is called `{name}`; there are {known}");
            Error::new(ErrorKind::InvalidOption, message)
        })
    }
}
