"""Random tables, written as CSV and JSON, come back value for value."""

import csv
import json
import random
import struct
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only

ROWS = 30
PIECES = [*"aZ09 ,;|\t\"'\\\n#=[]{}:é攫😀", "\r\n", "NULL", "007", "1.50", "03/04/2024", "true", "1e5", "-"]


def pytest_generate_tests(metafunc):
    first, count = metafunc.config.option.first_seed, metafunc.config.option.seeds
    metafunc.parametrize("seed", range(first, first + count))


@dataclass
class Kind:
    sql: str
    draw: object


def integer(sql, least, greatest):
    def draw(rng):
        return rng.choice([least, greatest, rng.randint(least, greatest), rng.randint(0, 100)])

    return Kind(sql, draw)


def decimal(precision, scale):
    def draw(rng):
        bound = 10 ** rng.randint(1, precision) - 1
        return Decimal(f"{rng.randint(-bound, bound)}e-{scale}")

    return Kind(f"DECIMAL({precision}, {scale})", draw)


def any_float(rng, code):
    value = struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]
    return rng.choice([value if value - value == 0 else 0.0, rng.randint(-8000, 8000) / 8])


def moment(rng):
    return datetime(1900, 1, 1) + timedelta(days=rng.randrange(80_000), microseconds=rng.randrange(86_400_000_000))


SCALARS = [
    integer("TINYINT", -128, 127),
    integer("INTEGER", -(2**31), 2**31 - 1),
    integer("BIGINT", -(2**63), 2**63 - 1),
    integer("UBIGINT", 0, 2**64 - 1),
    integer("HUGEINT", -(2**127) + 1, 2**127 - 1),
    decimal(4, 3),
    decimal(18, 2),
    decimal(38, 12),
    Kind("DOUBLE", lambda rng: any_float(rng, "d")),
    Kind("FLOAT", lambda rng: any_float(rng, "f")),
    Kind("BOOLEAN", lambda rng: rng.random() < 0.5),
    Kind("DATE", lambda rng: moment(rng).date()),
    Kind("TIME", lambda rng: moment(rng).time()),
    Kind("TIMESTAMP", moment),
    Kind("TIMESTAMPTZ", lambda rng: moment(rng).replace(tzinfo=timezone(timedelta(minutes=rng.randint(-20, 20) * 30)))),
    Kind("UUID", lambda rng: uuid.UUID(int=rng.getrandbits(128))),
    *[Kind("VARCHAR", lambda rng: "".join(rng.choices(PIECES, k=rng.randint(0, 4))))] * 3,
]


def value_of(kind, rng):
    return None if rng.random() < 0.15 else kind.draw(rng)


def any_kind(rng, depth):
    shape = rng.choice(["list", "struct", "map"]) if depth and rng.random() < 0.35 else None
    if shape is None:
        return rng.choice(SCALARS)
    one, other = any_kind(rng, depth - 1), any_kind(rng, depth - 1)
    if shape == "list":
        return Kind(f"{one.sql}[]", lambda rng: [value_of(one, rng) for _ in range(rng.randrange(3))])
    if shape == "map":
        return Kind(
            f"MAP(VARCHAR, {one.sql})", lambda rng: {key: value_of(one, rng) for key in "kK"[: rng.randrange(3)]}
        )
    return Kind(
        f'STRUCT(a {one.sql}, "b c" {other.sql})', lambda rng: {"a": value_of(one, rng), "b c": value_of(other, rng)}
    )


def as_json(value):
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {as_json(item)}" for key, item in value.items()) + "}"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, default=str)


def as_cell(value, separator):
    """As a spreadsheet saves it, in a country that suits the separator."""
    if isinstance(value, float | Decimal):
        return str(value).replace(".", "," if separator == ";" else ".")
    if type(value) is date and separator == ";":
        return f"{value:%d %b %Y}"
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) and value.tzinfo else value


def test_every_value_comes_back(sql, seed):
    rng = random.Random(seed)
    kinds = {f"c{place}": any_kind(rng, depth=2) for place in range(rng.randint(1, 6))}
    rows = [{"id": row} | {name: value_of(kind, rng) for name, kind in kinds.items()} for row in range(ROWS)]
    sql(f"CREATE TABLE t (id INTEGER, {', '.join(f'{name} {kind.sql}' for name, kind in kinds.items())})")

    def check(name, expected):
        sql(f"DELETE FROM t; CALL lake.append('t', '{name}', merge_schema => {rng.random() < 0.5})")
        assert sql("FROM t ORDER BY id") == [tuple(row.values()) for row in expected], name

    records = [as_json(dict(rng.sample(list(row.items()), len(row)))) for row in rows]
    Path("ours.json").write_text(rng.choice(["\n".join(records), "[" + ",\n".join(records) + "]"]))
    check("ours.json", rows)

    # DuckDB cannot read its own text of a value that has a quoted bracket two levels deep.
    def is_readable(name):
        return sql(f"SELECT count({name}) = count(TRY({name}::VARCHAR::{kinds[name].sql})) FROM t") == [(True,)]

    readable = ["id", *(name for name, kind in kinds.items() if kind in SCALARS or is_readable(name))]
    sql(f"COPY (SELECT {', '.join(readable)} FROM t) TO 'duckdb.csv' (DELIMITER '{rng.choice(',|')}')")
    check("duckdb.csv", [{name: value if name in readable else None for name, value in row.items()} for row in rows])

    # Python's writer cannot tell an empty text from NULL, and has no form for a nested value.
    flat = ["id", *(name for name, kind in kinds.items() if kind in SCALARS)]
    rows = [{name: value if name in flat and value != "" else None for name, value in row.items()} for row in rows]
    separator, names = rng.choice(",;\t"), rng.sample(flat, len(flat))
    with Path("ours.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        writer.writerows([names, *([as_cell(row[name], separator) for name in names] for row in rows)])
    check("ours.csv", rows)
