"""Measures, and the predicates that they make. Each is defined as in the Rust library."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import floats, real, scalar, whole
from ._items import Bits, Items, Sets, SparseVectors, Strings, Vectors
from ._numbers import Numbers
from ._sphere import Coordinate
from ._units import Unit, is_angle
from ._warnings import warn


@dataclass(frozen=True)
class Measure:
    """A way to compare two items. Use this package's instances, such as `Euclidean`."""

    name: str
    _latitude_first: bool = field(default=True, repr=False)
    _sphere_radius: float = field(default=1.0, repr=False)
    #: The unit of the sphere's radius, if that came as a quantity.
    _sphere_unit: Unit | None = field(default=None, repr=False, compare=False)
    _items: ClassVar[type[Items]]

    def _as_distances(self, given: Numbers, name: str) -> Numbers:
        """Thresholds in the unit of this measure's distances, as far as the measure knows that."""
        if given.axes.unit is not None:
            raise ValueError(f"{name} must have no unit under {self.name}, not {given.axes.unit}")
        return given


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
    #: The unit of the threshold and the radii, where only the vectors can tell which is needed.
    _unit: Unit | None = field(default=None, repr=False)
    _period_unit: Unit | None = field(default=None, repr=False)

    def nearest(self, k: int) -> "Predicate":
        """Of each query's matches, only the `k` best. Ties go to the lower id."""
        return replace(self, k=whole(k, "k", least=1))

    def periodic(self, lengths: ArrayLike, /) -> "Predicate":
        """The same in a periodic box, with a length for each axis; 0 leaves an axis open."""
        if not isinstance(self.measure, Norm):
            raise ValueError(f"the measure {self.measure.name} has no periodic box")
        box = floats(lengths, "the box's lengths")
        return replace(self, period=tuple(box.values.tolist()), _period_unit=box.axes.unit)


def checked(predicate: Predicate) -> Predicate:
    if not isinstance(predicate, Predicate):
        raise TypeError(f"expected a predicate such as Euclidean.within(1.0), not {predicate!r}")
    return predicate


class VectorDistance(Measure):
    _items = Vectors

    def within(self, radius: float, /) -> Predicate:
        """Pairs whose distance is at most `radius`."""
        if isinstance(radius, float | int):
            return Predicate(self, float(radius))
        given = self._as_distances(scalar(radius, "the radius"), "the radius")
        return Predicate(self, float(given.values), _unit=given.axes.unit)

    def within_each(self, radii: ArrayLike, /) -> Predicate:
        """Pairs whose distance is at most the query's own radius. Such a join is directed."""
        own = self._as_distances(floats(radii, "the radii"), "the radii")
        own.values.flags.writeable = False
        greatest = float(own.values.max(initial=0.0))
        return Predicate(self, greatest, radii=own.values, _unit=own.axes.unit)

    def nearest(self, k: int) -> Predicate:
        """Each query's `k` nearest, however far."""
        return self.within(math.inf).nearest(k)


class Norm(VectorDistance):
    """A distance that also has periodic boxes."""

    def _as_distances(self, given: Numbers, name: str) -> Numbers:
        """Leaves the unit on, because these distances have the unit of the vectors."""
        return given


class Similarity(Measure):
    def at_least(self, similarity: float, /) -> Predicate:
        """Pairs whose similarity is at least that. The join's distances are then similarities."""
        return Predicate(self, real(similarity, "the similarity"), is_similarity=True)


class VectorCosine(VectorDistance, Similarity):
    """The cosine s for `at_least`, and 1 − s for the rest."""


class Spherical(VectorDistance):
    """A distance between places on a sphere, which are given by two angles."""

    @property
    def _order(self) -> tuple[Coordinate, Coordinate]:
        if self._latitude_first:
            return Coordinate.LATITUDE, Coordinate.LONGITUDE
        return Coordinate.LONGITUDE, Coordinate.LATITUDE


class Sky(Spherical):
    def _as_distances(self, given: Numbers, name: str) -> Numbers:
        return given if given.axes.unit is None else Numbers(given.in_unit("deg", name).values)


