"""Times joins inside this process, through the Python package, and stops those that take long."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import simjoin
from simjoin import Count, Groups, Join, Neighbors, Pairs, Stats

Result = Count | Pairs | Neighbors | Groups
Output = Callable[[Join], Result]


def pairs(join: Join) -> Pairs:
    return join.pairs(unordered=True)


def rows(join: Join) -> Neighbors:
    return join.neighbors(distances=True)


def size_of(result: Result) -> int:
    if isinstance(result, Neighbors):
        return len(result.ids_u32)
    if isinstance(result, Groups):
        return result.count
    return len(result) if isinstance(result, Pairs) else result


@dataclass(frozen=True)
class Timed:
    seconds: float
    results: int | None = None
    stats: Stats | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" if self.stats else f"> {self.seconds:.2g} s"

    def profile(self) -> str:
        if self.stats is None:
            return "stopped"
        stages = [
            f"{name} {1e3 * it:.0f}" for name, it in self.stats.stage_seconds.items() if it > 1e-3
        ]
        counters = f"{self.stats.candidates:.1e} candidates, {self.stats.rechecks} rechecks"
        redone = f"{self.stats.redone_queries} redone, {self.stats.batches} batches"
        return f"{self.stats.algorithm}, {counters}, {redone}; ms: {', '.join(stages)}"


def once(join: Join, output: Output, most_seconds: float) -> Timed:
    token = simjoin.Cancellation()
    timer = threading.Timer(most_seconds, token.cancel)
    join = join.cancel_on(token)
    timer.start()
    start = perf_counter()
    try:
        result = output(join)
        seconds = perf_counter() - start
        return Timed(seconds, size_of(result), result.stats)
    except simjoin.CancelledError:
        return Timed(perf_counter() - start)
    finally:
        timer.cancel()


def best(join: Join, output: Output, most_seconds: float, runs: int = 2) -> Timed:
    """The first run compiles the kernels. Long joins get one more, and short ones all `runs`."""
    tries = [once(join, output, most_seconds)]
    while len(tries) < (runs if tries[-1].seconds < 0.5 else 2) and tries[-1].stats:
        tries.append(once(join, output, most_seconds))
    return min(tries, key=lambda it: it.seconds)


def open_automatic() -> simjoin.Engine:
    """An automatic engine whose GPU is open, as after the plan of a long join."""
    engine, points = simjoin.Engine("auto"), np.random.default_rng(0).random((2_000_000, 24))
    engine.self_join(points, simjoin.Euclidean.within(1)).plan()
    return engine
