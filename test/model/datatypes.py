"""The types that the model test draws, each with values chosen to be awkward."""

from dataclasses import dataclass, replace


def quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def quote_text(text):
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


@dataclass(frozen=True)
class Scalar:
    sql: str
    values: tuple[str, ...]
    # Only changes that lose nothing: a lake casts old values straight to the newest type, a table step by step.
    wider: tuple[str, ...] = ()
    # Values that the official extension is known to mishandle.
    risky_values: tuple[str, ...] = ()
    ordered: bool = True

    @property
    def label(self):
        return self.sql

    def text(self, draw):
        return draw.choice(self.values if draw.cautious else self.values + self.risky_values)

    def value(self, draw):
        return f"{quote_text(self.text(draw))}::{self.sql}"


class Variant(Scalar):
    def value(self, draw):
        return f"({self.text(draw)})::VARIANT"


class Collated(Scalar):
    def value(self, draw):
        return quote_text(self.text(draw))


@dataclass(frozen=True)
class Array:
    element: object
    label = "ARRAY"

    @property
    def sql(self):
        return f"{self.element.sql}[2]"

    def value(self, draw):
        return f"[{value_or_null(self.element, draw)}, {value_or_null(self.element, draw)}]::{self.sql}"


@dataclass(frozen=True)
class Union:
    members: tuple[object, ...]
    label = "UNION"

    @property
    def sql(self):
        return f"UNION({', '.join(f'm{number} {type_.sql}' for number, type_ in enumerate(self.members))})"

    def value(self, draw):
        number = draw.randrange(len(self.members))
        return f"union_value(m{number} := {value_or_null(self.members[number], draw)})::{self.sql}"


@dataclass(frozen=True)
class List:
    element: object
    label = "LIST"

    @property
    def sql(self):
        return f"{self.element.sql}[]"

    def value(self, draw):
        return f"[{', '.join(value_or_null(self.element, draw) for _ in range(draw.randint(0, 2)))}]::{self.sql}"


@dataclass(frozen=True)
class Map:
    key: Scalar
    item: object
    label = "MAP"

    @property
    def sql(self):
        return f"MAP({self.key.sql}, {self.item.sql})"

    def value(self, draw):
        keys = sorted({self.key.value(draw) for _ in range(draw.randint(0, 2))})
        return f"MAP {{{', '.join(f'{key}: {value_or_null(self.item, draw)}' for key in keys)}}}::{self.sql}"


@dataclass(frozen=True)
class Struct:
    fields: tuple[tuple[str, object], ...]
    label = "STRUCT"

    @property
    def sql(self):
        return f"STRUCT({', '.join(f'{quote_name(name)} {type_.sql}' for name, type_ in self.fields)})"

    def value(self, draw):
        return "{" + ", ".join(f"{quote_name(n)}: {value_or_null(t, draw)}" for n, t in self.fields) + "}"


def one_of(index, values):
    """DuckDB has no CASE for arrays."""
    if any("[2]" in value for value in values):
        return f"[{', '.join(values)}][1 + {index}]"
    return f"CASE {index} {' '.join(f'WHEN {number} THEN {value}' for number, value in enumerate(values))} END"


def null_with(old, new, type_):
    """The value `new`, or NULL where `old` is."""
    return one_of(f"({old} IS NULL)::INTEGER", [f"{new}::{type_.sql}", "NULL"])


def cast_type(type_):
    """A cast cannot name a collation."""
    return type_.sql.removesuffix(" COLLATE NOCASE")


def value_or_null(type_, draw):
    return f"NULL::{cast_type(type_)}" if draw.chance(0.15) else type_.value(draw)


def integer(sql, low, high, *wider):
    return Scalar(sql, tuple(map(str, sorted({low, max(low, -1), 0, 9, 10, high}))), wider)


SECONDS = ("1969-12-31 23:59:59", "1970-01-01 00:00:00", "2023-12-31 23:00:00", "2024-02-29 12:30:00")
MICROSECONDS = (*SECONDS, "2024-02-29 12:30:00.000001", "0001-01-01 00:00:00")
INFINITIES = ("infinity", "-infinity")
FLOATS = ("0", "0.1", "-1.5", "9", "10", "3.4e38", "1e-45")
PLAIN_TEXTS = ("a", "B", "10", "9", "a/b=c%20", "日本語🦆")
RISKY_TEXTS = ("", " ", "NULL", "it's", 'a\\b, "c"]}', "a\0b", "__HIVE_DEFAULT_PARTITION__", "..", "z" * 300, "é" * 200)

# The format lacks these, and each is ordered otherwise than the text that stores it.
DECLARED = [
    Scalar("ENUM('low', 'mid', 'High', '10', '9')", ("low", "mid", "High", "10", "9")),
    Scalar("BIT", ("0", "1", "01", "10", "101010101")),
    Scalar("BIGNUM", ("-10", "-9", "0", "9", "10", "1" + "0" * 45)),
    Collated("VARCHAR COLLATE NOCASE", ("a", "B", "c", "D", "_")),
]

