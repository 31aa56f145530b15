"""Times RapidFuzz's scorers, TF-IDF, inner products and neighbour lists beside their usual tools.

Fails if a sampled row differs from the peer's. docs/benchmarks.md gives the method.
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import simjoin
from numpy.typing import NDArray
from report import bar, show
from scipy.sparse import csr_matrix
from simjoin import Engine, Neighbors, Pairs, Predicate
from workloads import embeddings

CORES = len(os.sched_getaffinity(0))
# The peers round in their own ways, so a value this near a threshold may fall on either side.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Job:
    ours: Callable[[Engine], Any]
    peer_name: str
    # Answers `peer_share` of the queries.
    peer: Callable[[], Any]
    peer_share: float
    # Takes our result and the peer's.
    agree: Callable[[Any, Any], bool]
    gpu_bar_seconds: float | None = None


def lines(data: Path, name: str) -> list[str]:
    return (data / f"{name}.txt").read_text(encoding="utf-8").split("\n")[:-1]


def names_job(data: Path, predicate: Predicate, scorer_name: str, bar_seconds: float | None) -> Job:
    from rapidfuzz import distance, process

    names, least = lines(data, "city_names"), predicate.threshold
    items, sample = simjoin.Strings(names), np.arange(0, len(names), 200)
    scorer = getattr(distance, scorer_name).normalized_similarity

    def peer() -> object:
        queries = [names[it] for it in sample]
        options = {"score_cutoff": least - 1e-6, "dtype": np.float64, "workers": CORES}
        return process.cdist(queries, names, scorer=scorer, **options)

    def agree(pairs: Pairs, scores: NDArray[np.float64]) -> bool:
        found = np.zeros(scores.shape, bool)
        for own, other in [(pairs.left, pairs.right), (pairs.right, pairs.left)]:
            found[own[own % 200 == 0] // 200, other[own % 200 == 0]] = True
        found[np.arange(len(sample)), sample] = True
        return np.array_equal(found, scores >= least - ROUNDING)

    def ours(engine: Engine) -> Pairs:
        return engine.self_join(items, predicate).pairs(unordered=True)

    # RapidFuzz compares each pair of a self-join once.
    return Job(ours, "RapidFuzz", peer, 2 * len(sample) / len(names), agree, bar_seconds)


def best_values(rows: Neighbors, row: int) -> NDArray[np.float64]:
    assert rows.distances is not None
    return rows.distances[rows.offsets[row] : rows.offsets[row + 1]]


def titles_job(data: Path) -> Job:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    titles = vectorizer.fit_transform(lines(data, "titles"))
    typed = vectorizer.transform(lines(data, "typed_titles"))
    left, right = simjoin.SparseVectors(typed), simjoin.SparseVectors(titles)
    sample, columns = typed[::100], titles.T.tocsr()

    def ours(engine: Engine) -> Neighbors:
        join = engine.join(left, right, simjoin.SparseCosine.most_similar(5))
        return join.neighbors(distances=True)

    def peer() -> object:
        return sp_matmul_topn(sample, columns, 5, sort=True, n_threads=CORES)

    def agree(rows: Neighbors, theirs: csr_matrix) -> bool:
        # The peer breaks ties in its own way, so the values are compared.
        found = np.concatenate([best_values(rows, it) for it in range(0, len(left), 100)])
        return found.shape == theirs.data.shape and np.allclose(found, theirs.data, 0, ROUNDING)

    return Job(ours, "sparse_dot_topn", peer, 1 / 100, agree, 5)


def products_job(_: Path) -> Job:
    import faiss

    random = np.random.default_rng(1)
    points = embeddings(random, 1_010_000, 128)
    points *= random.lognormal(0, 0.3, (len(points), 1)).astype(np.float32)
    queries, items = points[:10_000], points[10_000:]
    left, right = simjoin.Vectors(queries), simjoin.Vectors(items)

    def ours(engine: Engine) -> Neighbors:
        join = engine.join(left, right, simjoin.InnerProduct.most_similar(10))
        return join.neighbors(distances=True)

    def peer() -> object:
        return faiss.knn(queries, items, 10, faiss.METRIC_INNER_PRODUCT)[0]

    def agree(rows: Neighbors, theirs: NDArray[np.float32]) -> bool:
        return rows.distances is not None and np.allclose(rows.distances, theirs.ravel(), 1e-5)

    return Job(ours, "Faiss flat", peer, 1, agree)


def atoms_job(atoms: int) -> Job:
    import vesin

    # At the density of water.
    cell = np.array([[1, 0, 0], [0.3, 1, 0], [-0.2, 0.4, 1]]) * (10 * atoms) ** (1 / 3)
    positions = np.random.default_rng(1).random((atoms, 3)) @ cell

    def ours(engine: Engine) -> simjoin.NeighborList:
        return simjoin.neighbor_list(positions, 6.0, cell, engine=engine)

    def peer() -> object:
        return vesin.NeighborList(cutoff=6.0, full_list=True).compute(positions, cell, True, "ijSd")

    def agree(found: simjoin.NeighborList, theirs: list[NDArray[Any]]) -> bool:
        left, right, shifts, _ = theirs
        entries = np.c_[left.astype(int), right.astype(int), shifts][left % 100 == 0]
        own = np.c_[found.left, found.right, found.shifts][found.left % 100 == 0]
        return len(found) == len(left) and np.array_equal(own, entries[np.lexsort(entries.T[::-1])])

    return Job(ours, "vesin, CPU", peer, 1, agree)


JOBS: dict[str, Callable[[Path], Job]] = {
    "E6": lambda data: names_job(data, simjoin.Indel.at_least(0.8), "Indel", 0.2),
    "E7": lambda data: names_job(data, simjoin.JaroWinkler.at_least(0.92), "JaroWinkler", 0.5),
    "E8": lambda data: names_job(data, simjoin.Osa.at_least(0.8), "OSA", None),
    "W1": titles_job,
    "I1": products_job,
    "N1": lambda _: atoms_job(100),
    "N2": lambda _: atoms_job(10_000),
    "N3": lambda _: atoms_job(300_000),
}


@dataclass(frozen=True)
class Timed:
    seconds: float
    result: Any


def timed(call: Callable[[], Any]) -> Timed:
    """The median of up to 21 runs that follow the first. A run of 5 s or more stands alone."""
    times: list[float] = []
    while not times or (times[0] < 5 and (len(times) < 4 or (sum(times) < 1 and len(times) < 22))):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return Timed(median(times[1:] or times), result)


def run(name: str, job: Job, devices: list[str]) -> None:
    theirs = timed(job.peer)
    peer_seconds = theirs.seconds / job.peer_share
    show(name, job.peer_name, f"{peer_seconds:.3g} s", "scaled up" if job.peer_share < 1 else "")
    for device in devices:
        ours = timed(partial(job.ours, Engine(device)))
        if not job.agree(ours.result, theirs.result):
            raise SystemExit(f"{name}: the result on {device} differs from that of {job.peer_name}")
        stats = ours.result.stats
        most = job.gpu_bar_seconds if device == "gpu" else None
        bar(name, f"{device}: {stats.algorithm}", ours.seconds, most or 1.2 * peer_seconds, "s")
        stages = ", ".join(f"{stage} {1e3 * it:.0f}" for stage, it in stats.stage_seconds.items())
        show(name, "    milliseconds", "", stages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=list(JOBS))
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of data sets")
    parser.add_argument("--devices", nargs="+", default=["gpu", "cpu"])
    options = parser.parse_args()
    for name in options.jobs:
        run(name, JOBS[name](options.data), options.devices)


if __name__ == "__main__":
    main()
