"""Stand-ins for scikit-learn's neighbour transformers, whose graphs feed `metric="precomputed"`."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._axes import Axes
from ._checks import whole
from ._engine import Options, shared_engine
from ._measures import Chebyshev, Cosine, Euclidean, Haversine, Manhattan, Predicate, VectorDistance
from ._numbers import Numbers, refuse_masked
from ._results import left_ids
from ._sphere import without_overshoot
from ._units import magnitude, unit_of

__all__ = ["KNeighborsTransformer", "RadiusNeighborsTransformer"]

_NORMS = {1.0: Manhattan, 2.0: Euclidean, math.inf: Chebyshev}
_ALGORITHMS = ("auto", "ball_tree", "brute", "kd_tree")
_GREAT_CIRCLE = Haversine.lat_lon().sphere_radius(1.0)
_METRICS: dict[str, VectorDistance] = {
    **dict.fromkeys(["euclidean", "l2", "sqeuclidean"], Euclidean),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], Manhattan),
    **dict.fromkeys(["chebyshev", "infinity"], Chebyshev),
    "cosine": Cosine,
    "haversine": _GREAT_CIRCLE,
}


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    mode: str
    metric: str
    p: float
    device: str
    # A transformer from an older pickle has none of its own.
    algorithm = "auto"
    leaf_size = 30
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    @abstractmethod
    def _predicate(self, measure: VectorDistance) -> Predicate: ...

    def fit(self, X: ArrayLike, y: object = None) -> "_Transformer":
        """Indexes the rows of `X`. `y` is there for pipelines."""
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode must be 'distance' or 'connectivity', not {self.mode!r}")
        if self.algorithm not in _ALGORITHMS:
            raise ValueError(f"algorithm must be one of {_ALGORITHMS}, not {self.algorithm!r}")
        if self.metric_params:
            raise ValueError(f"no metric here takes metric_params, such as {self.metric_params}")
        measure = _NORMS.get(self.p) if self.metric == "minkowski" else _METRICS.get(self.metric)
        if measure is None:
            raise ValueError(
                f"the metric must be minkowski with p = 1, 2 or inf, or one of {list(_METRICS)}, "
                f"not {self.metric!r} with p = {self.p}"
            )
        points = self._points(X, reset=True)
        self._index = shared_engine(Options(self.device)).index(points, self._predicate(measure))
        if self.metric == "sqeuclidean":
            self._fitted = points.values.astype(np.float64)
        self.n_samples_fit_ = self._n_features_out = len(points.values)
        return self

    def transform(self, X: ArrayLike) -> Any:
        """A CSR graph from the rows of `X` to the fitted ones, each row from the nearest on."""
        check_is_fitted(self)
        points = self._points(X, reset=False)
        predicate = self._predicate(self._index.predicate.measure)  # type: ignore[arg-type]
        if (predicate.k or 0) > self.n_samples_fit_:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but {predicate.k} neighbors are needed "
                f"and n_samples_fit = {self.n_samples_fit_}"
            )
        join = self._index.with_predicate(predicate).join(points)
        rows = join.neighbors(distances=self.mode == "distance")
        ids, values = rows.ids, rows.distances
        if values is not None and self.metric == "sqeuclidean":
            # The square of a root would not be the sum, not even for whole numbers.
            queries, axes = left_ids(rows), zip(points.values.T, self._fitted.T, strict=True)
            squares = ((own[queries] - fitted[ids]) ** 2 for own, fitted in axes)
            values = sum(squares, np.zeros(len(ids)))
        if values is None:
            values = np.ones(len(ids))
        elif predicate.k is None:
            order = np.lexsort((values, left_ids(rows)))
            ids, values = ids[order], values[order]
        wants_array = get_config().get("sparse_interface") == "sparray"
        graph = sparse.csr_array if wants_array else sparse.csr_matrix
        return graph((values, ids, rows.offsets), shape=rows.shape)

    def _points(self, X: ArrayLike, reset: bool) -> Numbers:
        """scikit-learn's validation drops masks and units, so those are read first."""
        refuse_masked(X, "X")
        unit = unit_of(X)
        points = validate_data(
            self,
            X if unit is None else magnitude(X),
            reset=reset,
            # Each float keeps its own type, which tells how far rounding may have moved it.
            dtype=[np.float64, np.float32, np.float16],
            order="C",
        )
        if unit is not None and self.metric == "sqeuclidean":
            raise ValueError(f"X must have no unit under sqeuclidean, not {unit}")
        if unit is not None:
            return Numbers(points, Axes(units=(unit,)))
        if self.metric != "haversine":
            return Numbers(points)
        degrees = np.degrees(points, dtype=np.float64)
        names = tuple(getattr(self, "feature_names_in_", ()))
        return Numbers(without_overshoot(degrees, points, _GREAT_CIRCLE._order), Axes(names))


class KNeighborsTransformer(_Transformer):
    """The graph of each row's `n_neighbors` nearest. In the mode `distance` a row has one more,
    since each fitted row is its own neighbour. Ties go to the lower index.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.n_jobs, self.device = (
            algorithm,
            leaf_size,
            n_jobs,
            device,
        )

    def _predicate(self, measure: VectorDistance) -> Predicate:
        k = whole(self.n_neighbors, "n_neighbors", least=1)
        return measure.nearest(k + (self.mode == "distance"))


class RadiusNeighborsTransformer(_Transformer):
    """The graph of the rows within `radius` of each."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
    ) -> None:
        self.mode, self.radius = mode, radius
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.n_jobs, self.device = (
            algorithm,
            leaf_size,
            n_jobs,
            device,
        )

    def _predicate(self, measure: VectorDistance) -> Predicate:
        is_squared = self.metric == "sqeuclidean" and self.radius >= 0
        return measure.within(math.sqrt(self.radius) if is_squared else self.radius)
