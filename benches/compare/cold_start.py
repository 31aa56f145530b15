"""Times whole processes on small inputs, so that opening the GPU and compiling are all there is."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import words
from ours import Programs
from report import show

# NVIDIA's and Mesa's own caches of compiled kernels.
WITHOUT_DRIVER_CACHE = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


def first_result(command: list[str], environment: dict[str, str]) -> float:
    start = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        assert process.stdout
        if not process.stdout.readline():
            raise SystemExit(f"{command} printed nothing")
        return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, help="a folder of built programs")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    program = str(Programs.find(options.programs).simjoin)
    with tempfile.TemporaryDirectory() as work:
        np.save(f"{work}/points.npy", np.random.default_rng(1).random((100_000, 3), np.float32))
        words.write("words-100000", None, Path(f"{work}/words.txt"))
        show("cold", "listing the adapters", f"{first_result([program, 'devices'], {}):.2f} s")
        for job in [
            "radius {}/points.npy --radius 0.02",
            "knn {}/points.npy -k 8",
            "strings {}/words.txt --max-distance 1",
        ]:
            command = [program, *job.format(work).split(), "--count", "--device", "gpu"]
            for way, flags, environment in [
                ("no cache", [], WITHOUT_DRIVER_CACHE),
                ("--kernel-cache", ["--kernel-cache", work], WITHOUT_DRIVER_CACHE),
                ("the driver's cache", [], {}),
            ]:
                runs = [first_result(command + flags, environment) for _ in range(options.runs + 1)]
                show("cold", f"{command[1]}, {way}", f"{statistics.median(runs[1:]):.2f} s")


if __name__ == "__main__":
    main()
