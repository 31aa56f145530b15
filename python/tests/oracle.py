"""Seeded inputs, and the measures as naive NumPy over all pairs."""

from fractions import Fraction
from operator import and_, or_
from os.path import commonprefix
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def points(rows, dimensions=3, seed=0):
    return np.random.default_rng(seed).random((rows, dimensions))


def lattice(rows, dimensions=2, seed=0):
    """Full of ties and copies."""
    return np.random.default_rng(seed).integers(0, 12, (rows, dimensions))


def towns(rows):
    table = ROOT / "data/towns.csv"
    options = {"delimiter": ",", "quotechar": '"', "encoding": "utf-8"}
    return np.loadtxt(table, skiprows=1, usecols=(2, 3), max_rows=rows, **options)


def words(rows, seed=0, longest=7):
    random = np.random.default_rng(seed)
    lengths = random.integers(0, longest, rows)
    return ["".join(random.choice(list("abé😀"), length)) for length in lengths]


def baskets(rows, seed=0):
    random = np.random.default_rng(seed)
    return [random.integers(0, 25, size).tolist() for size in random.integers(0, 20, rows)]


def weights(rows, seed=0):
    """Mostly zeros, with ties, negative weights and empty rows."""
    random = np.random.default_rng(seed)
    return random.integers(-2, 6, (rows, 12)) / 10 * (random.random((rows, 12)) < 0.25)


def hashes(rows, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (rows, 2), dtype=np.uint8)


def norm(left, right, p=2, period=None):
    left, right = np.asarray(left, float), np.asarray(right, float)
    total = np.zeros((len(left), len(right)))
    for axis in range(left.shape[1]):
        a, b, length = left[:, axis, None], right[:, axis], period[axis] if period else 0
        delta = abs(a % length - b % length) if length else abs(a - b)
        delta = np.minimum(delta, length - delta) if length else delta
        total = np.maximum(total, delta) if p == np.inf else total + delta**p
    return np.sqrt(total) if p == 2 else total


def dot(a, b):
    return sum(a[..., axis] * b[..., axis] for axis in range(a.shape[-1]))


def product(left, right):
    return dot(np.asarray(left, float)[:, None], right)


def sparse_cosine(left, right):
    """NaN, which matches nothing, where the cosine is not above 0."""
    with np.errstate(invalid="ignore"):
        values = cosine(left, right)
    return np.where(values > 0, values, np.nan)


def cosine(left, right):
    lengths = np.sqrt(dot(left, left)[:, None] * dot(right, right))
    return np.clip(dot(left[:, None], right) / lengths, -1, 1)


def arcs(left, right):
    """In radians. NumPy's trigonometry may differ from libm's in the last bits."""
    a, b = np.radians(left)[:, None], np.radians(right)
    halves = np.sin((a - b) / 2) ** 2
    share = halves[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * halves[..., 1]
    return 2 * np.arcsin(np.sqrt(np.minimum(share, 1)))


def edits(left, right):
    def distance(a, b):
        row = list(range(len(b) + 1))
        for i, x in enumerate(a):
            above, row = row, [i + 1]
            for j, y in enumerate(b):
                row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
        return row[-1]

    return np.array([[distance(a, b) for b in right] for a in left], float)


def edits_with_swaps(left, right):
    def distance(a, b):
        rows = [list(range(len(b) + 1))]
        for i, x in enumerate(a):
            above, row = rows[-1], [i + 1]
            for j, y in enumerate(b):
                row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
                if i and j and (a[i - 1], x) == (y, b[j - 1]):
                    row[-1] = min(row[-1], rows[-2][j - 1] + 1)
            rows.append(row)
        return rows[-1][-1]

    return np.array([[distance(a, b) for b in right] for a in left], float)


def jaro_winkler(left, right):
    def similarity(a, b):
        reach, taken, matched = max(max(len(a), len(b)) // 2 - 1, 0), set(), []
        for i, x in enumerate(a):
            window = range(max(i - reach, 0), min(i + reach + 1, len(b)))
            if free := [j for j in window if b[j] == x and j not in taken]:
                taken.add(free[0])
                matched.append(x)
        if not (m := len(matched)):
            return a == b
        swaps = sum(x != b[j] for x, j in zip(matched, sorted(taken), strict=True)) // 2
        jaro = (Fraction(m, len(a)) + Fraction(m, len(b)) + Fraction(m - swaps, m)) / 3
        prefix = len(commonprefix([a[:4], b[:4]])) if jaro > Fraction(7, 10) else 0
        return jaro + prefix * (1 - jaro) / 10

    return np.array([[float(similarity(a, b)) for b in right] for a in left])


def edit_similarity(left, right):
    longer = np.maximum(1, [[max(len(a), len(b)) for b in right] for a in left])
    return (longer - edits(left, right)) / longer


def indels(left, right):
    def distance(a, b):
        row = list(range(len(b) + 1))
        for i, x in enumerate(a):
            above, row = row, [i + 1]
            for j, y in enumerate(b):
                row.append(above[j] if x == y else min(above[j + 1], row[j]) + 1)
        return row[-1]

    return np.array([[distance(a, b) for b in right] for a in left], float)


def indel_similarity(left, right):
    both = np.maximum(1, [[len(a) + len(b) for b in right] for a in left])
    return (both - indels(left, right)) / both


def tanimoto(left, right):
    """NaN, which matches nothing, where no bit is shared."""
    both, either = (np.bitwise_count(it(left[:, None], right)).sum(axis=2) for it in (and_, or_))
    return np.where(both > 0, both / np.maximum(either, 1), np.nan)


def differing_bits(left, right):
    return np.unpackbits(left[:, None] ^ right, axis=2).sum(axis=2, dtype=float)


def of_sets(formula):
    """The measure is NaN, which matches nothing, where no token is shared."""

    def similarity(left, right):
        def one(a, b):
            return formula(len(a & b), len(a), len(b)) if a & b else np.nan

        return np.array([[one(set(a), set(b)) for b in right] for a in left], float)

    return similarity


jaccard = of_sets(lambda o, a, b: o / (a + b - o))


def matches(values, predicate, is_self_join):
    """The left ids, right ids and values of `neighbors`."""
    sign = -1 if predicate.is_similarity else 1
    limit = predicate.threshold if predicate.radii is None else predicate.radii[:, None]
    is_match = sign * values <= sign * limit
    if is_self_join:
        np.fill_diagonal(is_match, False)
    rows = [np.flatnonzero(row) for row in is_match]
    if predicate.k:
        orders = [np.argsort(sign * values[i, row], kind="stable") for i, row in enumerate(rows)]
        rows = [row[order[: predicate.k]] for row, order in zip(rows, orders, strict=True)]
    left, right = np.repeat(range(len(rows)), list(map(len, rows))), np.concatenate(rows)
    return left, right, values[left, right]


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_array_equal(a, b)


def columns(pairs):
    return pairs.left, pairs.right, pairs.distances


def assert_alike(engine, predicate, reference, forms):
    expected = columns(engine.self_join(reference, predicate).pairs(distances=True))
    assert len(expected[0]) > 0
    for form in forms:
        assert_same(columns(engine.self_join(form, predicate).pairs(distances=True)), expected)


def listed(join):
    """Each pair as (left, right, distance)."""
    return list(zip(*(it.tolist() for it in columns(join.pairs(distances=True))), strict=True))
