"""Times searches for the k nearest beside the peers, and prints the ratios and the bars.

Fails if one of simjoin's sampled rows is wrong. docs/benchmarks.md gives the method.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import peers
from ours import Programs, timings
from report import bar, measure_memory, parser_for, save, show, show_stages, time_peer
from workloads import NEAREST_WORKLOADS, NearestWorkload


def time_ours(
    workload: NearestWorkload, data: Path, dimensions: int, device: str, options: argparse.Namespace
) -> float:
    extras = {"on-device": workload.name == "K1", "hybrid": workload.suits_trees}
    extras["plain"] = not workload.suits_trees
    ways = ["auto", *(way for way in options.also if extras.get(way) and device == "gpu")]
    program, bare = options.programs.nearest, data.with_suffix(".f32")
    found = timings(program, bare, dimensions, workload.k, device, *ways)
    for way, stats in found.items():
        what = f"{way} on {device}: {stats['algorithm']}, {stats['redone']} redone"
        most = {"auto": workload.gpu_bar_seconds, "on-device": 0.09}.get(way)
        if most and device == "gpu":
            bar(workload.name, what, stats["seconds"], most, "s")
            show_stages(workload.name, stats)
        else:
            show(workload.name, what, f"{stats['seconds']:.3g} s")
    return float(found["auto"]["seconds"])


def run(workload: NearestWorkload, data: Path, options: argparse.Namespace) -> None:
    shape = save(workload.data_set, options.data, data)
    if shape is None:
        show(workload.name, f"needs {workload.data_set}.npy under --data", "not run")
        return
    devices = [device for device in options.devices if device == "gpu" or workload.suits_trees]
    ours = {device: time_ours(workload, data, shape[1], device, options) for device in devices}
    if "memory" in options.also and "gpu" in devices:
        measure_memory(workload.name, data, 4, partial(options.programs.knn, data, workload.k))
    rivals, cpu_times = peers.TREE_PEERS if workload.suits_trees else peers.SCAN_PEERS, []
    # On so many points, the peers on a CPU are left to the fastest.
    rivals = {name: it for name, it in rivals.items() if shape[0] < 5e6 or name != "SciPy query"}
    for name, peer in rivals.items() if options.peer_seconds > 0 else []:
        if timed := time_peer(workload.name, name, data, workload.k, options):
            # A peer that answers only some queries is scaled up to all.
            seconds = timed[1] * shape[0] * workload.k / timed[0]
            ratios = [f"{seconds / own:.1f} × our {device}" for device, own in ours.items()]
            show(workload.name, name, f"{seconds:.3g} s", ", ".join(ratios))
            cpu_times += [] if peer.on_gpu else [seconds]
    if cpu_times and workload.cpu_bar_ratio and "cpu" in ours:
        most = workload.cpu_bar_ratio * min(cpu_times)
        bar(workload.name, "cpu against the fastest CPU peer", ours["cpu"], most, "s")


def main() -> None:
    parser = parser_for(__doc__, ["on-device", "hybrid", "plain", "memory"])
    parser.add_argument("workloads", nargs="+", choices=list(NEAREST_WORKLOADS))
    options = parser.parse_args()
    options.programs = Programs.find(options.programs)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.workloads:
            run(NEAREST_WORKLOADS[name], Path(folder) / "points.npy", options)


if __name__ == "__main__":
    main()
