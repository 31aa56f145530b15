"""Times clustering, periodic boxes, counts at many radii and the reading of a table.

`peers` compares labels with scikit-learn's and periodic results with SciPy's, on real data.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ours import ROOT, Programs
from workloads import WORKLOADS, load

R1_RADIUS = WORKLOADS["R1"].radius


class Jobs:
    def __init__(self, programs: Programs, data: Path, work: Path, device: str) -> None:
        self.programs, self.data, self.work, self.device = programs, data, work, device

    def saved(self, name: str, make: Callable[[], NDArray[Any]]) -> Path:
        path = self.work / f"{name}.npy"
        if not path.exists():
            np.save(path, make())
        return path

    def data_set(self, name: str) -> Path:
        def read() -> NDArray[Any]:
            points = load(name, self.data)
            if points is None:
                raise SystemExit(f"{self.data} has no {name}")
            return points

        return self.saved(name, read)

    def uniform(self) -> Path:
        return self.data_set(WORKLOADS["R1"].data_set)

    def time(self, name: str, command: str) -> None:
        run = self.programs.run(f"{command} --device {self.device} --repeat 3 --stats".split())
        stats, memory = run.stats, run.peak_host_bytes / 2**30
        print(f"{name:32} {stats['seconds']:7.3f} s {stats['results']:12} {memory:5.2f} GiB")

    def result(self, command: str) -> NDArray[Any]:
        out = self.work / "result.npy"
        self.programs.run(f"{command} --device {self.device} --stats --out {out}".split())
        result: NDArray[Any] = np.load(out)
        return result

    def clusters(self) -> None:
        r1 = f"{self.uniform()} --radius {R1_RADIUS}"
        self.time("R1, groups", f"radius {r1} --groups")
        self.time("R1, DBSCAN of 10", f"dbscan {r1} --min-points 10")
        self.time("R1, DBSCAN of 35", f"dbscan {r1} --min-points 35")
        equal = self.saved("equal", lambda: np.ones((1_000_000, 3), np.float32))
        self.time("1M equal points, DBSCAN", f"dbscan {equal} --radius 1 --min-points 10")

    def spaces(self) -> None:
        points, box = self.uniform(), "--period 1,1,1"
        for name, command in [
            ("R1", f"radius {points} --radius {R1_RADIUS} --unordered"),
            ("K1", f"knn {points} -k 16 --distances"),
        ]:
            self.time(f"{name}, open", f"{command} --out {os.devnull}")
            self.time(f"{name}, periodic", f"{command} --out {os.devnull} {box}")
        edges = ",".join(map(str, np.geomspace(0.001, 0.03, 20)))
        self.time("R1's points, count at 0.03", f"radius {points} --radius 0.03 --count {box}")
        self.time("the same at 20 radii", f"radius {points} --count-at {edges} {box}")
        radii = np.random.default_rng(1).uniform(0.5, 1.0, 10_000_000) * R1_RADIUS
        own = self.saved("radii", lambda: radii)
        self.time("R1's points, own radii", f"radius {points} --radii {own} --count")

    def table(self) -> None:
        path, points = self.work / "table.csv", np.load(self.uniform()).astype(np.float64)
        with path.open("w") as file:
            file.write("x,y,z\n")
            for part in np.array_split(points, 100):
                file.write("%.7f,%.7f,%.7f\n" * len(part) % tuple(part.ravel()))
        (self.work / "none.csv").write_text("")
        command = f"radius {self.work / 'none.csv'} {path} --radius 0 --count --stats"
        seconds = sorted(self.programs.run(command.split()).process_seconds for _ in range(3))[1]
        megabytes = path.stat().st_size / 1e6
        print(f"a table of {megabytes:.0f} MB: {seconds:.2f} s, {megabytes / seconds:.0f} MB/s")

    def peers(self) -> None:
        from scipy.spatial import KDTree
        from sklearn.cluster import DBSCAN

        def report(name: str, is_same: bool, start: float) -> None:
            print(f"{name:32} {'same' if is_same else 'DIFFERENT'} {perf_counter() - start:6.2f} s")
            if not is_same:
                raise SystemExit(1)

        lidar, towns = self.data_set("lidar"), ROOT / "data/towns.csv"
        points = np.load(lidar).astype(np.float64)
        places = np.loadtxt(towns, delimiter=",", quotechar='"', skiprows=1, usecols=(2, 3))
        on_earth = f"{towns} --columns latitude,longitude --metric haversine --radius 40"
        for name, flags, model, values in [
            ("DBSCAN, lidar", f"{lidar} --radius 400", DBSCAN(400, n_jobs=-1), points),
            (
                "DBSCAN, towns",
                on_earth,
                DBSCAN(40 / 6371.0088, metric="haversine"),
                np.radians(places),
            ),
        ]:
            labels, start = self.result(f"dbscan {flags} --min-points 10")[:, 1], perf_counter()
            report(
                name,
                np.array_equal(labels, model.set_params(min_samples=10).fit_predict(values)),
                start,
            )

        # The box is smaller than the survey, so most points are wrapped.
        period = [60_000.0, 50_000.0, 0.0]
        box = f"{lidar} --period {','.join(map(str, period))}"
        points[:, :2] %= period[:2]
        tree = KDTree(points, boxsize=period)
        pairs, start = self.result(f"radius {box} --radius 150"), perf_counter()
        theirs = tree.query_pairs(150, output_type="ndarray")
        report(
            "periodic pairs, lidar",
            np.array_equal(pairs, theirs[np.lexsort(theirs.T[::-1])]),
            start,
        )
        nearest, start = self.result(f"knn {box} -k 8 --distances")["distance"], perf_counter()
        distances = tree.query(points, 9, workers=-1)[0][:, 1:]
        report("periodic nearest, lidar", np.array_equal(nearest, distances.ravel()), start)
        totals, start = (
            self.result(f"radius {box} --count-at 50,100,200,400")["pairs"],
            perf_counter(),
        )
        counts = (tree.count_neighbors(tree, [50, 100, 200, 400]) - len(points)) // 2
        report("periodic counts, lidar", np.array_equal(totals, counts), start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=["clusters", "spaces", "table", "peers"])
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of real data sets")
    parser.add_argument("--programs", type=Path, help="a folder of built programs")
    parser.add_argument("--device", default="gpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        jobs = Jobs(Programs.find(arguments.programs), arguments.data, Path(work), arguments.device)
        for name in arguments.jobs:
            getattr(jobs, name)()


if __name__ == "__main__":
    main()
