"""VARIANT values in SQLite and PostgreSQL, as Parquet's metadata bytes and then its value bytes."""

import struct

import duckdb
import pytest

from scripts.catalogs import KINDS, scratch_lake

pytestmark = pytest.mark.ours_only
encoding_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

INLINED = "ducklake_inlined_data_1_1"
NO_KEYS = b"\x01\x00\x00"
KEPT = [
    *["NULL", "true", "-1::TINYINT", "200::UTINYINT", "9223372036854775807", "1.25", "0.05", "0.00", "-0.001"],
    *["1e30::DECIMAL(38, 2)", "0.1::FLOAT", "'-0.0'::DOUBLE", "'nan'::DOUBLE", "''", "'NULL'", "'é' || chr(0)"],
    *["repeat('x', 63)", "repeat('x', 70000)", "'\\x00\\xFF'::BLOB", "'infinity'::DATE", "TIME '24:00:00'"],
    *["TIMESTAMP_NS '1969-01-01 00:00:00.123456789'", "TIMESTAMPTZ '2024-01-01 00:00:00+02'", "[]", "range(3000)"],
    *["'550e8400-e29b-41d4-a716-446655440000'::UUID", """'{"a": [1, "x", null, {"a": 2.5}], "b": {}}'::JSON"""],
]
NESTED = """
    SELECT [1::VARIANT, NULL, 'a, [''b\\]'::VARIANT] AS l, {'v': {'k': [44, 91]}::VARIANT, 's': 'it''s'} AS s,
        MAP {'k': 39::VARIANT} AS m, [{'v': [true::VARIANT]}, NULL] AS deep, range(3000)::VARIANT[] AS long
    UNION ALL SELECT [], {'v': NULL, 's': NULL}, MAP {}, NULL, NULL
    UNION ALL SELECT NULL, NULL, NULL, [], []
"""


def as_text(sql, source):
    return sql(f"SELECT COLUMNS(*)::VARCHAR FROM ({source}) ORDER BY ALL")


def store(lake, cell):
    literal = f"X'{cell.hex()}'" if lake.kind == "sqlite" else f"'\\x{cell.hex()}'"
    lake.catalog_sql(f"UPDATE {INLINED} SET v = {literal}")


@encoding_catalogs
def test_values_come_back_from_the_catalog_and_from_a_flush(lake, attach, sql):
    attach()
    sql("CREATE TABLE t (i INT, v VARIANT); CREATE TEMP TABLE plain (i INT, v VARCHAR)")
    for index, value in enumerate(KEPT):
        sql(f"INSERT INTO t SELECT {index}, ({value})::VARIANT")
        sql(f"INSERT INTO plain SELECT {index}, ({value})::VARIANT::VARCHAR")
    assert not lake.files()
    attach()
    assert as_text(sql, "FROM t") == as_text(sql, "FROM plain")
    sql("CALL lake.flush_inlined_data()")
    assert as_text(sql, "FROM t") == as_text(sql, "FROM plain")


@encoding_catalogs
def test_keys_that_differ_in_case_alone_are_kept(lake, attach, sql):
    attach()
    sql("""CREATE TABLE t AS SELECT '{"a": 1, "A": 2}'::JSON::VARIANT AS v""")
    assert not lake.files()
    for _ in range(2):
        attach()
        assert sql("SELECT v::JSON FROM t") == [('{"A":2,"a":1}',)]
        sql("CALL lake.flush_inlined_data()")


@encoding_catalogs
@pytest.mark.parametrize("variant", [r"\x01\x00\x00\x04", r"'\\x01\\x00\\x00\\x04'"], ids=["DuckDB 1.5", "DuckDB 2"])
def test_the_nested_text_of_either_host_is_read(lake, attach, sql, variant):
    attach()
    sql("CREATE TABLE t AS SELECT {'v': 1::VARIANT} AS s, [1::VARIANT] AS l")
    assert not lake.files()
    variant = variant.replace("'", "''")
    lake.catalog_sql(f"UPDATE {INLINED} SET s = '{{''v'': {variant}}}', l = '[{variant}]'")
    attach()
    assert sql("SELECT s.v::BOOLEAN, l[1]::BOOLEAN FROM t") == [(True, True)]


@encoding_catalogs
def test_nested_values_are_inlined_too(lake, attach, sql):
    attach()
    sql(f"BEGIN; CREATE TABLE t AS {NESTED}")
    assert as_text(sql, "FROM t") == as_text(sql, NESTED)
    sql("COMMIT")
    assert not lake.files()
    attach()
    assert as_text(sql, "FROM t") == as_text(sql, NESTED)
    sql("UPDATE t SET l = l; CALL lake.flush_inlined_data()")
    assert as_text(sql, "FROM t") == as_text(sql, NESTED)


