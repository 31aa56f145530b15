//! Names of the algorithms.

use std::fmt;
use std::str::FromStr;

use super::error::Error;

/// How a join finds its candidates. The result is the same under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Let the planner choose from a sample of the input.
    #[default]
    Auto,
    /// Compare every pair.
    NestedLoop,
    /// Compare points in adjacent cells of a grid whose side is about the radius.
    Grid,
    /// Sort by quantiles of one axis after another, and compare only tiles whose boxes are near.
    Directory,
    /// For nearest neighbours: walk a tree of boxes.
    Tree,
    /// For nearest neighbours: dense regions on a GPU's grid, and the rest on the CPU meanwhile.
    Hybrid,
    /// For a true metric: a List of Clusters, which skips each bucket whose centre is too far.
    Lc,
    /// For a true metric: Sparse Spatial Selection, a table of the distances to a few pivots.
    Sss,
    /// For strings, bits and sets: compare a short signature of every pair whose lengths are close enough.
    Signatures,
    /// For strings and bits: look up the segments that a match has to leave whole.
    Segments,
    /// For sets: look up the rarest tokens, of which a match has to share one, all on one engine.
    Prefixes,
    /// For sets: the CPU filters by prefix and size, and a GPU, if there is one, verifies.
    AllPairs,
    /// As `AllPairs`, and the CPU also filters by the positions of the shared tokens.
    PpJoin,
    /// As `PpJoin`, with the sets of one size and prefix filtered as one.
    GroupJoin,
    /// For sparse vectors: add up the inverted lists of a query's rarer columns.
    Postings,
}

impl Algorithm {
    const ALL: [Self; 15] = [
        Self::Auto,
        Self::NestedLoop,
        Self::Grid,
        Self::Directory,
        Self::Tree,
        Self::Hybrid,
        Self::Lc,
        Self::Sss,
        Self::Signatures,
        Self::Segments,
        Self::Prefixes,
        Self::AllPairs,
        Self::PpJoin,
        Self::GroupJoin,
        Self::Postings,
    ];

    /// The name that [`FromStr`] and the command line accept.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::NestedLoop => "nested-loop",
            Self::Grid => "grid",
            Self::Directory => "directory",
            Self::Tree => "tree",
            Self::Hybrid => "hybrid",
            Self::Lc => "lc",
            Self::Sss => "sss",
            Self::Signatures => "signatures",
            Self::Segments => "segments",
            Self::Prefixes => "prefixes",
            Self::AllPairs => "allpairs",
            Self::PpJoin => "ppjoin",
            Self::GroupJoin => "groupjoin",
            Self::Postings => "postings",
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
            Error::invalid_option(format!("no algorithm is called `{name}`; there are {known}"))
        })
    }
}
