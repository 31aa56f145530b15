"""Synthetic data with the troubles of real data: clumps, copies, ties and shared phrases."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from workloads import embeddings


def patches() -> NDArray[np.uint8]:
    """Every 8 × 8 window of five photographs: 1.1 million, with flat regions and masses of ties."""
    from skimage import data

    photos = [it() for it in (data.camera, data.astronaut, data.coffee, data.chelsea, data.rocket)]
    greys = [it[..., 1] if it.ndim == 3 else it for it in photos]
    windows = np.lib.stride_tricks.sliding_window_view
    return np.concatenate([windows(grey, (8, 8)).reshape(-1, 64) for grey in greys])


def halos() -> NDArray[np.float32]:
    """Ten million points in a periodic unit box, of which four fifths lie in power-law clumps."""
    random, clumped = np.random.default_rng(1), 8_000_000
    masses = random.pareto(0.9, 200_000).clip(0, 20_000) + 1
    owners = random.choice(len(masses), clumped, p=masses / masses.sum())
    offsets = random.standard_normal((clumped, 3))
    offsets *= (2e-4 * np.cbrt(masses[owners]) * random.random(clumped) ** 2)[:, None]
    centres = random.random((len(masses), 3))
    points = np.concatenate([centres[owners] + offsets, random.random((2_000_000, 3))])
    return np.asarray(points % 1, np.float32) % np.float32(1)


def signs() -> NDArray[np.uint8]:
    return np.packbits(embeddings(np.random.default_rng(1), 1_000_000, 384) > 0, axis=1)


def hashes() -> NDArray[np.uint64]:
    """Ten million of 64 bits. Every hundredth is the next one with up to 8 bits flipped."""
    random = np.random.default_rng(1)
    words = random.integers(0, 2**64, 10_000_000, dtype=np.uint64)
    flips = np.uint64(1) << random.integers(0, 64, (100_000, 8), dtype=np.uint64)
    flips *= random.random(flips.shape) < 0.6
    words[::100] = words[1::100] ^ np.bitwise_or.reduce(flips, axis=1)
    return words


def phrases(words: list[str], count: int, seed: int) -> list[str]:
    """Three to eight of 50,000 `words` each, drawn by Zipf's law."""
    chosen = np.random.default_rng(0).permutation(np.array(words, object))[:50_000]
    random, weights = np.random.default_rng(seed), np.cumsum(1 / (np.arange(50_000) + 10.0))
    rows = chosen[weights.searchsorted(random.random((count, 8)) * weights[-1])].tolist()
    return [" ".join(row[:n]) for row, n in zip(rows, random.integers(3, 9, count), strict=True)]


def titles(words: list[str]) -> list[str]:
    return phrases(words, 1_000_000, 1)


def typed_titles(words: list[str]) -> list[str]:
    """Half are titles with a character dropped and two swapped, and half match nothing well."""
    damaged = [it[:2] + it[3:-3] + it[-2] + it[-3] + it[-1] for it in titles(words)[::20]]
    return damaged + phrases(words, 50_000, 2)


def pages(words: list[str]) -> list[str]:
    """25,000 texts of about 10 kB. Every tenth repeats nine tenths of the next."""
    parts = phrases(words, 4_500_000, 3)
    rows = [parts[first : first + 180] for first in range(0, len(parts), 180)]
    for row in range(0, len(rows), 10):
        rows[row][:162] = rows[row + 1][:162]
    return [" ".join(row) for row in rows]


ARRAYS: dict[str, Callable[[], NDArray[Any]]] = {
    make.__name__: make for make in (patches, halos, signs, hashes)
}
TEXTS = {make.__name__: make for make in (titles, typed_titles, pages)}


def write_texts(data_set: str, english: Path, path: Path) -> None:
    lines = TEXTS[data_set](english.read_text().splitlines())
    path.write_text("".join(f"{line}\n" for line in lines))