@encoding_catalogs
def test_the_stored_bytes_follow_the_specification(lake, attach, sql):
    attach()
    sql("CREATE TABLE t AS SELECT {'b': true, 'a': {'a': false}}::VARIANT AS v, [5::TINYINT::VARIANT, NULL] AS l")
    ((cell, text),) = lake.catalog_sql(f"SELECT v, l FROM {INLINED}")
    assert sql(f"SELECT $${text}$$::BLOB[]") == [([NO_KEYS + b"\x0c\x05", None],)]
    count = cell[1]
    offsets, start = cell[2 : 3 + count], 3 + count
    keys = [cell[start + begin : start + end] for begin, end in zip(offsets, offsets[1:], strict=False)]
    value = cell[start + offsets[-1] :]
    assert cell[0] == 1, "version 1, and no claim that the keys are sorted"
    assert (value[:2], [keys[key] for key in value[2:4]]) == (b"\x02\x02", [b"a", b"b"])


@encoding_catalogs
@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (NO_KEYS + b"\x00", None),
        (NO_KEYS + b"\x40" + struct.pack("<I", 2) + b"hi", "hi"),  # the long form of a short string
        (NO_KEYS + b"\x40" + struct.pack("<I", 64) + b"x" * 64, "x" * 64),
        (NO_KEYS + b"\x20\x03" + struct.pack("<i", -5), "-0.005"),
        (NO_KEYS + b"\x24\x12" + struct.pack("<q", 1), "0.000000000000000001"),
        # Offsets of four bytes, and a count of four.
        (b"\xc1" + bytes(8) + b"\x1f" + struct.pack("<III", 1, 0, 1) + b"\x04", "[true]"),
        # Unsorted keys, and values in another order than their members.
        (b"\x01\x02\x00\x01\x02ba" + b"\x02\x02\x01\x00\x02\x00\x04\x0c\x02\x0c\x01", "{'a': 1, 'b': 2}"),
    ],
    ids=range(7),
)
def test_other_writers_encodings_are_read(lake, attach, sql, cell, text):
    attach()
    sql("CREATE TABLE t AS SELECT 1::VARIANT AS v")
    store(lake, cell)
    attach()
    assert sql("SELECT v::VARCHAR FROM t") == [(text,)]
    sql("CALL lake.flush_inlined_data()")
    assert sql("SELECT v::VARCHAR FROM t") == [(text,)]


@encoding_catalogs
@pytest.mark.parametrize("cell", [b"", b"\x01", NO_KEYS, NO_KEYS + b"\x18\x01", NO_KEYS + b"\x02\x01\x07\x00\x01\x00"])
def test_damaged_bytes_are_an_error_that_names_the_table(lake, attach, sql, cell):
    attach()
    sql("CREATE TABLE t AS SELECT 1::VARIANT AS v")
    store(lake, cell)
    attach()
    with pytest.raises(duckdb.Error, match=INLINED):
        sql("FROM t")
    assert INLINED in str(sql("FROM lake.verify()"))


@encoding_catalogs
@pytest.mark.parametrize(
    ("version", "value"), [("1.1", "repeat('x', 64)"), ("1.1", "18446744073709551615::UBIGINT"), ("1.0", "42")]
)
def test_what_the_catalog_cannot_keep_goes_to_a_file(lake, attach, sql, version, value):
    attach(version)
    sql(f"CREATE TABLE t AS SELECT {value}::VARIANT AS v")
    assert len(lake.files()) == 1
    assert sql(f"SELECT v::VARCHAR = {value}::VARCHAR FROM t") == [(True,)]


def test_a_blob_that_became_a_variant_is_not_decoded(attach, sql):
    attach()
    sql(r"CREATE TABLE t AS SELECT '\x01\x00\x00\x04'::BLOB AS v; ALTER TABLE t ALTER v TYPE VARIANT")
    sql("INSERT INTO t VALUES (true)")
    attach()
    assert sql("SELECT variant_typeof(v) FROM t ORDER BY rowid") == [("BLOB",), ("BOOL_TRUE",)]


@pytest.mark.parametrize("target_kind", KINDS)
def test_a_copy_of_the_catalog_has_them(lake, attach, sql, target_kind):
    attach()
    rows = f"SELECT {{'a': DATE '2024-02-29'}}::VARIANT AS v, * FROM ({NESTED})"
    sql(f"CREATE TABLE t AS {rows}")
    with scratch_lake(target_kind, lake.directory / "target") as target:
        sql(f"CALL lake.copy_catalog('{target.target}'); ATTACH 'ducklake:{target.target}' AS copy")
        assert not lake.files()
        assert as_text(sql, "FROM copy.t") == as_text(sql, rows)
        sql("DETACH copy")
