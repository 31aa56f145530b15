"""Turns a result into a table. Each library is imported only when it is asked for."""

from typing import Any

from numpy.typing import NDArray


class Tabular:
    """A result that has columns of equal length."""

    def _columns(self) -> dict[str, NDArray[Any]]:
        raise NotImplementedError

    def to_arrow(self) -> Any:
        """The result as a `pyarrow.Table`."""
        import pyarrow

        return pyarrow.table(self._columns())

    def to_pandas(self) -> Any:
        """The result as a `pandas.DataFrame`."""
        import pandas

        return pandas.DataFrame(self._columns())

    def to_polars(self) -> Any:
        """The result as a `polars.DataFrame`."""
        import polars

        return polars.DataFrame(self._columns())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The result for any library that reads Arrow's PyCapsule interface. It needs pyarrow."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)
