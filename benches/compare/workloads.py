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


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("R1", "uniform-10000000-3", 0.009, 151_132_285, gpu_bar_seconds=0.30),
        Workload("R2", "lidar", 700, 39_460_098, gpu_bar_seconds=0.08, cpu_bar_ratio=2),
        Workload("R3", "uniform-10000000-8", 0.12, 6_769_679, gpu_bar_seconds=0.70),
        Workload("R4", "covertype", 163, 14_412_199, gpu_bar_seconds=0.04, cpu_bar_ratio=2),
        Workload("R5", "exponential-2000000-16", 0.04, 110_260_540, gpu_bar_seconds=1.6),
        Workload("R6", "exponential-2000000-32", 0.08, 30_382_082, gpu_bar_seconds=1.7),
        Workload("R7", "exponential-2000000-64", 0.16, 132_772_785, gpu_bar_seconds=2.5),
        # R1 at a tenth of the size, with as many neighbours a point.
        Workload("R1/10", "uniform-1000000-3", 0.0194, 14_958_328),
        Workload("small", "uniform-1000-3", 0.1, 1_872),
    ]
}


def load(data_set: str, folder: Path | None) -> Points | None:
    """Generates a synthetic set, or reads a real one from `folder`; None if it is not there."""
    kind, *sizes = data_set.split("-")
    shape = tuple(map(int, sizes))
    random = np.random.default_rng(1)
    if kind == "uniform":
        return random.random(shape, dtype=np.float32)
    if kind == "exponential":
        return random.standard_exponential(shape, dtype=np.float32) / np.float32(40)
    for path in folder.glob(f"{data_set}.npy*") if folder else []:
        stored = path.read_bytes()
        array = np.load(io.BytesIO(lzma.decompress(stored) if path.suffix == ".xz" else stored))
        return np.ascontiguousarray(array, dtype=np.float32)
    return None
