"""Times inputs that exceed the device budget, and measures the load balance of several devices."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import words
from jobs import R1_RADIUS, Jobs
from ours import Programs


class Scaling(Jobs):
    def budgets(self) -> None:
        points = self.uniform()
        for name, command in [
            ("R1", f"radius {points} --radius {R1_RADIUS} --unordered"),
            ("K1", f"knn {points} -k 16 --distances"),
        ]:
            for budget in ["8GiB", "256MiB", "64MiB"]:
                self.time(f"{name} in {budget}", f"{command} --memory {budget} --out {os.devnull}")

    def large(self) -> None:
        random = np.random.default_rng(1)
        points = self.saved("large", lambda: random.random((100_000_000, 3), dtype=np.float32))
        for budget in ["8GiB", "1GiB"]:
            command = f"radius {points} --radius 0.0042 --count --memory {budget}"
            self.time(f"100M points in {budget}", command)

    def devices(self) -> None:
        """Opens one GPU several times. Its batches then take turns, so only the balance is real."""
        english = self.work / "english"
        words.write("english", self.data, english)
        clusters = f"strings {english} --max-distance 1 --algorithm lc --tuning lc-route-queries"
        skewed = self.data_set("exponential-1000000-16")
        for name, command in [
            ("exponential, 1M x 16", f"radius {skewed} --radius 0.04"),
            ("the same in 64MiB", f"radius {skewed} --radius 0.04 --memory 64MiB"),
            ("LC, one stage", f"{clusters}=no"),
            ("LC, two stages", f"{clusters}=yes"),
        ]:
            for count in [1, 2, 4]:
                flags = f"--count --stats --repeat 1 --device {'+'.join([self.device] * count)}"
                stats = self.programs.run(f"{command} {flags}".split()).stats
                balance, batches = (
                    stats["load_balance"],
                    [it["batches"] for it in stats["device_loads"]],
                )
                print(
                    f"{name:22} {count} devices {stats['seconds']:6.3f} s",
                    f"{stats['results']:9} pairs,",
                    f"{stats['distance_evaluations']} distances, batches {batches},",
                    f"balance {balance:.2f}, projected speed-up {count * balance:.1f}",
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=["budgets", "large", "devices"])
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of real data sets")
    parser.add_argument("--programs", type=Path, help="a folder of built programs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        scaling = Scaling(Programs.find(arguments.programs), arguments.data, Path(work), "gpu")
        for name in arguments.jobs:
            getattr(scaling, name)()


if __name__ == "__main__":
    main()
