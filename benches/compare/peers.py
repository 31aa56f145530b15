"""Other libraries' self-joins, each timed from points in host memory to every pair in host memory.

Run as a script, `peers.py NAME FILE PARAMETER` times one peer and prints its pairs and seconds,
so that the caller can stop a slow one.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from workloads import Points


def scipy_pairs(points: Points, radius: float) -> int:
    from scipy.spatial import KDTree

    return len(KDTree(points).query_pairs(radius, output_type="ndarray"))


def sklearn_rows(points: Points, radius: float) -> int:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(radius=radius, n_jobs=-1).fit(points)
    rows = index.radius_neighbors(points, return_distance=False)
    return (sum(map(len, rows)) - len(points)) // 2


def torch_tiles(points: Points, radius: float) -> int:
    """A tiled f32 matrix product over the upper triangle."""
    import torch

    tile = 32_768
    on_gpu = torch.from_numpy(points).cuda()
    on_gpu -= on_gpu.mean(dim=0)
    norms = (on_gpu * on_gpu).sum(dim=1)
    found = []
    for row in range(0, len(points), tile):
        queries, limits = on_gpu[row : row + tile], radius**2 - norms[row : row + tile, None]
        for column in range(row, len(points), tile):
            others = slice(column, column + tile)
            near = torch.addmm(norms[others], queries, on_gpu[others].T, alpha=-2) <= limits
            pairs = (near.triu_(1) if row == column else near).nonzero()
            found.append((pairs + pairs.new_tensor([row, column])).int().cpu())
    return len(torch.cat(found))


def triton_pairs(points: Points, radius: float) -> int:
    import triton_screen

    return len(triton_screen.pairs(points, radius))


def vesin_pairs(points: Points, radius: float) -> int:
    import torch
    from vesin import NeighborList

    on_gpu = torch.from_numpy(points).cuda().double()
    on_gpu -= on_gpu.amin(dim=0)
    search = NeighborList(cutoff=radius, full_list=False, algorithm="cell_list")
    (pairs,) = search.compute(on_gpu, on_gpu.amax(dim=0).diag(), False, "P", copy=False)
    return len(pairs.int().cpu())


def scipy_nearest(points: Points, k: float) -> int:
    from scipy.spatial import KDTree

    return int(KDTree(points).query(points, int(k) + 1, workers=-1)[1][:, 1:].size)


def pykdtree_nearest(points: Points, k: float) -> int:
    from pykdtree.kdtree import KDTree

    return int(KDTree(points).query(points, int(k) + 1)[1][:, 1:].size)


def cupy_nearest(points: Points, k: float) -> int:
    import cupy
    from cupyx.scipy.spatial import KDTree

    on_gpu = cupy.asarray(points)
    _, ids = (column.get() for column in KDTree(on_gpu).query(on_gpu, int(k) + 1))
    return int(ids[:, 1:].size)


def torch_nearest(points: Points, k: float) -> int:
    """An f32 matrix product and `topk`, for a fortieth of the queries."""
    import torch

    on_gpu = torch.from_numpy(points).cuda()
    norms = (on_gpu * on_gpu).sum(dim=1)
    found = 0
    for queries in on_gpu[: len(points) // 40].split(max(1, 2**32 // len(points))):
        nearest = torch.addmm(norms, queries, on_gpu.T, alpha=-2).topk(int(k) + 1, largest=False)
        _, ids = (column.cpu() for column in nearest)
        found += ids[:, 1:].numel()
    return found


def triton_nearest(points: Points, k: float) -> int:
    import torch
    import triton_screen

    return triton_screen.nearest(torch.from_numpy(points).cuda(), int(k))[0].size


def triton_nearest_bits(codes: NDArray[np.uint8], k: float) -> int:
    """With an axis for each bit, a squared distance is the Hamming distance."""
    import torch
    import triton_screen

    shifts = torch.arange(8, dtype=torch.uint8).cuda()
    bits = torch.from_numpy(codes).cuda()[:, :, None] >> shifts & 1
    return triton_screen.nearest(bits.flatten(1).float(), int(k))[0].size


def flashlib_nearest(points: Points, k: float) -> int:
    """It rounds the points to f16, so it is not exact."""
    import torch
    from flashlib import flash_knn

    on_gpu = torch.from_numpy(points).cuda().half()
    _, ids = (column.cpu() for column in flash_knn(on_gpu, on_gpu, int(k) + 1))
    return int(ids[:, 1:].numel())


def symscan_pairs(strings: list[str], edits: float) -> int:
    import symscan

    return len(symscan.get_neighbors_within(strings, int(edits))[0])


def rapidfuzz_pairs(strings: list[str], edits: float) -> int:
    """Stripes of the upper triangle, on all cores."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    pairs, stripe = 0, 4096
    for first in range(0, len(strings), stripe):
        queries, others = strings[first : first + stripe], strings[first:]
        distances = cdist(
            queries,
            others,
            scorer=Levenshtein.distance,
            score_cutoff=int(edits),
            dtype=np.uint8,
            workers=-1,
        )
        rows, columns = np.divmod(np.flatnonzero(distances <= edits), len(others))
        pairs += int((rows < columns).sum())
    return pairs