# Parquet has no exact form for larger 128-bit integers, finer intervals or a time's offset, so none are drawn.
SCALARS = {
    scalar.sql: scalar
    for scalar in [
        Scalar("BOOLEAN", ("true", "false"), ("TINYINT",)),
        integer("TINYINT", -(2**7), 2**7 - 1, "SMALLINT", "BIGINT", "DECIMAL(4,1)"),
        integer("SMALLINT", -(2**15), 2**15 - 1, "INTEGER", "FLOAT"),
        integer("INTEGER", -(2**31), 2**31 - 1, "BIGINT", "DOUBLE", "DECIMAL(18,6)"),
        integer("BIGINT", -(2**63), 2**63 - 1, "DECIMAL(38,10)"),
        integer("HUGEINT", -(2**53), 2**53),
        integer("UTINYINT", 0, 2**8 - 1, "USMALLINT", "SMALLINT"),
        integer("USMALLINT", 0, 2**16 - 1, "UINTEGER"),
        integer("UINTEGER", 0, 2**32 - 1, "UBIGINT", "BIGINT"),
        integer("UBIGINT", 0, 2**64 - 1),
        integer("UHUGEINT", 0, 2**53),
        Scalar("FLOAT", FLOATS, ("DOUBLE",), ("nan", "inf", "-inf")),
        Scalar("DOUBLE", (*FLOATS, "1.7976931348623157e308", "5e-324"), (), ("nan", "inf", "-inf")),
        Scalar("DECIMAL(4,1)", ("-999.9", "0", "9.5", "10.5", "999.9"), ("DECIMAL(18,6)",)),
        Scalar("DECIMAL(18,6)", ("-999999999999.999999", "0.000001", "9", "10"), ("DECIMAL(38,10)",)),
        Scalar("DECIMAL(38,10)", ("-0.0000000001", "9", "10", "9" * 28 + "." + "9" * 10)),
        Scalar("DATE", ("1969-12-31", "2023-12-31", "2024-02-29"), ("TIMESTAMP",), ("0044-03-15 (BC)", *INFINITIES)),
        Scalar("TIME", ("00:00:00", "12:30:00.5", "23:59:59.999999"), (), ("24:00:00",)),
        Scalar("TIME_NS", ("00:00:00", "12:30:00.000000001", "23:59:59.999999999")),
        Scalar("TIMETZ", ("00:00:00+00", "12:30:00.5+00", "23:59:59.999999+00")),
        Scalar("TIMESTAMP_S", SECONDS, ("TIMESTAMP_MS", "TIMESTAMP")),
        Scalar("TIMESTAMP_MS", (*SECONDS, "2024-02-29 12:30:00.001"), ("TIMESTAMP",)),
        Scalar("TIMESTAMP", MICROSECONDS, ("TIMESTAMPTZ",), ("12000-01-01 00:00:00", *INFINITIES)),
        Scalar("TIMESTAMP_NS", (*SECONDS, "2024-02-29 12:30:00.000000001")),
        Scalar("TIMESTAMPTZ", (*SECONDS, "2024-01-01 01:00:00.5+05:30"), (), INFINITIES),
        Scalar("INTERVAL", ("0 days", "1 millisecond", "3 days", "14 months 2 days 03:04:05.678")),
        Scalar("VARCHAR", PLAIN_TEXTS, (), RISKY_TEXTS),
        Scalar("JSON", ("1", "[]", '{"a": [1, null]}'), (), ("null", '"it\'s"'), ordered=False),
        Scalar("BLOB", ("a", "B", "10"), (), ("", "\\x00", "\\xFF\\xFE", "\\x27\\x5C", "\\xFF" * 300)),
        Scalar("UUID", tuple(f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "078f")),
        Variant("VARIANT", ("42", "'text'", "[1, 2]", "{'a': 1.5::DOUBLE}", "true"), ordered=False),
        Scalar("GEOMETRY", ("POINT (1 2)", "LINESTRING Z (0 0 0, -3 4.5 6)", "POINT EMPTY"), ordered=False),
        *DECLARED,
    ]
}
TOP_LEVEL_ONLY = {"VARIANT", "GEOMETRY", "VARCHAR COLLATE NOCASE"}
RISKY_TYPES = {"TIME_NS", *(scalar.sql for scalar in DECLARED)}


def draw_type(draw, depth=0):
    if depth < 2 and draw.chance(0.25):
        shapes = [List, Map, Struct, Struct] if draw.structs else [List, Map]
        shape = draw.choice(shapes if draw.cautious else [*shapes, Array, Union])
        if shape is List:
            drawn = List(draw_type(draw, depth + 1))
        elif shape is Array:
            drawn = Array(draw_type(draw, depth + 1))
        elif shape is Union:
            drawn = Union((draw_type(draw, depth + 1), draw_type(draw, depth + 1)))
        elif shape is Map:
            drawn = Map(SCALARS[draw.choice(["VARCHAR", "INTEGER"])], draw_type(draw, depth + 1))
        else:
            drawn = Struct(tuple((draw.name("f"), draw_type(draw, depth + 1)) for _ in range(draw.randint(1, 3))))
    else:
        excluded = (TOP_LEVEL_ONLY if depth else set()) | (RISKY_TYPES if draw.cautious else set())
        drawn = SCALARS[draw.choice([name for name in SCALARS if name not in excluded])]
    draw.types[drawn.label] += 1
    return drawn


def widenings(type_, cautious):
    """Every type that differs from this one by one wider leaf."""
    match type_:
        case List(element):
            return [List(wider) for wider in widenings(element, cautious)]
        case Array(element):
            return [Array(wider) for wider in widenings(element, cautious)]
        case Union():
            return []
        case Map(_, item):
            return [replace(type_, item=wider) for wider in widenings(item, cautious)]
        case Struct(fields):
            return [
                Struct((*fields[:index], (name, wider), *fields[index + 1 :]))
                for index, (name, field_type) in enumerate(fields)
                for wider in widenings(field_type, cautious)
            ]
    # The official extension filters old files wrongly, unless both types are integers.
    return [SCALARS[name] for name in type_.wider if not cautious or ("INT" in type_.sql and "INT" in name)]
