"""Times the jobs on lifelike data, queries of a warm index, and whole commands from a cold start.

Run generate.py first. Fails if a count or a sampled row is wrong. docs/benchmarks.md gives the
method.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ours import Programs, timings
from report import bar, parser_for, show, time_peer

UNIFORM, EMBEDDINGS = "uniform-10000000-3.npy", "embeddings-1000000-384.npy"
CHECKED_ROWS = 8

# The values that a result would hold for one query and each item.
Naive = Callable[[Any, Any], NDArray[Any]]


def euclidean(query: NDArray[Any], items: NDArray[Any], period: float = np.inf) -> NDArray[Any]:
    gaps = np.abs(items - query.astype(np.float64))
    return np.asarray(np.linalg.norm(np.minimum(gaps, period - gaps), axis=1))


def in_unit_box(query: NDArray[Any], items: NDArray[Any]) -> NDArray[Any]:
    return euclidean(query, items, period=1)


def cosine(query: NDArray[Any], items: NDArray[Any]) -> NDArray[Any]:
    own = query.astype(np.float64)
    norms = np.einsum("ij,ij->i", items, items, dtype=np.float64)
    return np.asarray(1 - np.einsum("ij,j->i", items, own) / np.sqrt(norms * (own @ own)))


def hamming(query: NDArray[Any], items: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.bitwise_count(items ^ query).sum(axis=1))


def edit_similarity(query: str, items: list[str]) -> NDArray[Any]:
    from rapidfuzz.distance.Levenshtein import normalized_similarity
    from rapidfuzz.process import cdist

    return np.asarray(cdist([query], items, scorer=normalized_similarity, dtype=np.float64)[0])


@dataclass(frozen=True)
class Job:
    # The command, its files under --data, and its flags.
    command: str
    gpu_bar_seconds: float
    # A job is checked by its count of results, or by some rows of its k best.
    check: int | Naive
    peers: tuple[str, ...] = ()
    # A cold job is timed from the start of its process to the end, and writes Parquet.
    is_cold: bool = False


JOBS = {
    "K6": Job(f"knn {EMBEDDINGS} -k 100 --metric cosine", 4.5, cosine, ("FlashLib f16",)),
    "K7": Job("knn patches.npy -k 10", 1.5, euclidean, ("FlashLib f16",)),
    "K8": Job("knn halos.npy -k 32 --period 1,1,1", 0.9, in_unit_box),
    "G1": Job("radius halos.npy --radius 0.00093 --period 1,1,1 --groups", 0.6, 2_320_234),
    "H1": Job("radius hashes.npy --metric hamming --radius 6 --unordered", 1.2, 92_267),
    "H2": Job("knn signs.npy -k 10 --metric hamming", 2.4, hamming, ("Triton on bits",)),
    "E5": Job("strings typed_titles.txt titles.txt -k 1 --min-similarity 1e-9", 7, edit_similarity),
    "S5": Job("sets pages.txt --qgrams 12 --threshold 0.7 --unordered", 8, 2_500, is_cold=True),
    "F1": Job(f"radius {UNIFORM} --radius 0.009", 2.5, 151_132_285, is_cold=True),
    "F2": Job(f"knn {UNIFORM} -k 16 --distances", 3.5, 160_000_000, is_cold=True),
}
# The output of the `index` benchmark that each reads, and its bar.
QUERIES = {"Q1": ("batch", 0.07), "Q2": ("single", 0.0015)}


def are_best(result: Path, files: list[Path], k: int, naive: Naive) -> bool:
    """Whether some rows hold the k best values, each beside an item that has that value."""
    sides = [np.load(it) if it.suffix == ".npy" else it.read_text().splitlines() for it in files]
    rows = np.load(result, mmap_mode="r").reshape(len(sides[0]), k)
    column = rows.dtype.names[2]
    sign = -1 if column == "similarity" else 1
    for row in np.linspace(0, len(rows) - 1, CHECKED_ROWS, dtype=int):
        values = sign * naive(sides[0][row], sides[-1]).astype(np.float64)
        if len(sides) == 1:
            values[row] = np.inf
        expected = [np.sort(values)[:k], values[rows[row]["right"]]]
        if not np.allclose(expected, sign * rows[row][column], rtol=1e-12, atol=1e-14):
            return False
    return True


def run(name: str, job: Job, scratch: Path, options: argparse.Namespace) -> None:
    words = job.command.split()
    paths = {it: options.data / it for it in words if it.endswith((".npy", ".txt"))}
    if absent := [it for it, path in paths.items() if not path.exists()]:
        show(name, f"needs {absent[0]} under --data", "not run")
        return
    out, device = scratch / ("result.parquet" if job.is_cold else "result.npy"), options.devices[0]
    arguments = [str(paths.get(it, it)) for it in words]
    arguments += ["--stats", "--device", device, "--out", str(out)]
    arguments += ["--distances"] if callable(job.check) else []
    programs: Programs = options.programs
    if job.is_cold:
        runs = []
        for _ in range(3):
            out.unlink(missing_ok=True)
            runs.append(programs.run(arguments))
        stats, seconds = runs[0].stats, statistics.median(it.process_seconds for it in runs)
    else:
        stats = programs.run([*arguments, "--repeat", "3"]).stats
        seconds = stats["seconds"]
    k, files = int(words[words.index("-k") + 1]) if "-k" in words else 0, list(paths.values())
    check = job.check
    if not (are_best(out, files, k, check) if callable(check) else stats["results"] == check):
        raise SystemExit(f"{name}: the result is wrong; it has {stats['results']} entries")
    out.unlink()
    report(name, stats["algorithm"], seconds, job.gpu_bar_seconds, device)
    for peer in job.peers if options.peer_seconds > 0 else []:
        if timed := time_peer(name, peer, files[0], k, options):
            show(name, peer, f"{timed[1]:.3g} s", f"{timed[1] / seconds:.1f} × our {device}")


def report(name: str, algorithm: str, seconds: float, gpu_bar_seconds: float, device: str) -> None:
    if device == "gpu":
        bar(name, f"gpu: {algorithm}", seconds, gpu_bar_seconds, "s")
    else:
        show(name, f"{device}: {algorithm}", f"{seconds:.3g} s")


def main() -> None:
    parser = parser_for(__doc__, [])
    parser.add_argument("workloads", nargs="+", choices=[*JOBS, *QUERIES])
    parser.set_defaults(data=Path())
    options = parser.parse_args()
    options.programs, device = Programs.find(options.programs), options.devices[0]
    # Results go to memory where the system has a folder there, so that no disk is timed.
    memory = Path("/dev/shm")
    with tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as scratch:
        for name in filter(JOBS.__contains__, options.workloads):
            run(name, JOBS[name], Path(scratch), options)
    if asked := [name for name in options.workloads if name in QUERIES]:
        found = timings(options.programs.index, options.data / EMBEDDINGS, device)
        for name in asked:
            output, most = QUERIES[name]
            report(name, found[output]["algorithm"], found[output]["seconds"], most, device)


if __name__ == "__main__":
    main()
