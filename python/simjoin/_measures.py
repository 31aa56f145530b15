"""Measures, and the predicates that they make. Each is defined as in the Rust library."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import floats, real, whole
from ._items import Bits, Items, Sets, Strings, Vectors


@dataclass(frozen=True)
class Measure:
    """A way to compare two items. Use this package's instances, such as `Euclidean`."""

    name: str
    _latitude_first: bool = field(default=True, repr=False)
    _sphere_radius: float = field(default=1.0, repr=False)
    _items: ClassVar[type[Items]]


@dataclass(frozen=True, eq=False)
class Predicate:
    """Which pairs match. A measure makes it, as in `Euclidean.within(0.5)`."""

    measure: Measure
    #: The greatest distance or the least similarity; with own radii, the greatest of them.
    threshold: float
    #: Whether that, and each of the join's distances, is a similarity.
    is_similarity: bool = False
    k: int | None = None
    period: tuple[float, ...] | None = None
    radii: NDArray[np.float64] | None = None

    def nearest(self, k: int) -> "Predicate":
        """Of each query's matches, only the `k` best. Ties go to the lower id."""
        return replace(self, k=whole(k, "k", least=1))

    def periodic(self, lengths: ArrayLike, /) -> "Predicate":
        """The same in a periodic box, with a length for each axis; 0 leaves an axis open."""
        if not isinstance(self.measure, Norm):
            raise ValueError(f"the measure {self.measure.name} has no periodic box")
        return replace(self, period=tuple(floats(lengths, "the box's lengths").tolist()))


def checked(predicate: Predicate) -> Predicate:
    if not isinstance(predicate, Predicate):
        raise TypeError(f"expected a predicate such as Euclidean.within(1.0), not {predicate!r}")
    return predicate


class VectorDistance(Measure):
    _items = Vectors

    def within(self, radius: float, /) -> Predicate:
        """Pairs whose distance is at most `radius`."""
        return Predicate(self, real(radius, "the radius"))

    def within_each(self, radii: ArrayLike, /) -> Predicate:
        """Pairs whose distance is at most the query's own radius. Such a join is directed."""
        own = floats(radii, "the radii")
        return Predicate(self, float(own.max(initial=0.0)), radii=own)

    def nearest(self, k: int) -> Predicate:
        """Each query's `k` nearest, however far."""
        return self.within(math.inf).nearest(k)


class Norm(VectorDistance):
    """A distance that also has periodic boxes."""


class Similarity(Measure):
    def at_least(self, similarity: float, /) -> Predicate:
        """Pairs whose similarity is at least that. The join's distances are then similarities."""
        return Predicate(self, real(similarity, "the similarity"), is_similarity=True)


class VectorCosine(VectorDistance, Similarity):
    """The cosine s for `at_least`, and 1 − s for the rest."""


class Earth(VectorDistance):
    def sphere_radius(self, radius: float, /) -> "Earth":
        """On a sphere of this radius, whose unit distances then have."""
        return replace(self, _sphere_radius=real(radius, "the sphere's radius"))


class Haversine:
    """The great-circle distance between places in degrees, in kilometres on the Earth."""

    EARTH_RADIUS_KM = 6371.0088

    @staticmethod
    def lat_lon() -> Earth:
        """For rows of latitude, then longitude."""
        return Earth("haversine", True, Haversine.EARTH_RADIUS_KM)

    @staticmethod
    def lon_lat() -> Earth:
        """For rows of longitude, then latitude."""
        return Earth("haversine", False, Haversine.EARTH_RADIUS_KM)


class Angular:
    """The angle between directions in the sky, all in degrees."""

    @staticmethod
    def ra_dec() -> VectorDistance:
        """For rows of right ascension, then declination."""
        return VectorDistance("angular", False, math.degrees(1))

    @staticmethod
    def dec_ra() -> VectorDistance:
        """For rows of declination, then right ascension."""
        return VectorDistance("angular", True, math.degrees(1))


class WholeDistance(Measure):
    def within(self, distance: int, /) -> Predicate:
        """Pairs that differ by at most so many edits or bits."""
        return Predicate(self, whole(distance, "the distance", bits=32))

    def nearest(self, k: int) -> Predicate:
        """Each query's `k` nearest, however far."""
        return Predicate(self, math.inf).nearest(k)


class EditDistance(WholeDistance, Similarity):
    """Edits for `within`, and 1 − edits ÷ longer length for `at_least`."""

    _items = Strings

    def most_similar(self, k: int) -> Predicate:
        """Each query's `k` best by similarity, however low."""
        return self.at_least(-math.inf).nearest(k)


class BitDistance(WholeDistance):
    _items = Bits


class SetSimilarity(Similarity):
    _items = Sets


class SharedTokens(Measure):
    _items = Sets

    def at_least(self, tokens: int, /) -> Predicate:
        """Pairs that share at least so many tokens. The join's distances are those counts."""
        return Predicate(self, whole(tokens, "the overlap", least=1, bits=32), is_similarity=True)


Euclidean = Norm("euclidean")
Manhattan = Norm("manhattan")
Chebyshev = Norm("chebyshev")
Cosine = VectorCosine("cosine")
Levenshtein = EditDistance("levenshtein")
Hamming = BitDistance("hamming")
Jaccard = SetSimilarity("jaccard")
Dice = SetSimilarity("dice")
SetCosine = SetSimilarity("set-cosine")
Overlap = SharedTokens("overlap")

BY_NAME: dict[str, Measure] = {
    measure.name: measure
    for family in [
        (Euclidean, Manhattan, Chebyshev, Cosine, Haversine.lat_lon(), Angular.dec_ra()),
        (Levenshtein, Hamming, Jaccard, Dice, SetCosine, Overlap),
    ]
    for measure in family
}
