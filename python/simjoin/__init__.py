"""Exact similarity joins on any GPU, or on the CPU.

>>> import simjoin
>>> points = [[0, 0], [3, 4], [9, 9]]
>>> pairs = simjoin.Engine().self_join(points, simjoin.Euclidean.within(5)).pairs()
>>> pairs.left, pairs.right
(array([0]), array([1]))

`simjoin.sklearn` and `simjoin.dask` need those packages, and are imported on their own.
"""

from . import _mesa, _native
from ._engine import Adapter, Engine, adapters
from ._errors import CancelledError, DeviceError
from ._fuzzy_join import fuzzy_join
from ._index import Index
from ._items import Bits, Sets, SparseVectors, Strings, Vectors
from ._join import Batches, Join
from ._kdtree import KDTree
from ._keys import Keys
from ._measures import (
    Angular,
    Chebyshev,
    Cosine,
    Dice,
    Euclidean,
    Hamming,
    Haversine,
    Indel,
    InnerProduct,
    Jaccard,
    JaroWinkler,
    Levenshtein,
    Manhattan,
    Measure,
    Osa,
    Overlap,
    Predicate,
    SetCosine,
    SparseCosine,
    Tanimoto,
)
from ._native import Cancellation
from ._neighbor_list import NeighborList, neighbor_list
from ._progress import Progress
from ._results import (
    Clusters,
    Count,
    Counts,
    DeviceLoad,
    Groups,
    Neighbors,
    Pairs,
    Plan,
    Stats,
    Totals,
)

__version__ = _native.VERSION

# Vulkan reads the environment on threads of its own later, when it is no longer safe to write.
_mesa.silence()

__all__ = [
    "Adapter",
    "Angular",
    "Batches",
    "Bits",
    "Cancellation",
    "CancelledError",
    "Chebyshev",
    "Clusters",
    "Cosine",
    "Count",
    "Counts",
    "DeviceError",
    "DeviceLoad",
    "Dice",
    "Engine",
    "Euclidean",
    "Groups",
    "Hamming",
    "Haversine",
    "Indel",
    "Index",
    "InnerProduct",
    "Jaccard",
    "JaroWinkler",
    "Join",
    "KDTree",
    "Keys",
    "Levenshtein",
    "Manhattan",
    "Measure",
    "NeighborList",
    "Neighbors",
    "Osa",
    "Overlap",
    "Pairs",
    "Plan",
    "Predicate",
    "Progress",
    "SetCosine",
    "Sets",
    "SparseCosine",
    "SparseVectors",
    "Stats",
    "Strings",
    "Tanimoto",
    "Totals",
    "Vectors",
    "adapters",
    "fuzzy_join",
    "neighbor_list",
]
