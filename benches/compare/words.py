"""The inputs of the string benchmarks, their exact answers and the times to beat."""

import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class EditWorkload:
    name: str
    data_set: str
    edits: int
    pairs: int
    gpu_bar_seconds: float
    # Those that can read it, and finish within a minute.
    peers: tuple[str, ...]
    # The most that the CPU engine may take, as a multiple of the fastest peer's time.
    cpu_bar_ratio: float | None = None


EDIT_WORKLOADS = {
    workload.name: workload
    for workload in [
        EditWorkload("E1", "english", 1, 1_104_000, 0.04, ("symscan",), 1.2),
        EditWorkload("E2", "english", 2, 18_488_110, 0.09, ("symscan",)),
        EditWorkload("E3", "spanish", 3, 9_329_817, 0.04, ("symscan",), 1.2),
        EditWorkload("E4", "companies", 5, 464_526, 0.02, ("RapidFuzz cdist",), 1.2),
    ]
}

LETTERS = np.frombuffer(b"etaoinshrdlcumwfgypbvkjxqz", dtype=np.uint8)
LONGEST_WORD = 14


def generated(count: int) -> bytes:
    """Lines of 9 to 14 letters of uneven frequency, of which every fourth is a typo of another.

    Hardly any other pair matches, so a word has as many matches at any count.
    """
    random = np.random.default_rng(1)
    weights = 1 / (np.arange(len(LETTERS)) + 4)
    wheel = np.repeat(LETTERS, np.round(1000 * weights / weights.sum()).astype(int))
    letters = wheel[random.integers(0, len(wheel), (count, LONGEST_WORD + 1), dtype=np.uint16)]
    lens = random.integers(9, LONGEST_WORD + 1, count)
    typos = np.arange(0, count - 1, 4)
    changed = random.integers(0, 9, len(typos))
    # A zero is left out, which makes a third of the typos deletions.
    replacements = np.where(typos % 3 == 0, 0, letters[typos, 0])
    letters[typos], lens[typos] = letters[typos + 1], lens[typos + 1]
    letters[typos, changed] = replacements
    letters[np.arange(LONGEST_WORD + 1) >= lens[:, None]] = 0
    letters[:, -1] = ord("\n")
    return letters[random.permutation(count)].tobytes().replace(b"\0", b"")


def write(data_set: str, folder: Path | None, path: Path) -> bool:
    """Writes a set from `folder`, or else generates it; False for a real one that is not there."""
    if data_set.startswith("words-"):
        path.write_bytes(generated(int(data_set.removeprefix("words-"))))
        return True
    for source in folder.glob(f"{data_set}.txt*") if folder else []:
        stored = source.read_bytes()
        lines = (lzma.decompress(stored) if source.suffix == ".xz" else stored).splitlines()
        # symscan reads only ASCII.
        path.write_bytes(
            b"".join(it + b"\n" for it in lines if it.isascii() or data_set != "english")
        )
        return True
    return False
