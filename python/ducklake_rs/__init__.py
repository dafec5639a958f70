"""An independent implementation of the DuckLake table format, as a DuckDB extension."""

from ducklake_rs._extension import connect, extension_path, load, load_on_connect

__all__ = ["connect", "extension_path", "load", "load_on_connect"]
