"""Turns the `filters` of `read_table` into a SQL condition, which picks the rows that `read_parquet` would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import pandas

from ducklake_rs._sql import identifier

Comparison = tuple[str, str, Any]
Filters = str | Sequence[Comparison] | Sequence[Sequence[Comparison]]

OPERATORS = ("=", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not")


@dataclass(frozen=True)
class Condition:
    sql: str
    parameters: tuple[object, ...] = ()


def condition(filters: Filters | None, types: Mapping[str, str]) -> Condition:
    """`types` has DuckDB's type for each column's name in lower case."""
    if not filters:
        return Condition("true")
    if isinstance(filters, str):
        return Condition(filters)
    alternatives: Sequence[Any] = [filters] if filters[0] and isinstance(filters[0][0], str) else filters
    return joined("OR", [joined("AND", [comparison(item, types) for item in items]) for items in alternatives])


def joined(word: str, parts: list[Condition]) -> Condition:
    sql = f" {word} ".join(f"({part.sql})" for part in parts)
    return Condition(sql or "true", tuple(value for part in parts for value in part.parameters))


def comparison(item: Comparison, types: Mapping[str, str]) -> Condition:
    if isinstance(item, str) or len(item) != 3 or item[1] not in OPERATORS:
        raise ValueError(f"Filter {item!r} is not (column, operator, value) with one of {', '.join(OPERATORS)}")
    column, operator, value = Column(identifier(item[0]), types.get(item[0].lower(), "")), item[1], item[2]
    if operator in ("in", "not in"):
        if isinstance(value, str | bytes) or not hasattr(value, "__iter__"):
            raise ValueError(f"Filter {item!r} needs a list of values")
        return column.is_among(list(value)) if operator == "in" else column.is_none_of(list(value))
    if (is_null(value) or is_nan(value)) != (operator in ("is", "is not")):
        raise ValueError(f"Filter {item!r} is not valid: use 'is' or 'is not' for None and NaN, and only for those")
    if operator in ("is", "is not"):
        return Condition(column.is_missing() if operator == "is" else f"NOT ({column.is_missing()})")
    if operator in ("=", "=="):
        return column.is_among([value])
    return column.is_none_of([value]) if operator == "!=" else column.ordered(operator, value)


def is_null(value: Any) -> bool:
    return pandas.api.types.is_scalar(value) and pandas.isna(value) and not is_nan(value)


def is_nan(value: Any) -> bool:
    return isinstance(value, float | numpy.floating) and bool(numpy.isnan(value))


@dataclass(frozen=True)
class Operand:
    sql: str
    value: object
    # The value had nanoseconds that the column's type lacks, so it lies just above this one and equals none.
    is_rounded_down: bool = False


@dataclass(frozen=True)
class Column:
    sql: str
    type: str

    @property
    def is_float(self) -> bool:
        return self.type in ("FLOAT", "DOUBLE")

    def is_missing(self) -> str:
        return f"{self.sql} IS NULL OR isnan({self.sql})" if self.is_float else f"{self.sql} IS NULL"

    def is_among(self, values: list[Any]) -> Condition:
        operands = [
            self.operand(value) for value in values if not is_null(value) and (self.is_float or not is_nan(value))
        ]
        possible = [operand for operand in operands if not operand.is_rounded_down]
        listed = ", ".join(operand.sql for operand in possible)
        sql = f"{self.sql} IN ({listed})" if possible else "false"
        if any(map(is_null, values)):
            sql += f" OR {self.sql} IS NULL"
        return Condition(sql, tuple(operand.value for operand in possible))

    def is_none_of(self, values: list[Any]) -> Condition:
        """As in Dask, a missing value differs from every other, and from None too."""
        among = self.is_among(values)
        return Condition(f"{self.is_missing()} OR NOT ({among.sql})", among.parameters)

    def ordered(self, operator: str, value: Any) -> Condition:
        operand = self.operand(value)
        if operand.is_rounded_down:
            operator = "<=" if "<" in operator else ">"
        sql = f"{self.sql} {operator} {operand.sql}"
        # For DuckDB, NaN is the greatest of numbers.
        return Condition(f"{sql} AND NOT isnan({self.sql})" if self.is_float else sql, (operand.value,))

    def operand(self, value: Any) -> Operand:
        # DuckDB does not bind NumPy's values, which a frame's `max()` or `unique()` gives, and it drops nanoseconds.
        if isinstance(value, numpy.datetime64 | pandas.Timestamp):
            moment = pandas.Timestamp(value)
            if self.type == "TIMESTAMP_NS":
                naive = moment if moment.tzinfo is None else moment.tz_convert(None)
                return Operand("?::TIMESTAMP_NS", naive.isoformat())
            if self.type == "TIMESTAMPTZ_NS":
                return Operand("?::TIMESTAMPTZ_NS", moment.isoformat())
            return Operand("?", moment.to_pydatetime(warn=False), is_rounded_down=moment.nanosecond > 0)
        if isinstance(value, numpy.timedelta64):
            return Operand("?", pandas.Timedelta(value))
        if is_nan(value):
            return Operand("?::DOUBLE", "NaN")
        return Operand("?", value.item() if isinstance(value, numpy.generic) else value)
