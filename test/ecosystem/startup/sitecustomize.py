"""Turns off DuckDB's automatic downloads in a tool under test, whatever its own configuration says."""

import duckdb

connect = duckdb.connect


def connect_without_downloads(database=":memory:", read_only=False, config=None):
    return connect(database, read_only, {**(config or {}), "autoinstall_known_extensions": False})


duckdb.connect = connect_without_downloads
