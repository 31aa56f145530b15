"""Times joins by keys, joins of tables and small calls, beside what people use for them today.

Fails if a result differs from the peer's. docs/benchmarks.md gives the method.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import simjoin
from measures import lines, timed
from report import bar, show
from simjoin import Engine, Euclidean, Indel, Levenshtein


def keys(data: Path, engine: Engine) -> None:
    from rapidfuzz import distance, process

    names, predicate = lines(data, "city_names"), Indel.at_least(0.8)

    def loop(labels: list[int]) -> int:
        groups: dict[int, list[str]] = {}
        for label, name in zip(labels, names, strict=True):
            groups.setdefault(label, []).append(name)
        options: dict[str, Any] = {"score_cutoff": 0.8 - 1e-6, "dtype": np.float32}
        scorer = distance.Indel.normalized_similarity
        scores = (process.cdist(it, it, scorer=scorer, **options) for it in groups.values())
        return (sum(int(np.count_nonzero(it)) for it in scores) - len(names)) // 2

    def join(labels: list[int]) -> int:
        return len(engine.self_join(names, predicate).by(labels).pairs())

    show(
        "keys", "none", f"{timed(lambda: engine.self_join(names, predicate).pairs()).seconds:.3g} s"
    )
    for count in [3, 100, 1000, 25_000, 200_000]:
        labels = np.random.default_rng(1).integers(0, count, len(names)).tolist()
        ours = timed(partial(join, labels))
        show("keys", f"{count:,}", f"{ours.seconds:.3g} s")
        if count == 25_000:
            theirs = timed(partial(loop, labels))
            if ours.result != theirs.result:
                raise SystemExit(f"keys: {ours.result} pairs, and RapidFuzz has {theirs.result}")
            bar("keys", "  against a loop of RapidFuzz", ours.seconds, theirs.seconds, "s")


def points(_: Path, engine: Engine) -> None:
    from scipy.spatial import KDTree

    random = np.random.default_rng(1)
    data, queries = random.random((200_000, 3)), random.random((2000, 3))
    calls = list(zip(queries, random.uniform(0.002, 0.04, len(queries)), strict=True))

    def nearest(tree: KDTree) -> list[object]:
        return [tree.query(point, 5, distance_upper_bound=it)[1].tolist() for point, it in calls]

    def within(tree: KDTree) -> list[object]:
        return [tree.query_ball_point(point, it, return_sorted=True) for point, it in calls]

    trees = [simjoin.KDTree(data, engine=engine), KDTree(data)]
    for name, ask in [("query", nearest), ("query_ball_point", within)]:
        ours, theirs = (timed(partial(ask, tree)) for tree in trees)
        if ours.result != theirs.result:
            raise SystemExit(f"{name} differs from SciPy's")
        own, scipys = (1e6 * it.seconds / len(calls) for it in (ours, theirs))
        bar("point", f"{name}; SciPy takes {scipys:.3g} µs", own, 2 * scipys, "µs")


def texts(data: Path, engine: Engine) -> None:
    from rapidfuzz import distance, process

    names = lines(data, "city_names")
    queries = [name[:2] + name[3:] for name in names[:: len(names) // 200]]
    index = engine.index(names, Levenshtein.nearest(3))

    def look_up(query: str) -> list[int]:
        return list(index.join([query]).neighbors().ids)

    def extract(query: str) -> list[int]:
        best = process.extract(query, names, scorer=distance.Levenshtein.distance, limit=3)
        return [row for _, _, row in best]

    ours = timed(lambda: [look_up(query) for query in queries])
    theirs = timed(lambda: [extract(query) for query in queries])
    if ours.result != theirs.result:
        raise SystemExit("the nearest names differ from RapidFuzz's")
    own, rapidfuzzs = (1e6 * it.seconds / len(queries) for it in (ours, theirs))
    show("text", f"the 3 nearest; RapidFuzz takes {rapidfuzzs:.0f} µs", f"{own:.0f} µs")


def atoms(_: Path, engine: Engine) -> None:
    positions = simjoin.Vectors(np.random.default_rng(1).random((10_000, 3)) * 46.4)
    join = engine.self_join(positions, Euclidean.within(6).periodic([46.4] * 3))
    found = timed(partial(join.pairs, unordered=True))
    if len(found.result) != 455_072:
        raise SystemExit(f"M1: {len(found.result)} pairs")
    stats = found.result.stats
    bar("M1", f"on {stats.device}", 1e3 * found.seconds, 2, "ms")
    stages = ", ".join(f"{stage} {1e3 * it:.2f}" for stage, it in stats.stage_seconds.items())
    show("M1", "    milliseconds", "", stages)


def tables(data: Path, engine: Engine) -> None:
    import pandas
    import pyarrow

    titles, predicate = lines(data, "titles"), Levenshtein.within(1)
    rows = {"id": np.arange(len(titles)), "price": np.ones(len(titles))}
    sides = [rows | {"title": [it[:2] + it[3:] for it in titles]}, rows | {"title": titles}]
    for name, make in [("pandas", pandas.DataFrame), ("Arrow", pyarrow.table)]:
        left, right = map(make, sides)
        join = partial(engine.join, left["title"], right["title"], predicate)
        alone = timed(lambda join=join: join().pairs(distances=True))  # type: ignore[misc]
        whole = timed(partial(simjoin.fuzzy_join, left, right, predicate, "title", engine=engine))
        what = f"{name}; the join alone takes {alone.seconds:.3g} s"
        bar("tables", what, whole.seconds, 1.5 * alone.seconds, "s")


JOBS: dict[str, Callable[[Path, Engine], None]] = {
    job.__name__: job for job in (keys, points, texts, atoms, tables)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=list(JOBS))
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of data sets")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    for name in options.jobs:
        JOBS[name](options.data, Engine(options.device))


if __name__ == "__main__":
    main()
