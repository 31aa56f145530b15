"""The engine: it owns the device, and makes joins and indexes."""

import mmap
import os
import threading
from dataclasses import asdict, dataclass
from typing import Literal, cast

import numpy as np

from . import _native
from ._axes import Axes
from ._checks import whole
from ._fork import Unusable
from ._index import Index
from ._join import Join
from ._measures import Predicate, checked, from_native
from ._operands import Terms, in_terms_of


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    power_preference: Literal["high-performance", "low-power"] = "high-performance"
    device_budget: int | None = None
    host_limit: int | None = None
    optional_features: bool = True
    webgpu_limits: bool = False
    threads: int | None = None
    kernel_cache: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.device, str):
            raise TypeError(f"device must be a str, not {self.device!r}")
        if self.power_preference not in ("high-performance", "low-power"):
            raise ValueError(f"no power preference is called {self.power_preference!r}")
        for name, least in [("device_budget", 0), ("host_limit", 0), ("threads", 1)]:
            if getattr(self, name) is not None:
                whole(getattr(self, name), name, least=least)

    @property
    def low_power(self) -> bool:
        return self.power_preference == "low-power"


class Engine:
    """Runs joins. It holds the device, its compiled kernels and its budget, so keep one.

    Args:
        device: `auto`, `cpu`, `gpu`, or any other text that the command line's `--device` takes.
            `SIMJOIN_DEVICE` replaces `auto`. A forced device never falls back.
        power_preference: Which GPU to take where there are several.
        device_budget: The most bytes to hold on the device.
        host_limit: The most bytes of a collected result; unless set, half of the available memory.
        optional_features: Whether to use such features as subgroups and matrix units.
        webgpu_limits: Whether to open the device with WebGPU's default limits.
        threads: The size of a pool of this engine's own; unless set, joins share all cores.
        kernel_cache: A folder that keeps compiled kernels for later processes.
    """

    def __init__(
        self,
        device: str = "auto",
        *,
        power_preference: Literal["high-performance", "low-power"] = "high-performance",
        device_budget: int | None = None,
        host_limit: int | None = None,
        optional_features: bool = True,
        webgpu_limits: bool = False,
        threads: int | None = None,
        kernel_cache: str | os.PathLike[str] | None = None,
    ) -> None:
        limits = (device_budget, host_limit, optional_features, webgpu_limits, threads)
        folder = None if kernel_cache is None else os.fspath(kernel_cache)
        self._options = Options(device, power_preference, *limits, folder)
        self._handle = _native.Engine(self._options)

    def self_join(self, items: object, predicate: Predicate) -> Join:
        """Joins `items` with themselves. An item never matches itself; its duplicates do.

        They are the measure's kind of items, such as `Vectors`, or what that class takes.
        """
        right = in_terms_of(checked(predicate).measure, items)
        terms = Terms.of(predicate, right._axes)
        native = self._handle.join(None, right._handle, terms.predicate)
        return Join(native, (len(right), len(right)), terms)

    def join(self, left: object, right: object, predicate: Predicate) -> Join:
        """Joins each of `left`, the queries, with each of `right`."""
        items = in_terms_of(checked(predicate).measure, right)
        terms = Terms.of(predicate, items._axes)
        queries = terms.queries(left)
        native = self._handle.join(queries._handle, items._handle, terms.predicate)
        return Join(native, (len(queries), len(items)), terms)

    def index(self, items: object, predicate: Predicate, *, copy: bool = True) -> Index:
        """Builds an index to join with many times.

        Unless `copy` is off, it copies any array that it would borrow, so that later writes to
        that do not reach it.
        """
        right = in_terms_of(checked(predicate).measure, items)
        terms = Terms.of(predicate, right._axes)
        native = self._handle.index(right._copied() if copy else right._handle, terms.predicate)
        return Index(native, self, terms.predicate, terms.axes)

    def load_index(self, path: str | os.PathLike[str]) -> Index:
        """Opens a file of any measure that `Index.save`, Rust or the command line wrote."""
        with open(os.fspath(path), "rb") as file:
            # An empty file and a pipe cannot be mapped.
            if os.fstat(file.fileno()).st_size == 0:
                return self._read_index(file.read())
            return self._read_index(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @property
    def device_bytes(self) -> int:
        """The device memory that the engine holds now, in use or pooled."""
        return self._handle.device_bytes()

    def trim(self) -> None:
        """Gives back all device memory that no running join needs."""
        self._handle.trim()

    def _read_index(self, content: bytes | mmap.mmap) -> Index:
        native = self._handle.read_index(np.frombuffer(content, np.uint8))
        return Index(native, self, from_native(**native.predicate()), Axes())

    def __repr__(self) -> str:
        return f"Engine({self._options.device!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return shared_engine, (self._options,)


_shared: dict[Options, Engine] = {}
_sharing = threading.Lock()


def shared_engine(options: Options) -> Engine:
    """This process's one engine with those options, so that a device is opened once."""
    if _native.is_forked():
        engine = Engine.__new__(Engine)
        engine._options, engine._handle = options, cast(_native.Engine, Unusable())
        return engine
    with _sharing:
        if options not in _shared:
            _shared[options] = Engine(**asdict(options))
        return _shared[options]


@dataclass(frozen=True)
class Adapter:
    """A GPU, or a software stand-in for one."""

    name: str
    #: `discrete`, `integrated`, `other` or `software`.
    kind: str
    backend: str
    driver: str


def adapters() -> list[Adapter]:
    """The adapters of this machine, in the order that `gpu:N` counts them."""
    return [Adapter(*facts) for facts in _native.adapters()]
