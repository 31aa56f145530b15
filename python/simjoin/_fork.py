"""What an engine or an index holds once it is unpickled in a forked process."""

from typing import Any

from . import _native


class Unusable:
    """Stands for a native object, and raises the error about forking when it is used.

    Unpickling itself must not raise: a worker of `multiprocessing.Pool` would die with its task,
    and the parent would wait for ever.
    """

    def __getattr__(self, name: str) -> Any:
        _native.claim()
        raise AttributeError(name)
