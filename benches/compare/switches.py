"""Shows what each optimisation buys: times a join with it off and on, and checks the counts agree.

docs/benchmarks.md gives the method.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from ours import Programs
from workloads import load

WALK = "--algorithm grid --tuning filter=per-query"
LOOP = "--algorithm nested-loop --tuning"

# For each data set and radius, the flags of each way to join it.
WAYS = {
    ("covertype", 163): [
        f"{WALK},grid-axes=3,reorder-axes=no,sort-cells=no",
        f"{WALK},grid-axes=3,sort-cells=no",
        f"{WALK},grid-axes=3,sort-cells=yes",
    ],
    ("uniform-10000000-8", 0.12): [
        f"{WALK},grid-axes=4,sort-cells=no",
        f"{WALK},grid-axes=6,sort-cells=no",
        "",
    ],
    ("exponential-200000-64", 0.12): [f"{WALK},short-circuit=no", f"{WALK},short-circuit=yes"],
    ("exponential-1000000-16", 0.04): [
        f"{LOOP} filter=differences",
        f"{LOOP} filter=products",
        f"{LOOP} filter=bytes",
        f"{LOOP} filter=matrices",
        "--algorithm directory",
    ],
    ("embeddings-300000-384", 0.62): ["--tuning short-circuit=no", ""],
    ("correlated-1000000-128", 0.2): ["--tuning rotate-axes=no", ""],
    ("clusters-500000-32", 1.3): ["--no-optional-features --tuning filter=differences", ""],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of the real data sets")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--programs", type=Path, help="a folder with the programs already built")
    options = parser.parse_args()
    programs = Programs.find(options.programs)

    agree = True
    with tempfile.TemporaryDirectory() as folder:
        for (data_set, radius), ways in WAYS.items():
            points, data = load(data_set, options.data), Path(folder) / "points.npy"
            if points is None:
                print(f"{data_set}: not run, since it is not under --data")
                continue
            np.save(data, points)
            print(f"{data_set}, r = {radius}")
            counts = set()
            for way in ways:
                flags = f"--device {options.device} --unordered --repeat 1 {way}"
                stats = programs.radius(data, radius, flags).stats
                counts.add(stats["results"])
                method = stats["plan"].split("; ")[1].split(", the cheapest")[0].split(", as")[0]
                figures = f"{stats['seconds']:7.3f} s {stats['candidates']:8.1e} candidates"
                print(f"  {figures}  {way or 'defaults'}: {method}", flush=True)
            print(f"  {' or '.join(map(str, counts))} pairs")
            agree &= len(counts) == 1
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
