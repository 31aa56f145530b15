//! Names of the algorithms, and the parameters that a caller may force.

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
}

impl Algorithm {
    const ALL: [Self; 3] = [Self::Auto, Self::NestedLoop, Self::Grid];

    /// The name that [`FromStr`] and the command line accept.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::NestedLoop => "nested-loop",
            Self::Grid => "grid",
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

/// Parameters of the algorithms. The planner sets those that are left alone.
///
/// They change the speed and never the result. Their effect on speed may differ between releases.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    pub(crate) grid_axes: Option<usize>,
}

impl Tuning {
    /// Leaves every parameter to the planner.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many axes a grid indexes: from 1 to 6, and at most the dimension.
    #[must_use]
    pub fn grid_axes(mut self, axes: usize) -> Self {
        self.grid_axes = Some(axes);
        self
    }
}
