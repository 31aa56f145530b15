"""Times radius joins beside the peers, checks every count, and prints the ratios and the bars.

Exits with 1 if one of simjoin's counts is wrong. docs/benchmarks.md gives the method.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import peers
from ours import Programs, timings
from report import DEVICE_BUDGET, GIB, bar, parser_for, save, show, show_stages, time_peer
from workloads import WORKLOADS, Workload


@dataclass
class Bench:
    programs: Programs
    options: argparse.Namespace
    seconds: dict[tuple[str, str], float] = field(default_factory=dict)
    wrong_counts: int = 0

    def check(self, workload: Workload, pairs: int) -> None:
        if pairs != workload.pairs:
            self.wrong_counts += 1
            show(workload.name, "WRONG COUNT", f"{pairs}", f"not {workload.pairs}")

    def time_ours(self, workload: Workload, data: Path, device: str) -> None:
        flags = f"--device {device} --unordered --repeat 3"
        stats = self.programs.radius(data, workload.radius, flags).stats
        self.check(workload, stats["results"])
        self.seconds[workload.name, device] = seconds = stats["seconds"]
        what = f"{stats['algorithm']} on {stats['device']}"[:44]
        if device == "gpu" and workload.gpu_bar_seconds:
            bar(workload.name, what, seconds, workload.gpu_bar_seconds, "s")
        else:
            show(workload.name, what, f"{seconds:.3g} s")

    def time_plain_features(self, workload: Workload, data: Path) -> None:
        flags = "--device gpu --no-optional-features --unordered --repeat 1"
        stats = self.programs.radius(data, workload.radius, flags).stats
        self.check(workload, stats["results"])
        show(workload.name, "  with no optional feature", f"{stats['seconds']:.3g} s")

    def time_outputs(self, workload: Workload, data: Path, dimensions: int, device: str) -> None:
        bare = data.with_suffix(".f32")
        outputs = timings(self.programs.outputs, bare, dimensions, workload.radius, device)
        for name, stats in outputs.items():
            self.check(workload, stats["results"])
            ratio = stats["seconds"] / outputs["unordered pairs"]["seconds"]
            remark = f"{ratio:.2f} × unordered pairs"
            if name.startswith("sorted") and device == "gpu":
                remark += f"; bar 2.5 ×: {'met' if ratio <= 2.5 else 'MISSED'}"
            show(workload.name, f"  {name}", f"{stats['seconds']:.3g} s", remark)

    def time_embedded(self, workload: Workload, data: Path) -> None:
        bare, program = data.with_suffix(".f32"), self.programs.embedded
        if workload.name == "R1":
            for name, stats in timings(program, bare, workload.radius, "join").items():
                self.check(workload, stats["results"])
                if name.startswith("unordered"):
                    bar(workload.name, f"  {name}", stats["seconds"], 0.06, "s")
                    show_stages(workload.name, stats)
                else:
                    show(workload.name, f"  {name}", f"{stats['seconds']:.3g} s")
        elif workload.name == "R1/10":
            for name, stats in timings(program, bare, 0.02, "frame").items():
                bar(workload.name, f"  {name}, r = 0.02", 1e3 * stats["seconds"], 5, "ms")

    def measure_memory(self, workload: Workload, data: Path, device: str) -> None:
        most, device_bytes = 4 * data.stat().st_size + GIB, 0
        ways = [("streaming", "--unordered", 0), ("collecting", "", 8)]
        for way, flags, pair_bytes in ways:
            run = self.programs.radius(data, workload.radius, f"--device {device} {flags}")
            self.check(workload, run.stats["results"])
            limit = (most + 2 * pair_bytes * workload.pairs) / GIB
            bar(workload.name, f"  host memory, {way}", run.peak_host_bytes / GIB, limit, "GiB")
            device_bytes = max(device_bytes, run.stats["peak_device_bytes"])
        if device == "gpu":
            bar(workload.name, "  device memory", device_bytes / GIB, DEVICE_BUDGET / GIB, "GiB")

    def time_cold_start(self, workload: Workload, data: Path) -> None:
        runs = [self.programs.radius(data, workload.radius, "") for _ in range(5)]
        self.check(workload, runs[0].stats["results"])
        milliseconds = 1e3 * statistics.median(run.process_seconds for run in runs)
        bar(workload.name, f"a cold process, on {runs[0].stats['device']}", milliseconds, 30, "ms")

    def time_peers(self, workload: Workload, data: Path) -> None:
        cpu_times = []
        for name in workload.peers():
            timed = time_peer(workload.name, name, data, workload.radius, self.options)
            if timed is None:
                continue
            surplus, seconds = timed[0] - workload.pairs, timed[1]
            ours = [(it, own) for (of, it), own in self.seconds.items() if of == workload.name]
            remarks = [f"{seconds / own:.1f} × our {device}" for device, own in ours]
            remarks += [f"count off by {surplus:+}"] if surplus else []
            show(workload.name, name, f"{seconds:.3g} s", ", ".join(remarks))
            cpu_times += [] if peers.PEERS[name].on_gpu else [seconds]
        if cpu_times and workload.cpu_bar_ratio and "cpu" in self.options.devices:
            own, most = self.seconds[workload.name, "cpu"], min(cpu_times) / workload.cpu_bar_ratio
            bar(workload.name, "cpu against the fastest CPU peer", own, most, "s")

    def run(self, workload: Workload, folder: Path) -> None:
        data = folder / "points.npy"
        shape = save(workload.data_set, self.options.data, data)
        if shape is None:
            show(workload.name, f"needs {workload.data_set}.npy under --data", "not run")
        elif workload.name == "small":
            self.time_cold_start(workload, data)
        else:
            for device in self.options.devices:
                if device == "cpu" and not workload.suits_a_cpu():
                    continue
                self.time_ours(workload, data, device)
                parts = self.options.also if device == self.options.devices[0] else []
                if device == "gpu" and "plain" in parts:
                    self.time_plain_features(workload, data)
                if device == "gpu" and "embedded" in parts:
                    self.time_embedded(workload, data)
                if workload.gpu_bar_seconds and "outputs" in parts:
                    self.time_outputs(workload, data, shape[1], device)
                if workload.gpu_bar_seconds and "memory" in parts:
                    self.measure_memory(workload, data, device)
            if workload.gpu_bar_seconds and self.options.peer_seconds > 0:
                self.time_peers(workload, data)

    def show_scaling(self) -> None:
        for device in self.options.devices:
            whole, tenth = (self.seconds.get((name, device)) for name in ("R1", "R1/10"))
            if whole and tenth:
                bar("R1", f"against R1/10, on {device}", whole / tenth, 13, "×")


def main() -> int:
    parser = parser_for(__doc__, ["plain", "embedded", "outputs", "memory"])
    usual = ["R1", "R1/10", "R2", "small"]
    parser.add_argument("workloads", nargs="*", default=usual, help=" ".join(WORKLOADS))
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    programs = Programs.find(options.programs)
    bench = Bench(programs, options)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.workloads:
            bench.run(WORKLOADS[name], Path(folder))
    bench.show_scaling()
    return 1 if bench.wrong_counts else 0


if __name__ == "__main__":
    sys.exit(main())
