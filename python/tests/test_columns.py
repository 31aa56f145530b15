"""The columns and frames of pandas, Polars and Arrow give the answers of plain arrays and lists."""

import gc
import subprocess
import sys
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy.table import Table
from oracle import assert_alike, listed
from simjoin import Bits, Euclidean, Hamming, Jaccard, KDTree, Levenshtein, Sets, Strings, Vectors

POINTS = oracle.lattice(60, 3)


class OnlyAnArray:
    def __init__(self, column):
        self.__arrow_c_array__ = column.__arrow_c_array__


class OnlyAStream:
    def __init__(self, column):
        self.__arrow_c_stream__ = column.__arrow_c_stream__


def arrow_forms(rows, kind):
    """Whole, sliced past a null, in chunks, and as other libraries hold or export them."""
    whole, padded = pa.array(rows, kind), pa.array([None, rows[1], *rows, rows[0]], kind)
    chunked = pa.chunked_array([padded[2:20], padded[:0], padded[20:-1]])
    in_pandas = pd.Series(pd.arrays.ArrowExtensionArray(chunked))
    others = [OnlyAnArray(padded[2:-1]), OnlyAStream(chunked), pa.table([chunked], ["items"])]
    return [whole, padded[2:-1], chunked, in_pandas, *others]


def polars_forms(rows, kind):
    padded = pl.Series("items", [None, rows[1], *rows, rows[0]], kind)
    chunked = pl.concat([padded[2:20], padded[20:-1]], rechunk=False)
    return [padded[2:-1], chunked, chunked.to_frame()]


def test_vectors_come_from_columns_of_arrays_and_lists(engine):
    rows = POINTS.tolist()
    forms = [pd.Series(rows), pd.Series(list(POINTS), range(60, 0, -1)), pd.DataFrame({"v": rows})]
    forms += [
        pd.Series(list(POINTS)).to_numpy(),
        POINTS.astype(object),
        pd.MultiIndex.from_tuples(rows),
    ]
    for kind in (pa.float32(), pa.float64(), pa.int8(), pa.uint64()):
        for layout in (pa.list_, pa.large_list, pa.list_view, lambda it: pa.list_(it, 3)):
            forms += arrow_forms(rows, layout(kind))
    forms += polars_forms(rows, pl.List(pl.Int32)) + polars_forms(rows, pl.Array(pl.Float32, 3))
    for dtype in ("f2", "f4"):
        tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(POINTS.astype(dtype))
        forms += [tensors, pa.chunked_array([tensors[:7], tensors[7:]])]
    backwards = np.arange(59, -1, -1, dtype=np.int32) * 3
    forms += [pa.ListViewArray.from_arrays(backwards, [3] * 60, POINTS[::-1].ravel())]
    assert_alike(engine, Euclidean.within(3), POINTS, forms)
    assert KDTree(pl.Series(rows)).query_pairs(3) == KDTree(POINTS).query_pairs(3)


def test_vectors_come_from_frames_of_any_number_types(engine):
    frame = pd.DataFrame(POINTS, pd.Index(range(0, 6000, 100), name="id").tolist(), list("xyz"))
    mixed = frame.astype({"x": "int64", "y": "float32", "z": "uint8"})
    forms = [frame, mixed, frame.convert_dtypes(), frame.convert_dtypes(dtype_backend="pyarrow")]
    forms += [frame.astype({"x": "Float32", "y": "category", "z": object})]
    # The table holds pandas' index as a fourth column.
    table = pa.Table.from_pandas(mixed.rename_axis("id"))
    assert table.num_columns == 4
    forms += [table, pa.concat_tables([table[:9], table[9:]]), table.to_batches()[0]]
    polars = pl.from_pandas(mixed)
    forms += [table.to_reader(), polars, polars.to_struct(), OnlyAStream(polars)]
    forms += [pl.concat([polars[:5], polars])[5:].to_struct()]
    forms += [mixed.to_records(index=False), Table.from_pandas(mixed)]
    assert_alike(engine, Euclidean.within(3), POINTS, forms)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_converted_exactly_or_refused(engine, frame):
    exact = frame({"a": [2**53, 2**53 - 1], "b": np.float32([0.5, 0.5])})
    assert listed(engine.self_join(exact, Euclidean.within(9))) == [(0, 1, 1)]
    for other in (np.float32([0.5, 0.5]), np.uint64([1, 1])):
        with pytest.raises(ValueError, match=r"row 1 .*2\^53"):
            Vectors(frame({"a": [0, 2**53 + 1], "b": other}))


