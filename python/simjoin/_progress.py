"""Tells of a join's progress."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """How far a join has come."""

    #: The share of the work that is done. It never falls, and is 1 when the join has succeeded.
    fraction: float


class ProgressBar:
    """Shows each run of a join as a bar of tqdm's."""

    def __init__(self, options: dict[str, Any]) -> None:
        try:
            from tqdm.auto import tqdm
        except ImportError as cause:
            raise ImportError(
                "a progress bar needs tqdm: pip install 'simjoin[progress]'"
            ) from cause
        self._tqdm = tqdm
        self._options = {
            "bar_format": "{l_bar}{bar}| {elapsed}<{remaining}",
            **options,
            "total": 1.0,
        }
        self._bar: Any = None

    def __call__(self, fraction: float) -> None:
        if self._bar is None:
            self._bar = self._tqdm(**self._options)
        self._bar.update(fraction - self._bar.n)
        if fraction == 1:
            self._bar.close()
            self._bar = None
