"""An exact CUDA baseline for many dimensions: a screen in f16, and then the survivors in f64.

A pair's score is x·y − |y|² ÷ 2 on centred f16 copies, which rises as the distance falls. Each
query's least score leaves room for the rounding of both copies and of the sums. Nothing is tuned.
"""

from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from numpy.typing import NDArray
from workloads import Points

DEVICE = "cuda"
# The queries of one program, and the candidates that it takes at a time.
TILE = 128
MOST_WORDS = 1 << 28
# The k-th distance is bounded from every so-many-th point.
SAMPLE_STEP = 16
OPTIONS = {"num_warps": 8, "num_stages": 3}


@triton.jit
def screen(
    copies: tl.tensor,
    halves: tl.tensor,
    least: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    first: tl.tensor,
    columns: tl.tensor,
    step: tl.tensor,
    capacity: tl.tensor,
    AXES: tl.constexpr,
    CHUNK: tl.constexpr,
    SAMPLES: tl.constexpr,
    UPPER: tl.constexpr,
) -> None:
    """Lists a query, a first candidate and 32 bits wherever some of those pass.

    Under SAMPLES, it gives the best score in each of 128 lanes instead.
    """
    start = first + tl.program_id(0) * 128
    lane, axes = tl.arange(0, 128), tl.arange(0, CHUNK)
    i = start + lane
    queries = copies + i[:, None].to(tl.int64) * AXES + axes[None, :]
    if AXES == CHUNK:
        held = tl.load(queries)
    if SAMPLES:
        best = tl.full([128, 128], float("-inf"), tl.float32)
    else:
        needed = tl.load(least + i)
    lowest = 0
    if UPPER:
        lowest = start
    for column in range(lowest, columns, 128):
        j = column + lane
        if SAMPLES:
            j = j * step
        others = copies + j[None, :].to(tl.int64) * AXES + axes[:, None]
        half = tl.load(halves + j)
        if AXES == CHUNK:
            products = tl.dot(held, tl.load(others))
        else:
            products = tl.zeros([128, 128], tl.float32)
            for axis in range(0, AXES, CHUNK):
                products = tl.dot(tl.load(queries + axis), tl.load(others + axis), products)
        scores = products - half[None, :]
        if SAMPLES:
            best = tl.maximum(best, scores)
        else:
            bits = tl.where(scores >= needed[:, None], (1 << (lane % 32))[None, :], 0)
            words = tl.sum(tl.reshape(bits, [128, 4, 32]), 2)
            hit = words != 0
            at = tl.atomic_add(count + tl.zeros([128, 4], tl.int32), 1, mask=hit, sem="relaxed")
            hit = hit & (at < capacity)
            tl.store(out + at * 3, i[:, None], mask=hit)
            tl.store(out + at * 3 + 1, column + 32 * tl.arange(0, 4)[None, :], mask=hit)
            tl.store(out + at * 3 + 2, words, mask=hit)
    if SAMPLES:
        tl.store(out + (i - first)[:, None] * 128 + lane[None, :], best)


@triton.jit
def measure(
    points: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    squares: tl.tensor,
    pairs: tl.tensor,
    AXES: tl.constexpr,
) -> None:
    at = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
    i = tl.load(left + at, mask=at < pairs, other=0).to(tl.int64)
    j = tl.load(right + at, mask=at < pairs, other=0).to(tl.int64)
    sums = tl.zeros([64, 32], tl.float64)
    for first in range(0, AXES, 32):
        axes = first + tl.arange(0, 32)[None, :]
        a = tl.load(points + i[:, None] * AXES + axes, mask=axes < AXES, other=0.0).to(tl.float64)
        b = tl.load(points + j[:, None] * AXES + axes, mask=axes < AXES, other=0.0).to(tl.float64)
        sums += (a - b) * (a - b)
    tl.store(squares + at, tl.sum(sums, 1), mask=at < pairs)


class Survivors(NamedTuple):
    left: torch.Tensor
    right: torch.Tensor
    squares: torch.Tensor


