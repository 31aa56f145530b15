"""What the comparisons share: their options, their inputs on disk, and their lines of output."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import peers
from ours import Run
from workloads import load

GIB = 1 << 30
STAGES = ["plan", "upload", "index", "search", "settle", "collect"]
# The default on a card of 32 GiB or more.
DEVICE_BUDGET = 8 * GIB


def parser_for(description: str | None, parts: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, help="the folder of the real data sets, perhaps packed as .xz")
    add("--devices", nargs="+", choices=["gpu", "cpu"], default=["gpu", "cpu"])
    add("--peer-seconds", type=float, default=120, help="stop a peer after this; 0 skips them")
    add("--also", nargs="*", choices=parts, default=parts, help="what to measure beside the join")
    add("--programs", type=Path, help="a folder with the programs already built")
    return parser


def write(data_set: str, source: Path | None, path: Path) -> tuple[int, ...] | None:
    points = load(data_set, source)
    if points is None:
        return None
    np.save(path, points)
    points.tofile(path.with_suffix(".f32"))
    return tuple(points.shape)


def save(data_set: str, source: Path | None, path: Path) -> tuple[int, ...] | None:
    """Writes a data set as .npy and as bare values, and returns its shape."""
    # A child's peak memory starts from its parent's, so this process never holds the points.
    with ProcessPoolExecutor(1) as helper:
        return helper.submit(write, data_set, source, path).result()


def write_apart(
    writer: Callable[[str, Path | None, Path], bool], data_set: str, source: Path | None, path: Path
) -> bool:
    """As `save`, for a file of text."""
    with ProcessPoolExecutor(1) as helper:
        is_there = helper.submit(writer, data_set, source, path).result()
    if not is_there:
        show(data_set, "needs its .txt file under --data", "not run")
    return is_there


def show(name: str, what: str, figure: str, remark: str = "") -> None:
    print(f"{name:6} {what:44} {figure:>11}  {remark}", flush=True)


def bar(name: str, what: str, value: float, most: float, unit: str) -> None:
    verdict = "met" if value <= most else "MISSED"
    show(name, what, f"{value:.3g} {unit}", f"bar {most:.3g} {unit}: {verdict}")


def show_stages(name: str, stats: dict[str, Any]) -> None:
    stages = [f"{it} {1e3 * stats[it]:.0f}" for it in STAGES if it in stats]
    show(name, "    milliseconds", "", ", ".join(stages))


def measure_memory(name: str, data: Path, pair_bytes: int, join: Callable[[str], Run]) -> None:
    """`join` runs the command line with these flags. A collected pair takes `pair_bytes`."""
    device_bytes = 0
    for way, flags, result_bytes in [
        ("streaming", "--unordered", 0),
        ("collecting", "", pair_bytes),
    ]:
        run = join(f"--device gpu {flags}")
        most = 4 * data.stat().st_size + GIB + 2 * result_bytes * run.stats["results"]
        bar(name, f"  host memory, {way}", run.peak_host_bytes / GIB, most / GIB, "GiB")
        device_bytes = max(device_bytes, run.stats["peak_device_bytes"])
    bar(name, "  device memory", device_bytes / GIB, DEVICE_BUDGET / GIB, "GiB")


def time_peer(
    workload: str, name: str, data: Path, parameter: float, options: argparse.Namespace
) -> tuple[int, float] | None:
    """A peer's number of results and its seconds; or None, after saying why."""
    peer, limit = peers.PEERS[name], options.peer_seconds
    if not peer.is_installed() or (peer.on_gpu and "gpu" not in options.devices):
        show(workload, name, "not run")
        return None
    command = [sys.executable, peers.__file__, name, str(data), str(parameter)]
    try:
        results, seconds = subprocess.check_output(command, timeout=limit).split()
        return int(results), float(seconds)
    except subprocess.TimeoutExpired:
        show(workload, name, f"> {limit:g} s", "stopped, start-up included")
    except subprocess.CalledProcessError:
        show(workload, name, "failed")
    return None
