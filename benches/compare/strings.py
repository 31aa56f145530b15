"""Times joins on strings beside the peers, and prints the ratios and the bars.

Fails if one of simjoin's counts is wrong. docs/benchmarks.md gives the method.
"""

import argparse
import tempfile
from pathlib import Path

import words
from ours import Programs, Run
from report import bar, measure_memory, parser_for, show, time_peer, write_apart
from words import EDIT_WORKLOADS, EditWorkload

TIMED = "--unordered --repeat 3"
PAPERS_WAYS = [
    "nested-loop",
    "lc --tuning lc-bucket-size=32",
    "sss --tuning sss-alpha=0.5",
    "sss --tuning sss-max-pivots=1",
    "signatures",
    "segments",
]


def write(data_set: str, options: argparse.Namespace, data: Path) -> bool:
    return write_apart(words.write, data_set, options.data, data)


def join(options: argparse.Namespace, data: Path, edits: int, flags: str) -> Run:
    programs: Programs = options.programs
    return programs.run(
        ["strings", str(data), f"--max-distance={edits}", "--stats", *flags.split()]
    )


def run(workload: EditWorkload, data: Path, options: argparse.Namespace) -> None:
    name, ours = workload.name, {}
    for device in options.devices:
        stats = join(options, data, workload.edits, f"--device {device} {TIMED}").stats
        if stats["results"] != workload.pairs:
            raise SystemExit(f"{name}: {stats['results']} pairs on {device}, not {workload.pairs}")
        what, ours[device] = f"{device}: {stats['algorithm']}", stats["seconds"]
        if device == "gpu":
            bar(name, what, ours[device], workload.gpu_bar_seconds, "s")
        else:
            show(name, what, f"{ours[device]:.3g} s")
    if "gpu" in ours and "sorted" in options.also:
        seconds = join(options, data, workload.edits, "--device gpu --repeat 3").stats["seconds"]
        bar(name, "  sorted pairs", seconds, 2.5 * ours["gpu"], "s")
    if "gpu" in ours and "memory" in options.also:
        measure_memory(name, data, 8, lambda flags: join(options, data, workload.edits, flags))
    times = []
    for peer in workload.peers if options.peer_seconds > 0 else []:
        if timed := time_peer(name, peer, data, workload.edits, options):
            ratios = [f"{timed[1] / own:.1f} × our {device}" for device, own in ours.items()]
            wrong = [] if timed[0] == workload.pairs else [f"{timed[0]} pairs"]
            show(name, peer, f"{timed[1]:.3g} s", ", ".join(ratios + wrong))
            times.append(timed[1])
    if times and workload.cpu_bar_ratio and "cpu" in ours:
        most = workload.cpu_bar_ratio * min(times)
        bar(name, "cpu against the fastest peer", ours["cpu"], most, "s")


def scaling(data: Path, options: argparse.Namespace) -> None:
    seconds: dict[str, list[float]] = {device: [] for device in options.devices}
    for count in [1_000_000, 10_000_000]:
        write(f"words-{count}", options, data)
        for device, times in seconds.items():
            stats = join(options, data, 1, f"--device {device} {TIMED}").stats
            times.append(stats["seconds"])
            show(
                "words",
                f"{count:,} on {device}",
                f"{times[-1]:.3g} s",
                f"{stats['results']:,} pairs",
            )
    for device, (small, large) in seconds.items():
        bar("words", f"ten times as many on {device}", large / small, 20, "×")


def indexes(data: Path, options: argparse.Namespace) -> None:
    """The paper's comparison: the distances that each way computes, and its times."""
    for edits in [1, 2, 3]:
        for way in PAPERS_WAYS:
            stats = join(options, data, edits, f"--device gpu {TIMED} --algorithm {way}").stats
            stages = stats["stage_seconds"]
            times = f"build {stages['index']:.3f} s, search {stages['search']:.3f} s"
            show(f"d = {edits}", way, f"{stats['distance_evaluations']:.3g}", times)


def main() -> None:
    parser = parser_for(__doc__, ["sorted", "memory", "scaling", "indexes"])
    parser.add_argument("workloads", nargs="*", choices=list(EDIT_WORKLOADS))
    options = parser.parse_args()
    options.programs = Programs.find(options.programs)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "strings.txt"
        for workload in map(EDIT_WORKLOADS.__getitem__, options.workloads):
            if write(workload.data_set, options, data):
                run(workload, data, options)
        if "scaling" in options.also:
            scaling(data, options)
        if "indexes" in options.also and write("spanish", options, data):
            indexes(data, options)


if __name__ == "__main__":
    main()
