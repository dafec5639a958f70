"""The one place where the caller's names and values become SQL text. Whatever DuckDB can bind is bound instead."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import duckdb


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    if isinstance(value, bool | int):
        return str(value)
    if isinstance(value, Mapping):
        return "MAP {" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return "'" + text.replace("'", "''") + "'"


def options(values: Mapping[str, object]) -> str:
    listed = ", ".join(f"{identifier(name.lower())} {literal(value)}" for name, value in values.items())
    return f"({listed})" if listed else ""


def setting(connection: duckdb.DuckDBPyConnection, name: str) -> Any:
    return connection.execute("SELECT current_setting(?)", [name]).fetchall()[0][0]


def attach(connection: duckdb.DuckDBPyConnection, lake: str, attach_options: Mapping[str, object]) -> None:
    connection.execute(f"ATTACH {literal(lake)} AS lake {options(attach_options)}")