def read_strings(path: str) -> list[str]:
    """symscan reads only ASCII, so unused ASCII stands in for the rest, if there is enough."""
    text = Path(path).read_text(encoding="utf-8")
    others = sorted(ord(it) for it in set(text) if not it.isascii())
    unused = [code for code in range(1, 128) if chr(code) not in text]
    if len(others) <= len(unused):
        text = text.translate(dict(zip(others, unused, strict=False)))
    return text.split("\n")[:-1]


@dataclass(frozen=True)
class Peer:
    join: Callable[[Any, float], int]
    package: str
    on_gpu: bool = False
    # Whether it compiles kernels for the input's size, so that only the whole input warms it up.
    compiles: bool = False

    def is_installed(self) -> bool:
        return find_spec(self.package) is not None


RADIUS_PEERS = {
    "SciPy query_pairs": Peer(scipy_pairs, "scipy"),
    "scikit-learn radius_neighbors": Peer(sklearn_rows, "sklearn"),
    "PyTorch f32 tiles": Peer(torch_tiles, "torch", on_gpu=True),
    "Triton screen": Peer(triton_pairs, "triton", on_gpu=True, compiles=True),
    "vesin": Peer(vesin_pairs, "vesin", on_gpu=True, compiles=True),
}
TREE_PEERS = {
    "pykdtree": Peer(pykdtree_nearest, "pykdtree"),
    "SciPy query": Peer(scipy_nearest, "scipy"),
    "CuPy KDTree": Peer(cupy_nearest, "cupy", on_gpu=True),
}
SCAN_PEERS = {
    "PyTorch f32 topk": Peer(torch_nearest, "torch", on_gpu=True),
    "Triton nearest": Peer(triton_nearest, "triton", on_gpu=True, compiles=True),
    "FlashLib f16": Peer(flashlib_nearest, "flashlib", on_gpu=True, compiles=True),
}
BIT_PEERS = {"Triton on bits": Peer(triton_nearest_bits, "triton", on_gpu=True, compiles=True)}
STRING_PEERS = {
    "symscan": Peer(symscan_pairs, "symscan"),
    "RapidFuzz cdist": Peer(rapidfuzz_pairs, "rapidfuzz"),
}
PEERS = RADIUS_PEERS | TREE_PEERS | SCAN_PEERS | BIT_PEERS | STRING_PEERS


def main(name: str, path: str, parameter: str) -> None:
    points = read_strings(path) if name in STRING_PEERS else np.load(path)
    if name == "symscan" and not all(map(str.isascii, points)):
        raise SystemExit(
            "symscan reads only ASCII, and these strings have too many other characters"
        )
    join = PEERS[name].join
    # Imports, device start-up and compiling are not timed.
    join(points if PEERS[name].compiles else points[:1000], float(parameter))
    start = time.perf_counter()
    pairs = join(points, float(parameter))
    print(pairs, time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
