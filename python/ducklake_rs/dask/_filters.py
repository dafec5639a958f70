"""Turns the `filters` of `read_table` into a SQL condition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from ducklake_rs._sql import identifier

Comparison = tuple[str, str, Any]
Filters = str | Sequence[Comparison] | Sequence[Sequence[Comparison]]

OPERATORS = ("=", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not")


@dataclass(frozen=True)
class Condition:
    sql: str
    parameters: tuple[object, ...] = ()


def condition(filters: Filters | None) -> Condition:
    if not filters:
        return Condition("true")
    if isinstance(filters, str):
        return Condition(filters)
    alternatives: Sequence[Any] = [filters] if filters[0] and isinstance(filters[0][0], str) else filters
    return joined("OR", [joined("AND", [comparison(item) for item in items]) for items in alternatives])


def joined(word: str, parts: list[Condition]) -> Condition:
    sql = f" {word} ".join(f"({part.sql})" for part in parts)
    return Condition(sql or "true", tuple(value for part in parts for value in part.parameters))


def comparison(item: Comparison) -> Condition:
    if isinstance(item, str) or len(item) != 3 or item[1] not in OPERATORS:
        raise ValueError(f"Filter {item!r} is not (column, operator, value) with one of {', '.join(OPERATORS)}")
    name, operator, value = identifier(item[0]), item[1], item[2]
    if operator in ("in", "not in"):
        if isinstance(value, str | bytes) or not hasattr(value, "__iter__"):
            raise ValueError(f"Filter {item!r} needs a list of values")
        values = tuple(map(plain, value))
        if not values:
            return Condition(str(operator == "not in"))
        return Condition(f"{name} {operator} ({', '.join('?' * len(values))})", values)
    if (value is None) != (operator in ("is", "is not")):
        raise ValueError(f"Filter {item!r} is not valid: use 'is' or 'is not' for None, and only for None")
    return Condition(f"{name} {operator} NULL") if value is None else Condition(f"{name} {operator} ?", (plain(value),))


def plain(value: Any) -> object:
    """DuckDB does not bind NumPy's numbers, which is what a frame's `max()` or `unique()` gives."""
    return value.item() if isinstance(value, numpy.number | numpy.bool_) else value
