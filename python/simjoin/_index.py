"""An index that is built once and joined with often."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._axes import Axes
from ._fork import Unusable
from ._join import Join
from ._measures import Predicate, checked
from ._operands import Terms

if TYPE_CHECKING:
    from ._engine import Engine


@dataclass(frozen=True, repr=False, eq=False)
class Index:
    """Items that are ready to be joined with. `Engine.index` builds it, and it can be pickled."""

    _handle: _native.Index
    _engine: "Engine"
    #: What its joins look for.
    predicate: Predicate
    _axes: Axes

    def join(self, queries: object) -> Join:
        """Joins each of `queries`, on the left, with the indexed items, on the right."""
        left = self._terms.queries(queries)
        return Join(self._handle.join(left._handle), (len(left), len(self)), self._terms)

    def self_join(self) -> Join:
        """Joins the indexed items with themselves."""
        return Join(self._handle.join(None), (len(self), len(self)), self._terms)

    def with_predicate(self, predicate: Predicate) -> "Index":
        """The same items under another predicate of their measure.

        It replaces the whole of the old one, so repeat any periodic box, and keep a sphere's radius
        and order of columns.
        """
        own, other = self.predicate.measure.name, checked(predicate).measure.name
        if other != own:
            raise ValueError(f"the index is for the measure {own}, not {other}")
        predicate = Terms.of(predicate, self._axes).predicate
        return replace(self, _handle=self._handle.with_predicate(predicate), predicate=predicate)

    def with_metadata(self, metadata: bytes) -> "Index":
        """The same index with bytes of yours, which are saved with it."""
        return replace(self, _handle=self._handle.with_metadata(metadata))

    @property
    def metadata(self) -> bytes:
        """Those bytes; none unless they were set."""
        return self._handle.metadata()

    @property
    def items(self) -> Any:
        """The indexed `Vectors`, `SparseVectors`, `Strings`, `Bits` or `Sets`."""
        return self.predicate.measure._items._wrap(self._handle.items())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `Engine.load_index`. It appears whole or not at all."""
        self._handle.save(os.fspath(path))

    @property
    def _terms(self) -> Terms:
        return Terms(self.predicate, self._axes)

    def __len__(self) -> int:
        return len(self._handle.items())

    def __repr__(self) -> str:
        return f"<Index of {len(self)} rows for {self.predicate.measure.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (self._engine, self._handle.to_bytes(), self._terms)


def _unpickle(engine: "Engine", file: bytes, terms: Terms | None = None) -> Index:
    """`terms` has the names and units that the file lacks. An older pickle has none."""
    if _native.is_forked() and terms is not None:
        return Index(cast(_native.Index, Unusable()), engine, terms.predicate, terms.axes)
    index = engine._read_index(file)
    return index if terms is None else replace(index, predicate=terms.predicate, _axes=terms.axes)