def test_an_arrow_column_of_vectors_is_borrowed_and_outlives_its_owner(engine):
    values = np.array([0, 0, 3, 4], np.float32)
    column = pa.FixedSizeListArray.from_arrays(values, 2)
    vectors, index = Vectors(column), engine.index(column, Euclidean.within(99))
    values[2:] = 6, 8
    del column, values
    gc.collect()
    assert listed(engine.self_join(vectors, Euclidean.within(99))) == [(0, 1, 10)]
    assert listed(index.self_join()) == [(0, 1, 5)]


def test_an_empty_column_of_a_fixed_size_has_its_dimensions():
    assert Vectors(pa.chunked_array([], pa.list_(pa.float32(), 7))).dimensions == 7


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_are_converted_exactly(engine, name):
    points = (oracle.points(60) * 100).astype(getattr(ml_dtypes, name))
    assert_alike(engine, Euclidean.within(30), points.astype(float), [points, list(points)])


class Tensor:
    """The part of `torch.Tensor` that is used, which like the real one has no NumPy bfloat16."""

    def __init__(self, values):
        self.values, self.dtype = values, f"torch.{values.dtype}"

    def detach(self):
        return self

    def cpu(self):
        return self

    def is_floating_point(self):
        return "float" in self.dtype

    def float(self):
        return Tensor(self.values.astype(np.float32))

    def numpy(self):
        if self.dtype == "torch.bfloat16":
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self.values


def test_a_bfloat16_tensor_keeps_values_beyond_float16(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    points = np.array([[2.0**100], [2.0**100 + 2.0**93]], ml_dtypes.bfloat16)
    for form in (Tensor(points), list(map(Tensor, points))):
        assert listed(engine.self_join(form, Euclidean.within(2.0**94))) == [(0, 1, 2.0**93)]


def with_row(row):
    return [[0.0, 1.0], [2.0, 3.0], row, [4.0, 5.0]]


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda rows: pa.chunked_array([rows[:1], pa.array(rows)[1:]]),
    ],
)
@pytest.mark.parametrize(
    ("row", "problem"),
    [(None, "missing"), ([1.0, None], "missing"), ([1.0], "length 1"), ([], "length 0")],
)
def test_a_gap_or_a_ragged_row_among_vectors_is_named(form, row, problem):
    with pytest.raises(ValueError, match=f"row 2 .*{problem}"):
        Vectors(form(with_row(row)))


@pytest.mark.parametrize(
    "vectors",
    [
        pa.array(with_row(None), pa.list_(pa.float32(), 2)),
        pl.Series(with_row([None, 1.0]), dtype=pl.Array(pl.Float32, 2)),
        pa.array([{"x": 0}, {"x": 1}, None]),
        pd.Series(with_row(np.nan)),
        pd.Series(with_row(pd.NA)),
        pd.DataFrame(with_row([1, None])),
        pd.DataFrame(with_row([1, None]), dtype="Int64"),
        pd.DataFrame(with_row([1, None]), dtype="Float64"),
        pd.DataFrame({"x": [True, False, None]}, dtype="boolean"),
        pl.DataFrame(with_row([1.0, None]), orient="row"),
        np.ma.masked_equal(with_row([9, 1]), 9),
        list(np.ma.masked_equal(with_row([9, 1]), 9)),
        Table({"x": np.ma.masked_equal([0, 1, 9], 9)}),
        with_row([2**53 + 1, 0.5]),
        with_row([2**70, 0]),
    ],
)
def test_any_other_value_that_a_vector_cannot_hold_is_named(vectors):
    with pytest.raises(ValueError, match="row 2 "):
        Vectors(vectors)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_that_is_no_coordinate_is_named(frame):
    with pytest.raises(TypeError, match="column 'town'"):
        Vectors(frame({"x": [0.5], "town": ["Leeds"]}))
    with pytest.raises(TypeError, match="column 'embedding'.*alone"):
        Vectors(frame({"id": [7], "embedding": [[0.5, 0.25]]}))
    with pytest.warns(UserWarning, match="saved index"):
        assert Vectors(frame({"Unnamed: 0": [0], "x": [0.5]})).dimensions == 2


