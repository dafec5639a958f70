"""Reads and writes a lake's tables with Dask."""

try:
    import dask.dataframe  # noqa: F401
except ImportError as error:
    raise ImportError("ducklake_rs.dask needs Dask. Run `pip install 'ducklake-rs[dask]'`") from error

from ducklake_rs.dask._read import FilesMovedError, read_table
from ducklake_rs.dask._write import write_table

__all__ = ["FilesMovedError", "read_table", "write_table"]
