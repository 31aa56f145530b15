"""Times R1, K1, E2 and S2 from the command line and from Python. Needs NumPy and the package."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import simjoin
import token_sets
import words
from ours import Programs
from simjoin import Euclidean, Jaccard, Levenshtein, Neighbors, Pairs
from workloads import NEAREST_WORKLOADS, WORKLOADS, load

Output = Pairs | Neighbors
ROUNDS = 5


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    # The first starts from validated items, as the command line's clock does.
    ways: dict[str, Callable[[], Output]]


def widened(output: Output) -> Output:
    _ = (output.left, output.right) if isinstance(output, Pairs) else output.ids
    return output


def ways(
    run: Callable[[object], Output], items: object, **plain: object
) -> dict[str, Callable[[], Output]]:
    timed = {"Python": lambda: run(items), "with int64 ids": lambda: widened(run(items))}
    return timed | {f"from a plain {name}": partial(run, it) for name, it in plain.items()}


def vector_cases(engine: simjoin.Engine, options: argparse.Namespace, work: Path) -> Iterator[Case]:
    radius, k, path = WORKLOADS["R1"].radius, NEAREST_WORKLOADS["K1"].k, work / "points.npy"
    points = load(options.points, options.data)
    if points is None:
        raise SystemExit(f"{options.data} has no {options.points}")
    np.save(path, points)
    vectors = simjoin.Vectors(points)

    def within(items: object) -> Pairs:
        return engine.self_join(items, Euclidean.within(radius)).pairs(unordered=True)

    def nearest(items: object) -> Neighbors:
        return engine.self_join(items, Euclidean.nearest(k)).neighbors(distances=True)

    command = ["radius", str(path), "--radius", str(radius), "--unordered"]
    yield Case("R1", command, ways(within, vectors, array=points))
    command = ["knn", str(path), "-k", str(k), "--distances"]
    yield Case("K1", command, ways(nearest, vectors, array=points))


def text_cases(engine: simjoin.Engine, options: argparse.Namespace, work: Path) -> Iterator[Case]:
    edits, jaccard = words.EDIT_WORKLOADS["E2"].edits, token_sets.SET_WORKLOADS["S2"].jaccard
    lines, sets = work / "words.txt", work / "sets.txt"
    if not words.write("english", options.data, lines):
        print("E2 and S2 need the data set `english` in --data")
        return
    token_sets.write("trigrams", options.data, sets)
    listed = lines.read_text().splitlines()

    def typos(items: object) -> Pairs:
        return engine.self_join(items, Levenshtein.within(edits)).pairs(unordered=True)

    def alike(items: object) -> Pairs:
        return engine.self_join(items, Jaccard.at_least(jaccard)).pairs(unordered=True)

    command = ["strings", str(lines), "--max-distance", str(edits), "--unordered"]
    yield Case("E2", command, ways(typos, simjoin.Strings(listed), list=listed))
    command = ["sets", str(sets), "--threshold", str(jaccard), "--unordered"]
    yield Case("S2", command, ways(alike, simjoin.Sets.words(sets.read_text().splitlines())))


def time_once(run: Callable[[], Output]) -> tuple[float, int]:
    """The result is freed after the clock stops."""
    start = perf_counter()
    output = run()
    seconds = perf_counter() - start
    return seconds, len(output) if isinstance(output, Pairs) else len(output.ids_u32)


def report(case: Case, programs: Programs, device: str) -> None:
    """The ways take turns, and each has its best round, since a host's speed drifts."""
    flags = ["--device", device, "--repeat", "3", "--stats", "--out", os.devnull]
    times: dict[str, list[float]] = {name: [] for name in ["command line", *case.ways]}
    for _ in range(ROUNDS):
        stats = programs.run(case.command + flags).stats
        times["command line"].append(stats["seconds"])
        for name, run in case.ways.items():
            runs = [time_once(run) for _ in range(3)]
            if any(results != stats["results"] for _, results in runs):
                raise SystemExit(f"{case.name} has other results in Python")
            times[name].append(statistics.median(seconds for seconds, _ in runs))
    for name, seconds in times.items():
        added = min(seconds) / min(times["command line"]) - 1
        print(f"{case.name} {name:20} {min(seconds):.4f} s, {added:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    parser.add_argument("--programs", type=Path, help="a folder with the built command line")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--points", default=WORKLOADS["R1"].data_set, help="those of R1 and K1")
    options = parser.parse_args()
    programs, engine = Programs.find(options.programs), simjoin.Engine(options.device)
    with tempfile.TemporaryDirectory() as work:
        for cases in (vector_cases, text_cases):
            for case in cases(engine, options, Path(work)):
                report(case, programs, options.device)
                engine.trim()


if __name__ == "__main__":
    main()
