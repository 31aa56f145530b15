"""Proves two blocks too far apart to hold a match.

A *cost* is a distance or a negated similarity, so that lower is better under every measure. Each
block has a box around some features of its items, and two boxes bound the cost of any pair.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._items import Sets
from .._measures import Norm, Predicate

# Far above the rounding of 10⁸ sums, of an arcsine near 1, and of a threshold to its ratio.
SLACK = 1e-6
ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": math.inf}


@dataclass(frozen=True)
class Box:
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @staticmethod
    def around(features: NDArray[Any]) -> "Box":
        rows = features.reshape(len(features), -1)
        return Box(rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64))


def sign(predicate: Predicate) -> float:
    """What turns the predicate's distances into costs."""
    return -1.0 if predicate.is_similarity else 1.0


def vector_features(points: NDArray[Any], predicate: Predicate) -> NDArray[Any]:
    """Coordinates, wrapped into any periodic box; or directions, as unit vectors."""
    measure = predicate.measure
    if isinstance(measure, Norm) and predicate.period is None:
        return points
    values = points.astype(np.float64)
    if predicate.period is not None:
        for axis, length in enumerate(predicate.period):
            if length:
                wrapped = values[:, axis] % length
                values[:, axis] = np.where(wrapped < length, wrapped, 0.0)
        return values
    if measure.name == "cosine":
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        return values
    latitude, longitude = np.radians(values.T if measure._latitude_first else values.T[::-1])
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


def least_cost(a: Box, b: Box, predicate: Predicate) -> float:
    """No pair of an item in `a` and one in `b` costs less."""
    measure = predicate.measure
    gaps = np.maximum(np.maximum(a.low - b.high, b.low - a.high), 0.0)
    if isinstance(measure, Norm):
        if predicate.period is not None:
            lengths = np.array(predicate.period)
            around = lengths - np.maximum(a.high - b.low, b.high - a.low)
            gaps = np.where(lengths > 0, np.minimum(gaps, around), gaps)
        return float(np.linalg.norm(gaps, ORDERS[measure.name])) * (1 - SLACK)
    gap = float(np.linalg.norm(gaps))
    if measure.name == "cosine":
        return gap * gap / 2 - predicate.is_similarity - SLACK
    if measure.name in ("haversine", "angular"):
        return (2 * math.asin(min(gap / 2, 1.0)) - SLACK) * measure._sphere_radius
    # The one feature of the rest is a size: characters, set bits or different tokens.
    if not predicate.is_similarity:
        return gap
    smaller, larger = float(min(a.high[0], b.high[0])), float(max(a.low[0], b.low[0]))
    ratio = smaller / larger if smaller < larger else 1.0
    if measure._items is Sets:
        best = {"dice": 2 * ratio / (1 + ratio), "set-cosine": math.sqrt(ratio), "overlap": smaller}
        ratio = best.get(measure.name, ratio)
    return -ratio - SLACK
