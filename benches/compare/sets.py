"""Times joins on sets, by the planner's choice and by the paper's pipeline, and prints the bars.

Fails if a count is wrong. docs/benchmarks.md gives the method.
"""

import argparse
import tempfile
from pathlib import Path

import token_sets
from ours import Programs, Run
from report import bar, measure_memory, parser_for, show, write_apart
from token_sets import SET_WORKLOADS, SetWorkload

FAST_PATHS = ["signatures", "prefixes"]
PIPELINES = ["allpairs", "ppjoin", "groupjoin"]
PIPELINE_TUNINGS = [
    "ppjoin --tuning verify-kernel=per-query",
    *(
        f"ppjoin --tuning verify-kernel={kernel},verify-threads-per-query={team}"
        for kernel in ["per-candidate", "path"]
        for team in [8, 32, 128]
    ),
    "ppjoin --tuning verify-max-candidates=262144",
    "groupjoin --tuning verify-groups-on-cpu=yes",
]


def run(workload: SetWorkload, data: Path, options: argparse.Namespace) -> None:
    name, threshold = workload.name, f"--threshold={workload.jaccard}"
    programs: Programs = options.programs

    def join(flags: str) -> Run:
        found = programs.run(["sets", str(data), threshold, "--stats", *flags.split()])
        if found.stats["results"] != workload.pairs:
            raise SystemExit(
                f"{name}, {flags}: {found.stats['results']} pairs, not {workload.pairs}"
            )
        return found

    # Where a run takes many seconds, one is enough, and compiling the kernels hardly shows in it.
    slower = "" if workload.data_set == "documents" else "--repeat 3"
    for device in options.devices:
        repeat = "--repeat 3" if device == "gpu" else slower
        stats = join(f"--device {device} --unordered {repeat}").stats
        what, seconds = f"{device}: {stats['algorithm']}", stats["seconds"]
        if device == "cpu":
            show(name, what, f"{seconds:.3g} s")
            continue
        bar(name, what, seconds, workload.gpu_bar_seconds, "s")
        if "sorted" in options.also:
            bar(
                name,
                "  sorted pairs",
                join("--device gpu --repeat 3").stats["seconds"],
                2.5 * seconds,
                "s",
            )
        if "memory" in options.also:
            measure_memory(name, data, 8, join)
    parts = {"fast-paths": FAST_PATHS, "pipelines": PIPELINES, "tunings": PIPELINE_TUNINGS}
    for way in (way for part in options.also for way in parts.get(part, [])):
        for device in options.devices if way in PIPELINES else ["gpu"]:
            repeat = "--repeat 3" if way in FAST_PATHS else slower
            stats = join(f"--device {device} --unordered {repeat} --algorithm {way}").stats
            show(
                name,
                f"{device}: {way}",
                f"{stats['seconds']:.3g} s",
                f"{stats['distance_evaluations']:.2g} verified",
            )


def main() -> None:
    parser = parser_for(__doc__, ["sorted", "memory", "fast-paths", "pipelines", "tunings"])
    parser.add_argument("workloads", nargs="+", choices=list(SET_WORKLOADS))
    options = parser.parse_args()
    options.programs = Programs.find(options.programs)
    with tempfile.TemporaryDirectory() as folder:
        for workload in map(SET_WORKLOADS.__getitem__, options.workloads):
            data = Path(folder) / f"{workload.data_set}.txt"
            if data.exists() or write_apart(
                token_sets.write, workload.data_set, options.data, data
            ):
                run(workload, data, options)


if __name__ == "__main__":
    main()