class Earth(Spherical):
    def sphere_radius(self, radius: float, /) -> "Earth":
        """On a sphere of this radius, whose unit distances then have."""
        given = scalar(radius, "the sphere's radius")
        return replace(self, _sphere_radius=float(given.values), _sphere_unit=given.axes.unit)

    def _as_distances(self, given: Numbers, name: str) -> Numbers:
        """An angle stands for the arc that it spans."""
        unit = given.axes.unit
        if unit is None:
            return given
        if is_angle(unit):
            return Numbers(np.asarray(given.in_unit("rad", name).values * self._sphere_radius))
        if self._sphere_unit is not None:
            return Numbers(given.in_unit(self._sphere_unit, name).values)
        if self._sphere_radius == Haversine.EARTH_RADIUS_KM:
            return Numbers(given.in_unit("km", name).values)
        warn(
            f"the unit of {name} is {unit}, but the sphere's radius has none, so it is read in "
            f"{unit} too; give sphere_radius a quantity"
        )
        return Numbers(given.values)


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
        return Sky("angular", False, math.degrees(1))

    @staticmethod
    def dec_ra() -> VectorDistance:
        """For rows of declination, then right ascension."""
        return Sky("angular", True, math.degrees(1))


class WholeDistance(Measure):
    def within(self, distance: int, /) -> Predicate:
        """Pairs that differ by at most so many edits or bits."""
        return Predicate(self, whole(distance, "the distance", bits=32))

    def nearest(self, k: int) -> Predicate:
        """Each query's `k` nearest, however far."""
        return Predicate(self, math.inf).nearest(k)


class Ranked(Measure):
    def most_similar(self, k: int) -> Predicate:
        """Each query's `k` best by similarity, with no threshold.

        Of sets, bits and sparse vectors, only those whose similarity is above 0 count.
        """
        return Predicate(self, -math.inf, is_similarity=True).nearest(k)


class RankedSimilarity(Similarity, Ranked):
    """A similarity that also has the k best without a threshold."""


class EditDistance(WholeDistance, RankedSimilarity):
    """Edits for `within`, and 1 − edits ÷ the most that the lengths allow for `at_least`."""

    _items = Strings


class TextSimilarity(RankedSimilarity):
    _items = Strings


class VectorSimilarity(RankedSimilarity):
    _items = Vectors


class SparseSimilarity(RankedSimilarity):
    _items = SparseVectors


class BitSimilarity(RankedSimilarity):
    _items = Bits


class BitDistance(WholeDistance):
    _items = Bits


class SetSimilarity(RankedSimilarity):
    _items = Sets


class SharedTokens(Ranked):
    _items = Sets

    def at_least(self, tokens: int, /) -> Predicate:
        """Pairs that share at least so many tokens. The join's distances are those counts."""
        return Predicate(self, whole(tokens, "the overlap", least=1, bits=32), is_similarity=True)


Euclidean = Norm("euclidean")
Manhattan = Norm("manhattan")
Chebyshev = Norm("chebyshev")
Cosine = VectorCosine("cosine")
InnerProduct = VectorSimilarity("inner-product")
Levenshtein = EditDistance("levenshtein")
Indel = EditDistance("indel")
Osa = EditDistance("osa")
JaroWinkler = TextSimilarity("jaro-winkler")
Hamming = BitDistance("hamming")
Tanimoto = BitSimilarity("tanimoto")
Jaccard = SetSimilarity("jaccard")
Dice = SetSimilarity("dice")
SetCosine = SetSimilarity("set-cosine")
Overlap = SharedTokens("overlap")
SparseCosine = SparseSimilarity("sparse-cosine")


def from_native(name: str, sphere: tuple[int, float] | None, **fields: Any) -> Predicate:
    """The predicate of a loaded index, as the native module describes it."""
    known = [Haversine.lat_lon(), Angular.dec_ra(), *globals().values()]
    measure = next(it for it in known if isinstance(it, Measure) and it.name == name)
    if sphere is not None:
        measure = replace(measure, _latitude_first=sphere[0] == 0, _sphere_radius=sphere[1])
    return Predicate(measure, **fields)
