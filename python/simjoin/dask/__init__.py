"""Joins over partitioned collections on Dask distributed, written to Parquet."""

from ._schedule import Result, join, self_join

__all__ = ["Result", "join", "self_join"]
