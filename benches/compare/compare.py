"""Times simjoin beside its peers, checks every count, and prints the ratios and the bars.

Exits with 1 if one of simjoin's counts is wrong. docs/benchmarks.md gives the method.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import peers
from ours import NAMES, Programs, timings
from workloads import WORKLOADS, Workload, load

GIB = 1 << 30
DEVICE_BUDGET = 2 * GIB


def save(data_set: str, source: Path | None, path: Path) -> tuple[int, ...] | None:
    """Writes a data set as .npy and as bare values, and returns its shape."""
    points = load(data_set, source)
    if points is None:
        return None
    np.save(path, points)
    points.tofile(path.with_suffix(".f32"))
    return tuple(points.shape)


@dataclass
class Bench:
    programs: Programs
    options: argparse.Namespace
    seconds: dict[tuple[str, str], float] = field(default_factory=dict)
    wrong_counts: int = 0

    def show(self, name: str, what: str, figure: str, remark: str = "") -> None:
        print(f"{name:6} {what:44} {figure:>11}  {remark}", flush=True)

    def bar(self, name: str, what: str, value: float, most: float, unit: str) -> None:
        verdict = "met" if value <= most else "MISSED"
        self.show(name, what, f"{value:.3g} {unit}", f"bar {most:.3g} {unit}: {verdict}")

    def check(self, workload: Workload, pairs: int) -> None:
        if pairs != workload.pairs:
            self.wrong_counts += 1
            self.show(workload.name, "WRONG COUNT", f"{pairs}", f"not {workload.pairs}")

    def time_ours(self, workload: Workload, data: Path, device: str) -> None:
        flags = f"--device {device} --unordered --repeat 3"
        stats = self.programs.radius(data, workload.radius, flags).stats
        self.check(workload, stats["results"])
        self.seconds[workload.name, device] = seconds = stats["seconds"]
        what = f"{stats['algorithm']} on {stats['device']}"[:44]
        if device == "gpu" and workload.gpu_bar_seconds:
            self.bar(workload.name, what, seconds, workload.gpu_bar_seconds, "s")
        else:
            self.show(workload.name, what, f"{seconds:.3g} s")

    def time_plain_features(self, workload: Workload, data: Path) -> None:
        flags = "--device gpu --no-optional-features --unordered --repeat 1"
        stats = self.programs.radius(data, workload.radius, flags).stats
        self.check(workload, stats["results"])
        self.show(workload.name, "  with no optional feature", f"{stats['seconds']:.3g} s")

    def time_outputs(self, workload: Workload, data: Path, dimensions: int, device: str) -> None:
        bare = data.with_suffix(".f32")
        outputs = timings(self.programs.outputs, bare, dimensions, workload.radius, device)
        for name, stats in outputs.items():
            self.check(workload, stats["results"])
            ratio = stats["seconds"] / outputs["unordered pairs"]["seconds"]
            remark = f"{ratio:.2f} × unordered pairs"
            if name.startswith("sorted") and device == "gpu":
                remark += f"; bar 2.5 ×: {'met' if ratio <= 2.5 else 'MISSED'}"
            self.show(workload.name, f"  {name}", f"{stats['seconds']:.3g} s", remark)

    def time_embedded(self, workload: Workload, data: Path) -> None:
        bare, program = data.with_suffix(".f32"), self.programs.embedded
        if workload.name == "R1":
            for name, stats in timings(program, bare, workload.radius, "join").items():
                self.check(workload, stats["results"])
                self.bar(workload.name, f"  {name}", stats["seconds"], 0.06, "s")
        elif workload.name == "R1/10":
            for name, stats in timings(program, bare, 0.02, "frame").items():
                self.bar(workload.name, f"  {name}, r = 0.02", 1e3 * stats["seconds"], 5, "ms")

    def measure_memory(self, workload: Workload, data: Path, device: str) -> None:
        most, device_bytes = 4 * data.stat().st_size + GIB, 0
        ways = [("counting", "--count", 0), ("streaming", "--unordered", 0), ("collecting", "", 8)]
        for way, flags, pair_bytes in ways:
            run = self.programs.radius(data, workload.radius, f"--device {device} {flags}")
            self.check(workload, run.stats["results"])
            limit = (most + 2 * pair_bytes * workload.pairs) / GIB
            self.bar(
                workload.name, f"  host memory, {way}", run.peak_host_bytes / GIB, limit, "GiB"
            )
            device_bytes = max(device_bytes, run.stats["peak_device_bytes"])
        if device == "gpu":
            self.bar(
                workload.name, "  device memory", device_bytes / GIB, DEVICE_BUDGET / GIB, "GiB"
            )

    def time_cold_start(self, workload: Workload, data: Path) -> None:
        runs = [self.programs.radius(data, workload.radius, "") for _ in range(5)]
        self.check(workload, runs[0].stats["results"])
        milliseconds = 1e3 * statistics.median(run.process_seconds for run in runs)
        self.bar(
            workload.name, f"a cold process, on {runs[0].stats['device']}", milliseconds, 30, "ms"
        )

    def time_peers(self, workload: Workload, data: Path) -> None:
        limit, cpu_times = self.options.peer_seconds, []
        for name, peer in peers.PEERS.items():
            if not peer.is_installed() or (peer.on_gpu and "gpu" not in self.options.devices):
                self.show(workload.name, name, "not run")
                continue
            command = [sys.executable, peers.__file__, name, str(data), str(workload.radius)]
            try:
                printed = subprocess.check_output(command, timeout=limit).split()
            except subprocess.TimeoutExpired:
                self.show(workload.name, name, f"> {limit:g} s", "stopped, start-up included")
                continue
            except subprocess.CalledProcessError:
                self.show(workload.name, name, "failed")
                continue
            surplus, seconds = int(printed[0]) - workload.pairs, float(printed[1])
            ours = [(it, self.seconds[workload.name, it]) for it in self.options.devices]
            remarks = [f"{seconds / own:.1f} × our {device}" for device, own in ours]
            remarks += [f"count off by {surplus:+}"] if surplus else []
            self.show(workload.name, name, f"{seconds:.3g} s", ", ".join(remarks))
            cpu_times += [] if peer.on_gpu else [seconds]
        if cpu_times and workload.cpu_bar_ratio and "cpu" in self.options.devices:
            own, most = self.seconds[workload.name, "cpu"], min(cpu_times) / workload.cpu_bar_ratio
            self.bar(workload.name, "cpu against the fastest CPU peer", own, most, "s")

    def run(self, workload: Workload, folder: Path) -> None:
        data = folder / "points.npy"
        # A child's peak memory starts from its parent's, so this process never holds the points.
        with ProcessPoolExecutor(1) as helper:
            shape = helper.submit(save, workload.data_set, self.options.data, data).result()
        if shape is None:
            self.show(workload.name, f"needs {workload.data_set}.npy under --data", "not run")
        elif workload.name == "small":
            self.time_cold_start(workload, data)
        else:
            for device in self.options.devices:
                self.time_ours(workload, data, device)
                parts = self.options.also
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
                self.bar("R1", f"against R1/10, on {device}", whole / tenth, 13, "×")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", default=["R1", "R1/10", "R2", "small"], help=" ".join(WORKLOADS))
    add("--data", type=Path, help="the folder of the real data sets, as .npy or .npy.xz")
    add("--devices", nargs="+", choices=["gpu", "cpu"], default=["gpu", "cpu"])
    add("--peer-seconds", type=float, default=120, help="stop a peer after this; 0 skips them")
    parts = ["plain", "embedded", "outputs", "memory"]
    add("--also", nargs="*", choices=parts, default=parts, help="what to measure beside the join")
    add("--programs", type=Path, help="a folder with the three programs already built")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    built = options.programs
    programs = Programs(*(built / name for name in NAMES)) if built else Programs.build()
    bench = Bench(programs, options)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.workloads:
            bench.run(WORKLOADS[name], Path(folder))
    bench.show_scaling()
    return 1 if bench.wrong_counts else 0


if __name__ == "__main__":
    sys.exit(main())