def test_hashes_keep_all_their_bits(engine):
    hashes = [2**63 + 10, 2**63 + 26, 10]
    packed = [it.to_bytes(8, "little") for it in hashes]
    forms = [hashes, pd.Series(hashes, dtype=object), pd.Series(hashes, dtype="UInt64")]
    forms += [pl.Series(hashes, dtype=pl.UInt64), pa.array(hashes, pa.uint64())]
    forms += [
        pa.array(np.uint64(hashes).view(np.int64)),
        pd.Series(np.uint64(hashes), dtype="category"),
    ]
    forms += [packed, pd.Series(packed), pl.Series(packed), pa.array(packed, pa.binary(8))]
    forms += [pa.array([[it] for it in hashes], pa.list_(pa.uint64()))]
    forms += [pl.Series([[bool(it >> bit & 1) for bit in range(64)] for it in hashes])]
    forms += [pd.DataFrame({"high": np.int64([-1] * 3), "low": np.uint64(hashes)})]
    for form in forms:
        assert listed(engine.self_join(form, Hamming.within(1))) == [(0, 1, 1), (0, 2, 1)]


def test_a_narrow_signed_column_adds_only_its_own_bits(engine):
    frame = pl.DataFrame({"flags": np.int8([-1, 0]), "hash": np.int64([5, 5])})
    assert listed(engine.self_join(frame, Hamming.within(99))) == [(0, 1, 8)]


@pytest.mark.parametrize(
    "hashes", [pd.Series([1, None], dtype="UInt64"), pl.Series([1, None]), [b"ab", b"a"]]
)
def test_a_gap_or_a_ragged_row_among_bits_is_named(hashes):
    with pytest.raises(ValueError, match="row 1 "):
        Bits(hashes)


def test_texts_come_from_any_column(engine):
    words = oracle.words(60, longest=20)
    kinds = [object, "str", "string[python]", "string[pyarrow]", "category"]
    forms = [pd.Series(words, dtype=kind) for kind in kinds]
    forms += [pd.Index(words), pd.Categorical(words), pd.DataFrame({"word": words})]
    for kind in (pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.large_string())):
        forms += arrow_forms(words, kind)
    for kind in (pl.String, pl.Categorical, pl.Enum(sorted(set(words))), pl.Object):
        forms += polars_forms(words, kind)
    assert [list(Strings(form)) for form in forms] == [words] * len(forms)
    assert_alike(engine, Levenshtein.within(2), words, forms)


def test_sets_come_from_any_column(engine):
    baskets = oracle.baskets(60)
    named = [[f"t{token}" for token in basket] for basket in baskets]
    forms = [pd.Series(baskets), pd.Series(map(set, named)), pd.Series(map(np.array, named))]
    forms += [pl.Series(list(map(set, baskets)), dtype=pl.Object), pd.DataFrame({"tags": named})]
    forms += arrow_forms(baskets, pa.large_list(pa.int16()))
    forms += arrow_forms(named, pa.list_(pa.dictionary(pa.int32(), pa.string())))
    forms += polars_forms(baskets, pl.List(pl.UInt32)) + polars_forms(named, pl.List(pl.String))
    forms += [pl.Series(named).cast(pl.List(pl.Categorical))]
    forms += [Sets.words(pl.Series(map(" ".join, named)))]
    assert_alike(engine, Jaccard.at_least(0.5), baskets, forms)


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, polars as pl, simjoin
engine = simjoin.Engine("cpu")
for column in (pd.Series, pl.Series):
    print(
        engine.self_join(column([[0, 0], [3, 4], [9, 9]]), simjoin.Euclidean.within(5)).count(),
        engine.self_join(column(["ab", "ac", "xyz"]), simjoin.Levenshtein.within(1)).count(),
        engine.self_join(column([["a"], ["a"], None]), simjoin.Jaccard.at_least(1)).count(),
    )
"""


def test_pandas_and_polars_need_no_pyarrow():
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_PYARROW], text=True) == (
        "1 1 1\n" * 2
    )
