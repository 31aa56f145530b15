"""Times awkward inputs on an automatic engine with its GPU open, and on the CPU engine.

Exits with 1 if their results differ in size. Needs the Python package.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simjoin
from numpy.typing import NDArray
from simjoin import (
    Angular,
    Bits,
    Euclidean,
    Hamming,
    Jaccard,
    Join,
    Levenshtein,
    Predicate,
    Sets,
    Strings,
    Vectors,
)
from timing import Output, best, open_automatic, pairs, rows


@dataclass(frozen=True)
class Case:
    name: str
    right: object
    predicate: Predicate
    left: object = None
    output: Output | None = None
    is_indexed: bool = False

    def join(self, engine: simjoin.Engine) -> Join:
        if self.is_indexed:
            return engine.index(self.right, self.predicate).join(self.left)
        if self.left is None:
            return engine.self_join(self.right, self.predicate)
        return engine.join(self.left, self.right, self.predicate)


def lopsided(name: str, many: object, few: object, *predicates: Predicate) -> Iterator[Case]:
    for predicate in predicates:
        what = f"{name}, k = {predicate.k}" if predicate.k else name
        yield Case(f"{what}: 100 in many", many, predicate, few)
        yield Case(f"{what}: 100 in an index", many, predicate, few, is_indexed=True)
        yield Case(f"{what}: many in 100", few, predicate, many)


class Inputs:
    def __init__(self, scale: float) -> None:
        self.million, self.random = round(1e6 * scale), np.random.default_rng(1)

    def uniform(self, millions: float, dimensions: int) -> NDArray[np.float32]:
        return self.random.random((int(millions * self.million), dimensions), dtype=np.float32)

    def skewed(self, count: int, kinds: int) -> NDArray[np.int64]:
        """Draws by Zipf's law."""
        return (kinds ** self.random.random(count)).astype(np.int64) - 1

    def space(self) -> Iterator[Case]:
        cloud, side = self.uniform(4, 3), round((4 * self.million) ** (1 / 3))
        owners = self.skewed(len(cloud), 1000)
        lattice = np.indices((side,) * 3, np.float32).reshape(3, -1).T
        for name, points, radius in [
            ("uniform", cloud, 0.01),
            ("sorted", cloud[cloud[:, 0].argsort()], 0.01),
            ("f64 at 1e9", cloud + np.full(3, 1e9), 0.01),
            ("far clusters", 1e6 * cloud[owners % 8].astype(float) + cloud, 0.02),
            ("heavy skew", cloud[owners] + (cloud**3 / 100).astype(float), 2e-6),
            ("copies", cloud[self.random.integers(0, len(cloud) // 50, len(cloud))], 0.001),
            ("lattice", lattice, 2.0),
            ("lattice of tenths", lattice.astype(float) / 10, 0.2),
            ("a line", np.outer(cloud[:, 0], [1, 2, 3]), 1e-5),
        ]:
            vectors = Vectors(points)
            yield Case(f"4M x 3, {name}", vectors, Euclidean.within(radius))
            yield Case(f"4M x 3, {name}, k = 8", vectors, Euclidean.nearest(8))
        vectors = Vectors(cloud)
        yield Case("4M x 3, periodic, k = 8", vectors, Euclidean.nearest(8).periodic([1, 1, 1]))
        yield Case("4M x 3, no pairs", vectors, Euclidean.within(1e-9))
        yield Case("200k x 3, k = 500", cloud[: self.million // 5], Euclidean.nearest(500))
        yield Case("20k x 3, all pairs", cloud[: self.million // 50], Euclidean.within(2))
        yield Case(
            "200k x 3, count all",
            cloud[: self.million // 5],
            Euclidean.within(2),
            output=Join.count,
        )
        yield from lopsided(
            "4M x 3", vectors, cloud[:100], Euclidean.within(0.01), Euclidean.nearest(8)
        )

    def sky(self) -> Iterator[Case]:
        stars = self.random.random((10 * self.million, 2))
        stars = np.column_stack(
            [360 * stars[:, 0], np.degrees(np.arcsin(1.9998 * stars[:, 1] - 0.9999))]
        )
        seen = stars[::2] + self.random.normal(0, 1e-4, (len(stars) // 2, 2))
        seen[:, 0] %= 360
        left, right, sky = Vectors(seen), Vectors(stars), Angular.ra_dec()
        yield Case("sky, 5M in 10M at 1 arcsecond", right, sky.within(1 / 3600), left)
        yield Case("sky, 5M in 10M, k = 1", right, sky.nearest(1), left)

    def features(self) -> Iterator[Case]:
        cloud = self.uniform(0.3, 64)
        copies = cloud[self.random.integers(0, len(cloud) // 50, len(cloud))]
        for name, points, radius in [
            ("uniform", cloud, 2.2),
            ("f64 at 1e9", cloud + np.full(64, 1e9), 2.2),
            ("copies", copies, 0.1),
            ("near copies", copies + cloud / 1e4, 0.1),
            ("bytes", (256 * cloud).astype(np.uint8), 560),
            ("zeros and ones", (cloud > 0.5).astype(np.uint8), 4),
            ("heavy tails", (cloud + 1e-7) ** -1.5, 60),
        ]:
            vectors = Vectors(points)
            yield Case(f"300k x 64, {name}", vectors, Euclidean.within(radius))
            yield Case(f"300k x 64, {name}, k = 8", vectors, Euclidean.nearest(8))
        many = self.uniform(1, 128)
        yield from lopsided(
            "1M x 128", Vectors(many), many[:100], Euclidean.within(3.4), Euclidean.nearest(8)
        )

    def spelt(self, codes: NDArray[Any], letters: bytes) -> list[str]:
        text = np.frombuffer(letters, np.uint8)[codes]
        return list(map(bytes.decode, text.view(f"S{codes.shape[1]}").ravel().tolist()))

    def names(self, count: int) -> list[str]:
        """Common first names and rarer last ones, of consonants and vowels in turn."""
        codes = self.random.integers(0, [14, 5] * 5, (500_000, 10)) + [0, 14] * 5
        lengths = self.random.integers(4, 11, len(codes)).tolist()
        parts = [
            it[:n] for it, n in zip(self.spelt(codes, b"bcdfghklmnprstaeiou"), lengths, strict=True)
        ]
        drawn = (
            self.skewed(count, 5000).tolist(),
            self.random.integers(0, len(parts), count).tolist(),
        )
        return [f"{parts[first]} {parts[last]}" for first, last in zip(*drawn, strict=True)]

    def strings(self) -> Iterator[Case]:
        names = self.names(11 * self.million)
        known, strangers = names[: 10 * self.million], names[-self.million // 10 :]
        typed = [it[: at % 9] + "x" + it[at % 9 + 1 :] for at, it in enumerate(known[::5])]
        typed[: len(strangers)] = strangers
        left, right, some = Strings(typed), Strings(known), known[: self.million]
        yield Case(
            "2M names in 10M, the best within 2", right, Levenshtein.within(2).nearest(1), left
        )
        yield Case("2M names in 10M, the best", right, Levenshtein.nearest(1), left)
        yield from lopsided(
            "10M names", right, typed[-100:], Levenshtein.within(2), Levenshtein.nearest(1)
        )
        yield Case("1M names, sorted", Strings(sorted(some)), Levenshtein.within(2))
        yield Case("1M names, similarity 0.85", Strings(some), Levenshtein.at_least(0.85))
        yield Case(
            "1M names, copies", Strings(some[: self.million // 50] * 50), Levenshtein.within(2)
        )
        links = Strings([f"https://www.example.org/people/{it}/index.html" for it in some])
        yield Case("1M links with one prefix", links, Levenshtein.within(2))
        reads = self.spelt(self.random.integers(0, 4, (self.million, 100)), b"ACGT")
        yield Case("1M reads of DNA", Strings(reads), Levenshtein.within(5))
        hashes = self.random.integers(0, 2**64, 5 * self.million, np.uint64)
        yield Case("5M hashes", Bits(hashes), Hamming.within(4))
        yield Case("1M hashes, k = 8", Bits(hashes[: self.million]), Hamming.nearest(8))

    def sets(self) -> Iterator[Case]:
        def of_rows(tokens: NDArray[Any]) -> Sets:
            return Sets.from_offsets(tokens.ravel(), np.arange(0, tokens.size + 1, tokens.shape[1]))

        tokens = self.skewed(20 * self.million, 1_000_000).reshape(-1, 20)
        many, alike = of_rows(tokens), Jaccard.at_least(0.6)
        yield Case("1M sets, skewed", many, alike)
        yield Case("1M sets, copies", of_rows(np.tile(tokens[: len(tokens) // 50], (50, 1))), alike)
        yield Case("1M sets of 100 tokens in all", of_rows(tokens % 100), Jaccard.at_least(0.8))
        yield from lopsided("1M sets", many, of_rows(tokens[:100]), alike, alike.nearest(1))
        names = self.names(self.million)
        left, right = Sets.qgrams([it[1:] for it in names[::5]], 3), Sets.qgrams(names, 3)
        yield Case("3-grams, 200k in 1M, the best", right, Jaccard.at_least(0.5).nearest(1), left)


def main() -> int:
    families = ["space", "sky", "features", "strings", "sets"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=families, help=" ".join(families))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the cases' names")
    parser.add_argument("--devices", nargs="+", default=["auto", "cpu"])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--seconds", type=float, default=5.0, help="stop a join after this")
    options = parser.parse_args()
    engines = {
        it: open_automatic() if it == "auto" else simjoin.Engine(it) for it in options.devices
    }
    differing = 0
    for family in options.families:
        for case in getattr(Inputs(options.scale), family)():
            if not any(part in case.name for part in options.only):
                continue
            output, limit, sizes = (
                case.output or (rows if case.predicate.k else pairs),
                options.seconds,
                set(),
            )
            for device, engine in engines.items():
                timed = best(case.join(engine), output, limit)
                sizes |= {timed.results} - {None}
                device += "/gpu" if timed.stats and timed.stats.gpu_batches else ""
                print(f"{case.name:42} {device:8} {timed!s:>10} {timed.results} {timed.profile()}")
                # A later engine matters only if it is about as fast.
                limit = min(limit, max(0.3, 2 * timed.seconds))
            differing += len(sizes) > 1
    print(f"{differing} results differ")
    return min(differing, 1)


if __name__ == "__main__":
    sys.exit(main())
