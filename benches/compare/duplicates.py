"""Groups the near copies among many embeddings, and measures the host memory beyond the input.

Needs the Python package, and Linux for the memory. Fails unless it finds just the planted copies.
"""

import argparse
import resource
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import simjoin
from report import GIB, bar, show
from workloads import Points

CHUNK = 2000
# One row in so many is a near copy of the one before it.
EVERY = 10


def embeddings(rows: int, dimensions: int) -> Points:
    """Around 20,000 topics, within which cosines are about 0.5."""
    points = np.empty((rows, dimensions), np.float32)
    topics = np.random.default_rng(0).standard_normal((20_000, dimensions), np.float32)

    def fill(first: int) -> None:
        random, chunk = np.random.default_rng(first + 1), points[first : first + CHUNK]
        random.standard_normal(dtype=np.float32, out=chunk)
        chunk += topics[random.integers(0, len(topics), len(chunk))]
        chunk[1::EVERY] = chunk[::EVERY] + chunk[1::EVERY] / 10

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, rows, CHUNK)))
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=int, default=5000, help="of rows")
    parser.add_argument("--dimensions", type=int, default=768)
    options = parser.parse_args()
    points = embeddings(1000 * options.thousands, options.dimensions)
    start = perf_counter()
    groups = simjoin.Engine().self_join(points, simjoin.Cosine.at_least(0.95)).groups()
    seconds, stages = perf_counter() - start, groups.stats.stage_seconds.items()
    profile = ", ".join(f"{name} {it:.1f}" for name, it in stages)
    show("groups", f"{points.shape} on {groups.stats.device}"[:44], f"{seconds:.3g} s", profile)
    beyond = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - points.nbytes
    bar("groups", "  host memory beyond the input", beyond / GIB, 2, "GiB")
    rows = np.arange(len(points))
    if not np.array_equal(groups.labels, rows - (rows % EVERY == 1)):
        raise SystemExit("the groups are not the planted ones")


if __name__ == "__main__":
    main()
