//! What clustering returns: a label for each item, by its id.

use super::stats::Stats;

/// The [connected components](crate::Join::groups) of a self-join, or its items by their
/// [representatives](crate::Join::representatives).
#[derive(Clone, Debug)]
pub struct Groups {
    pub(crate) labels: Vec<u32>,
    pub(crate) stats: Stats,
}

impl Groups {
    /// For each item, the id that names its group: the lowest, or that of its representative. An item that matches nothing has its own.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of groups, those of one item included.
    pub fn count(&self) -> usize {
        (0..).zip(&self.labels).filter(|&(id, &label)| id == label).count()
    }

    /// Gives up the labels without a copy.
    pub fn into_labels(self) -> Vec<u32> {
        self.labels
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// The clusters that [DBSCAN](crate::Join::dbscan) found.
#[derive(Clone, Debug)]
pub struct Clusters {
    pub(crate) labels: Vec<i64>,
    pub(crate) is_core: Vec<bool>,
    pub(crate) count: usize,
    pub(crate) stats: Stats,
}

impl Clusters {
    /// The label of an item that is in no cluster.
    pub const NOISE: i64 = -1;

    /// For each item, its cluster's number from 0, or [`NOISE`](Self::NOISE).
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// For each item, whether it has the least count of matches.
    pub fn is_core(&self) -> &[bool] {
        &self.is_core
    }

    /// The number of clusters.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Gives up the columns without a copy.
    pub fn into_parts(self) -> ClusterParts {
        ClusterParts { labels: self.labels, is_core: self.is_core }
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// The columns of [`Clusters`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClusterParts {
    /// As [`Clusters::labels`].
    pub labels: Vec<i64>,
    /// As [`Clusters::is_core`].
    pub is_core: Vec<bool>,
}