class Screen:
    def __init__(self, points: torch.Tensor, most_axes: int) -> None:
        self.points, count, axes = points, len(points), min(most_axes, points.shape[1])
        centred = points[:, :axes] - points[:, :axes].mean(0)
        width = max(16, triton.next_power_of_2(axes)) if axes <= 128 else triton.cdiv(axes, 64) * 64
        padded = triton.cdiv(count, TILE) * TILE
        self.copies = points.new_zeros((padded, width), dtype=torch.float16)
        self.copies[:count, :axes] = centred
        rounded = self.copies[:count, :axes].float()
        self.norms = (rounded * rounded).sum(1)
        # How far rounding can move a row's distances, and how far summing can move their squares.
        errors = (rounded - centred).norm(dim=1) * 1.01 + 1e-6 * self.norms.sqrt()
        self.errors = errors + errors.max()
        self.slack = (width + 16) * 2.0**-21 * (self.norms + self.norms.max())
        self.halves, self.least = (points.new_full((padded,), torch.inf) for _ in range(2))
        self.halves[:count] = self.norms / 2
        self.words = points.new_empty((MOST_WORDS, 3), dtype=torch.int32)
        self.options = {"AXES": width, "CHUNK": width if width <= 128 else 64, **OPTIONS}

    def batches(self, rows: int) -> list[slice]:
        count = len(self.points)
        return [slice(first, min(first + rows, count)) for first in range(0, count, rows)]

    def run(self, rows: slice, out: torch.Tensor, columns: int, **mode: bool) -> int:
        count = self.words.new_zeros(1)
        tables = (self.copies, self.halves, self.least, out, count)
        screen[(triton.cdiv(rows.stop - rows.start, TILE),)](
            *tables, rows.start, columns, SAMPLE_STEP, MOST_WORDS, **mode, **self.options
        )
        return int(count)

    def bounds(self, rows: slice, k: int) -> torch.Tensor:
        """A radius for each query, within which it has `k` other points."""
        best = self.points.new_empty((rows.stop - rows.start + TILE, TILE))
        columns = len(self.points) // SAMPLE_STEP // TILE * TILE
        self.run(rows, best, columns, SAMPLES=True, UPPER=False)
        kth = best[:-TILE].topk(k + 1).values[:, -1]
        squares = self.norms[rows] - 2 * kth + self.slack[rows]
        return squares.clamp_min(0).sqrt() + self.errors[rows]

    def survivors(self, rows: slice, radius: float | torch.Tensor, *, upper: bool) -> Survivors:
        widened = (radius + self.errors[rows]) ** 2 + self.slack[rows]
        self.least[rows] = (self.norms[rows] - widened) / 2
        count = self.run(rows, self.words, len(self.copies), SAMPLES=False, UPPER=upper)
        if not 0 <= count <= MOST_WORDS:
            raise SystemExit("the screen leaves too many survivors")
        queries, firsts, words = self.words[:count].unbind(1)
        words, lefts, rights = words.long() & 0xFFFFFFFF, [queries[:0]], [queries[:0]]
        while len(queries):
            lowest = words & -words
            lefts.append(queries)
            rights.append(firsts + (lowest.float().view(torch.int32) >> 23) - 127)
            words = words ^ lowest
            more = words.nonzero()[:, 0]
            queries, firsts, words = queries[more], firsts[more], words[more]
        left, right = torch.cat(lefts), torch.cat(rights)
        squares = self.points.new_empty(len(left), dtype=torch.float64)
        if len(left):
            measure[(triton.cdiv(len(left), 64),)](
                self.points, left, right, squares, len(left), AXES=self.points.shape[1]
            )
        return Survivors(left, right, squares)


def pairs(points: Points, radius: float) -> NDArray[np.int32]:
    """Screens the first 128 axes, which suits a small radius."""
    index, found = Screen(torch.from_numpy(points).to(DEVICE), 128), []
    for rows in index.batches(132 * 2048):
        left, right, squares = index.survivors(rows, radius, upper=True)
        is_match = (squares <= radius**2) & (left < right)
        found.append(torch.stack([left[is_match], right[is_match]], 1))
    return np.asarray(torch.cat(found).cpu())


def nearest(points: torch.Tensor, k: int) -> tuple[NDArray[np.int32], Points]:
    """Ids and squared distances, ordered in f32. It needs a k below 64, and 2,048 points."""
    index, ids, values = Screen(points, points.shape[1]), [], []
    for rows in index.batches(132 * 1024):
        left, right, squares = index.survivors(rows, index.bounds(rows, k), upper=False)
        squares = squares.float().masked_fill(left == right, torch.inf)
        keys, order = (left.long() << 32 | squares.view(torch.int32).long()).sort()
        starts = torch.searchsorted(keys, torch.arange(rows.start, rows.stop, device=DEVICE) << 32)
        kept = order[starts[:, None] + torch.arange(k, device=DEVICE)]
        ids.append(right[kept])
        values.append(squares[kept])
    return np.asarray(torch.cat(ids).cpu()), np.asarray(torch.cat(values).cpu())
