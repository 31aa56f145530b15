"""Wrote the files that README.md lists under its name. It leaves each that exists as it is."""

import bz2
import datetime
import decimal
import lzma
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

NAMES = ["Ash", "Birch", "Cedar"]
POINTS = [[0, 0], [9, 1], [3, 4]]
X, Y = [0.0, 9.0, 3.0], [0.0, 1.0, 4.0]
CSV = b"x,y\n0,0\n9,1\n3,4\n"


def write(name: str, writer: Callable[[Path], object]) -> None:
    path = Path(__file__).with_name(name)
    if not path.exists():
        writer(path)


def write_stream(table: pa.Table, path: Path) -> None:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=2)


def write_workbook(path: Path) -> None:
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Survey of trees"])
    sheet.append([])
    sheet.append(["name", "x", "y", "planted", "height"])
    sheet.append(["Ash", 0.125, 1000, datetime.date(2024, 1, 1), 1])
    sheet.append(['Birch\t"B"', 9.125, 1001, datetime.date(2024, 1, 2), "#N/A"])
    sheet.append(["Cedar", "3.125", 1004, datetime.datetime(2024, 1, 3, 12, 30), 1])
    workbook.create_sheet("Empty")
    workbook.save(path)


def write_sheets(path: Path) -> None:
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"x": X, "y": Y}).to_excel(writer, sheet_name="First", index=False)
        pd.DataFrame({"z": [0, 20, 5]}).to_excel(writer, sheet_name="Second", index=False)


costs = [decimal.Decimal(text) for text in ["-0.10", "9.00", "0.20"]]
moments = [datetime.datetime(2024, 1, day, 12, 30) for day in [1, 2, 3]]
types = pa.table(
    {
        "name": pa.array(NAMES).dictionary_encode(),
        "x": X,
        "u64": pa.array([10, 2**64 - 1, 26], pa.uint64()),
        "i64": pa.array([-1, 0, -2], pa.int64()),
        "i16": pa.array([-1, 0, -2], pa.int16()),
        "binary": [b"\x00\x0a", b"\xff\xff", b"\x00\x1a"],
        "fixed": pa.array([b"\x00\x0a", b"\xff\xff", b"\x00\x1a"], pa.binary(2)),
        "spelled": [b"0a", b"ff", b"0c"],
        "bytes": pa.array([[0, 10], [255, 255], [0, 26]], pa.list_(pa.uint8())),
        "flags": [[True, True, False], [False, False, True], [True, False, False]],
        "gappy": pa.array([10, None, 26], pa.uint64()),
        "holes": pa.array([[0, 0], [None, 1], [3, 4]], pa.list_(pa.uint8())),
        "position": pa.array(POINTS, pa.list_(pa.float32(), 2)),
        "halves": pa.array(list(np.array(POINTS, np.float16))),
        "large": pa.array([POINTS[0], None, POINTS[2]], pa.large_list(pa.float64())),
        "tenths": pa.array([0.0, 9.0, 0.1], pa.float32()),
        "point": [{"x": 0, "y": 0}, None, {"x": 3, "y": 4}],
        "d128": pa.array(costs, pa.decimal128(20, 2)),
        "d256": pa.array(costs, pa.decimal256(50, 2)),
        "uuid": pa.array([uuid.UUID(int=number).bytes for number in [1, 2, 255]], pa.uuid()),
        "day": [moment.date() for moment in moments],
        "moment": pa.array(moments, pa.timestamp("us", "Europe/Oslo")),
        "text": pa.array(["NA", None, "NA"], pa.large_string()),
    }
)
write("types.parquet", lambda path: pq.write_table(types, path, compression="brotli"))
write("types.arrows", lambda path: write_stream(types, path))

frame = pd.DataFrame({"x": X, "y": Y}, index=pd.Index([100, 500, 900], name="key"))
labelled = frame.set_axis(pd.Index([100, 7, 900], name="key"))
write("indexed.parquet", labelled.to_parquet)
write("indexed.feather", labelled.to_feather)
write("ranged.parquet", frame.set_axis(pd.RangeIndex(100, 1300, 400, name="key")).to_parquet)

points = pa.table({"name": NAMES, "x": X, "position": pa.array(POINTS)})
write("points.feather", lambda path: points.to_pandas().to_feather(path, compression="lz4"))
write("points.npz", lambda path: np.savez_compressed(path, name=NAMES, x=X, position=POINTS))
write("lone.npz", lambda path: np.savez(path, np.array(POINTS, np.float32)))
write(
    "checked.parquet",
    lambda path: pq.write_table(
        pa.table({"x": [0.0, 20.0, 5.0]}),
        path,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    ),
)
write("points.xlsx", write_workbook)
write("sheets.xlsx", write_sheets)
write("points.csv.xz", lambda path: path.write_bytes(lzma.compress(CSV)))
write("points.csv.bz2", lambda path: path.write_bytes(bz2.compress(CSV)))
write("points.csv.zip", lambda path: frame.to_csv(path, index=False))
