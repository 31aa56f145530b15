"""The benchmark's inputs, their exact answers and the times to beat."""

import io
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]


@dataclass(frozen=True)
class Workload:
    name: str
    data_set: str
    radius: float
    pairs: int
    gpu_bar_seconds: float | None = None
    # How many times faster than the fastest CPU peer the CPU engine has to be.
    cpu_bar_ratio: float | None = None

    def peers(self) -> list[str]:
        """Those that finish within a minute."""
        on_cpu = ["SciPy query_pairs", "scikit-learn radius_neighbors"]
        few_axes = {"R1": [on_cpu[0], "vesin"], "R2": [*on_cpu, "vesin"], "R3": [], "R4": on_cpu}
        return few_axes.get(self.name, ["PyTorch f32 tiles", "Triton screen"])

    def suits_a_cpu(self) -> bool:
        return self.data_set.endswith("-3") or self.cpu_bar_ratio is not None


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("R1", "uniform-10000000-3", 0.009, 151_132_285, gpu_bar_seconds=0.30),
        Workload("R2", "lidar", 700, 39_460_098, gpu_bar_seconds=0.08, cpu_bar_ratio=2),
        Workload("R3", "uniform-10000000-8", 0.12, 6_769_679, gpu_bar_seconds=0.30),
        Workload("R4", "covertype", 163, 14_412_199, gpu_bar_seconds=0.04, cpu_bar_ratio=2),
        Workload("R5", "exponential-2000000-16", 0.04, 110_260_540, gpu_bar_seconds=1.2),
        Workload("R6", "exponential-2000000-32", 0.08, 30_382_082, gpu_bar_seconds=1.05),
        Workload("R7", "exponential-2000000-64", 0.16, 132_772_785, gpu_bar_seconds=1.65),
        Workload("R8", "embeddings-1000000-384", 0.62, 7_224_261, gpu_bar_seconds=0.70),
        # R1 at a tenth of the size, with as many neighbours a point.
        Workload("R1/10", "uniform-1000000-3", 0.0194, 14_958_328),
        Workload("small", "uniform-1000-3", 0.1, 1_872),
    ]
}


@dataclass(frozen=True)
class NearestWorkload:
    name: str
    data_set: str
    k: int
    gpu_bar_seconds: float | None = None
    # The most that the CPU engine may take, as a multiple of the fastest CPU peer's time.
    cpu_bar_ratio: float | None = None
    suits_trees: bool = True


NEAREST_WORKLOADS = {
    workload.name: workload
    for workload in [
        NearestWorkload("K1", "uniform-10000000-3", 16, 0.50),
        NearestWorkload("K2", "lidar", 16, 0.05, cpu_bar_ratio=1.2),
        NearestWorkload("K3", "covertype", 10, 0.055, cpu_bar_ratio=1.2),
        NearestWorkload("K4", "exponential-2000000-32", 10, 1.6, suits_trees=False),
        NearestWorkload("K5", "embeddings-1000000-384", 10, 2.4, suits_trees=False),
        NearestWorkload("cities", "cities_latlon", 16),
    ]
}


def embeddings(random: np.random.Generator, rows: int, dimensions: int) -> Points:
    """Unit vectors around 20,000 topics, some tight and some loose."""
    centres = random.standard_normal((20_000, dimensions), dtype=np.float32)
    widths = random.uniform(0.2, 1.2, len(centres)).astype(np.float32)
    owners = random.integers(0, len(centres), rows)
    points = random.standard_normal((rows, dimensions), dtype=np.float32)
    points = points * widths[owners, None] + centres[owners]
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True), dtype=np.float32)


def load(data_set: str, folder: Path | None) -> Points | None:
    """Reads a set from `folder`, or else generates it; None for a real one that is not there."""
    for path in folder.glob(f"{data_set}.npy*") if folder else []:
        packed = path.suffix == ".xz"
        array = np.load(io.BytesIO(lzma.decompress(path.read_bytes())) if packed else path)
        return np.ascontiguousarray(array, dtype=np.float32)
    kind, *sizes = data_set.split("-")
    shape = tuple(map(int, sizes))
    random = np.random.default_rng(1)
    if kind == "uniform":
        return random.random(shape, dtype=np.float32)
    if kind == "exponential":
        return random.standard_exponential(shape, dtype=np.float32) / np.float32(40)
    if kind == "embeddings":
        return embeddings(random, *shape)
    if kind == "clusters":
        # Eight cubes so far apart that no f16 copy tells the points of one apart.
        corners = 3000 * random.random((8, shape[1]), dtype=np.float32)
        return corners[random.integers(0, 8, shape[0])] + random.random(shape, dtype=np.float32)
    if kind == "correlated":
        # Twelve hidden factors of falling strength, mixed into every axis, and a little noise.
        factors = random.standard_normal((shape[0], 12)) / np.arange(1, 13)
        mixed = factors @ random.standard_normal((12, shape[1])) / np.sqrt(shape[1])
        return np.asarray(mixed + random.normal(0, 0.002, shape), dtype=np.float32)
    return None
