"""Times the automatic choice against forced algorithms and filters, with the GPU open.

Needs the Python package. Exits with 1 if two results differ in size.
"""

import argparse
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import simjoin
import token_sets
from report import bar, show
from simjoin import Euclidean, Jaccard, Join, Levenshtein, Sets, Stats, Strings, Vectors
from timing import best, once, open_automatic, pairs, rows
from token_sets import SET_WORKLOADS
from words import EDIT_WORKLOADS
from workloads import NEAREST_WORKLOADS, WORKLOADS, load

ALGORITHMS = {
    "R": ["grid", "directory", "nested-loop", "lc", "sss"],
    "K": ["tree", "nested-loop", "hybrid"],
    "E": ["segments", "signatures", "nested-loop", "lc", "sss"],
    "S": ["signatures", "prefixes", "allpairs", "ppjoin", "groupjoin"],
}
# These lose by far more than the time to compile them.
SLOW = ["lc", "sss", "hybrid", "allpairs", "ppjoin", "groupjoin"]
# The fastest tile filters, and what a plan calls each.
FILTERS = {"matrices": "f16 matrices", "bytes": "8-bit products"}
NAMES = [
    name
    for name in [*WORKLOADS, *NEAREST_WORKLOADS, *EDIT_WORKLOADS, *SET_WORKLOADS]
    if len(name) == 2
]


@lru_cache(1)
def items(data_set: str, family: str, folder: Path) -> object:
    if family in "RK":
        points = load(data_set, folder)
        if points is not None:
            return Vectors(points)
    with tempfile.TemporaryDirectory() as work:
        path = Path(work) / "lines.txt"
        if not token_sets.write(data_set, folder, path):
            raise SystemExit(f"{folder} has no {data_set}")
        lines = path.read_text().splitlines()
    return Strings(lines) if family == "E" else Sets.words(lines)


def join_of(name: str, engine: simjoin.Engine, folder: Path) -> Join:
    if radius := WORKLOADS.get(name):
        data_set, predicate = radius.data_set, Euclidean.within(radius.radius)
    elif nearest := NEAREST_WORKLOADS.get(name):
        data_set, predicate = nearest.data_set, Euclidean.nearest(nearest.k)
    elif edits := EDIT_WORKLOADS.get(name):
        data_set, predicate = edits.data_set, Levenshtein.within(edits.edits)
    else:
        sets = SET_WORKLOADS[name]
        data_set, predicate = sets.data_set, Jaccard.at_least(sets.jaccard)
    return engine.self_join(items(data_set, name[0], folder), predicate)


def rivals(name: str, join: Join, chosen: Stats) -> dict[str, Join]:
    """The other algorithms; and if the choice compares tiles, it with the other filters."""
    others = {it: join.algorithm(it) for it in ALGORITHMS[name[0]] if it != chosen.algorithm}
    for tile_filter, in_a_plan in FILTERS.items():
        if "tiles of" in chosen.plan and in_a_plan not in chosen.plan:
            forced = join.algorithm(chosen.algorithm).tuning(f"filter={tile_filter}")
            # A device without matrix units refuses to plan for them.
            with suppress(ValueError):
                forced.plan()
                others[f"{chosen.algorithm} by {tile_filter}"] = forced
    return others


def compare(name: str, join: Join, forces: bool) -> bool:
    output = rows if name[0] == "K" else pairs
    chosen = best(join, output, 60, runs=4)
    show(name, "automatic", str(chosen), chosen.profile())
    if not forces or chosen.stats is None:
        return chosen.stats is not None
    show(name, "  its plan", "", chosen.stats.plan)
    # What is stopped here cannot beat the automatic choice by the bar's factor.
    limit, forced = 0.85 * chosen.seconds + 0.02, [chosen]
    for label, rival in rivals(name, join, chosen.stats).items():
        if label not in SLOW:
            once(rival, output, min(limit, 0.15))
        forced.append(best(rival, output, limit, runs=3))
        show(name, f"  {label}", str(forced[-1]))
    finished = [it for it in forced if it.stats]
    least = min(it.seconds for it in forced)
    bar(name, "automatic against the best forced, at most", chosen.seconds / least, 1.25, "×")
    return all(it.results == chosen.results for it in finished)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=NAMES, help=" ".join(NAMES))
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of real data sets")
    parser.add_argument("--profile", action="store_true", help="force nothing")
    options, engine = parser.parse_args(), open_automatic()
    agree = [
        compare(name, join_of(name, engine, options.data), not options.profile)
        for name in options.workloads
    ]
    return int(not all(agree))


if __name__ == "__main__":
    sys.exit(main())
