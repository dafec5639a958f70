"""Whatever an insert accepts comes back as it went in: from the catalog, from a file, and after maintenance."""

import json

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

HASH = "f" * 64
SPECIAL_FLOATS = ["-0.0", "0.0", "nan", "-nan", "inf", "-inf"]
LONGEST = "2562047788 hours 54.775807 seconds"
# Text forms, beside the least and greatest that `test_all_types` has.
EXTREMES = {
    "bool": [],
    "tinyint": [],
    "smallint": [],
    "int": [],
    "bigint": [],
    "hugeint": [str(2**53 + 1), "7"],
    "utinyint": [],
    "usmallint": [],
    "uint": [],
    "ubigint": [],
    "uhugeint": [str(2**53 + 1)],
    "float": [*SPECIAL_FLOATS, "1e-45"],
    "double": [*SPECIAL_FLOATS, "5e-324"],
    "dec_4_1": ["0"],
    "dec_9_4": ["-0.0001"],
    "dec_18_6": [],
    "dec38_10": [],
    "date": ["infinity", "-infinity", "0001-01-01 (BC)"],
    "time": ["23:59:59.999999"],
    "time_ns": ["00:00:00.000000001"],
    "time_tz": ["24:00:00+00", "12:00:00-00:00:01", "12:00:00+05:00:30"],
    "timestamp": ["infinity", "-infinity", "1969-12-31 23:59:59.999999"],
    "timestamp_s": ["infinity", "-infinity", "1969-12-31 23:59:59"],
    "timestamp_ms": ["infinity", "-infinity", "1969-12-31 23:59:59.999"],
    "timestamp_ns": ["infinity", "-infinity", "1969-12-31 23:59:59.999999999"],
    "timestamp_tz": ["infinity", "-infinity", "1582-10-10 00:00:00+00"],
    "interval": [
        LONGEST,
        f"{LONGEST} ago",
        "-9223372036854775807 us -1 us",
        "999999999:59:59.999999",
        "2147483647 months 2147483647 days",
        "-2147483648 months -2147483648 days",
        "1 month -1 day 1 us",
    ],
    "uuid": ["80000000-0000-0000-0000-000000000000"],
    "varchar": ["", "NULL", " null ", "''\\\"{[,=", "\U0010ffff" * 70],
    "blob": ["", "\\xFF" * 300, "NULL"],
}


def rows_of(sql, table, text="r::VARCHAR"):
    return sql(f"SELECT {text} FROM {table} AS r ORDER BY 1")


def check_through_maintenance(sql, lake, tables, text="r::VARCHAR"):
    """Compares each table of the lake with its namesake in memory."""

    def compare(stage):
        for table in tables:
            assert rows_of(sql, f"lake.{table}", text) == rows_of(sql, f"memory.{table}", text), (table, stage)

    sql(f"DETACH lake; {lake.attach()}")
    compare("inserted")
    sql("CALL lake.flush_inlined_data()")
    compare("flushed")
    sql("CALL lake.merge_adjacent_files()")
    compare("merged")
    assert sql("FROM lake.verify(deep => true)") == []


def test_the_extremes_of_every_type(sql, lake):
    sql(lake.attach())
    tables = []
    for name, texts in EXTREMES.items():
        sql(f'CREATE OR REPLACE TABLE given AS SELECT "{name}" AS v FROM test_all_types()')
        for text in texts:
            sql(f"INSERT INTO given VALUES ('{text}')")
        nested = "{'f': v, 'l': [v, NULL]} AS s, CASE WHEN v IS NOT NULL THEN MAP {v: v} END AS m"
        for table, columns in [(f"flat_{name}", "v"), (f"nested_{name}", nested)]:
            tables.append(table)
            sql(f"CREATE TABLE {table} AS SELECT rowid AS id, {columns} FROM given")
            # One value that cannot be inlined would take the others of its statement along.
            singly = [f"INSERT INTO lake.{table} FROM {table} WHERE id = {row}" for row in range(len(texts) + 3)]
            repeated = f"SELECT {table}.* FROM {table}, range(20)"
            sql(f"BEGIN; CREATE TABLE lake.{table} AS {repeated}; {'; '.join(singly)}; COMMIT")
            sql(f"INSERT INTO {table} {repeated}")
    check_through_maintenance(sql, lake, tables)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_each_extreme_in_a_file_of_its_own(sql, lake):
    """In a shared file, another value can get the column a safe form."""
    sql(lake.attach("DATA_INLINING_ROW_LIMIT 0"))
    for name, texts in EXTREMES.items():
        sql(f'CREATE TABLE only_{name} AS SELECT "{name}" AS v FROM test_all_types()')
        for text in texts:
            sql(f"INSERT INTO only_{name} VALUES ('{text}')")
        singly = [f"INSERT INTO lake.only_{name} FROM only_{name} WHERE rowid = {row}" for row in range(len(texts) + 3)]
        sql(f"BEGIN; CREATE TABLE lake.only_{name} AS FROM only_{name} LIMIT 0; {'; '.join(singly)}; COMMIT")
    check_through_maintenance(sql, lake, [f"only_{name}" for name in EXTREMES])


@pytest.mark.parametrize("value", ["(1, 2)", "[(1, 2)]", "{'a': (1, 'b')}", "MAP {1: (1, 2)}"])
def test_a_struct_without_field_names_is_refused(sql, lake, value):
    sql(lake.attach())
    with pytest.raises(duckdb.Error, match="unnamed struct|unsupported type TUPLE"):
        sql(f"CREATE TABLE lake.t AS SELECT {value} AS v")
    assert sql("FROM lake.table_info()") == []


def from_json(value):
    return f"'{json.dumps(value)}'::JSON::VARIANT"


def as_json(*values):
    return [from_json(value) for value in values]


def as_variants(*expressions):
    return [f"({expression})::VARIANT" for expression in expressions]


VARIANTS = {
    "keys_by_case": as_json({"id": 1, "n": 1}, {"ID": 2, "n": 2}, {"in": {"K": 1, "k": 2}}),
    "hash_among_numbers": as_json(-1, -2, HASH),
    "hash_in_a_rare_object": as_json("a", "b", {"files": [{"sha": HASH}]}),
    "hashes_in_two_shapes": as_json({"content": HASH}, {"content": [{"text": HASH}]}),
    "hashes_under_odd_keys": as_json({"": HASH}, {"sha": HASH, "SHA": HASH}),
    "hash_beside_a_date": as_variants("DATE '2024-02-29'", "DATE '2024-03-01'", f"'{HASH}'"),
    "huge_numbers": as_json(2**64 - 1, -(2**63)),
    "scales": as_variants("12.5::DECIMAL(9, 1)", "12.25::DECIMAL(9, 2)"),
    "small_decimals": as_variants("0.05", "0.0", "{'a': -0.001::DECIMAL(12, 5), 'b': [0.5]}", "'text'"),
    "small_decimals_of_one_type": as_variants("'a'", "'b'", "0.05"),
    "zeros": as_variants("'-0.0'::DOUBLE", "'0.0'::DOUBLE"),
    "nested_in_a_struct": [f"{{'t': now(), 'l': [{value}]}}" for value in as_json({"a": [1, HASH]}, None)],
}


@pytest.mark.parametrize("row_groups", ["one", "many"])
def test_variants_that_parquet_would_change(sql, lake, row_groups):
    sql(lake.attach())
    copies = 20
    if row_groups == "many":
        # Each kind of value then begins in a later row group than the one by which the file's layout is chosen.
        copies = 2048
        sql("CALL lake.set_option('parquet_row_group_size', 2048)")
    for table, values in VARIANTS.items():
        listed = ", ".join(f"({index}, {value})" for index, value in enumerate(values))
        sql(f"CREATE TABLE {table} AS FROM (VALUES {listed}) AS given(id, v)")
        repeated = f"SELECT {table}.* FROM {table}, range({copies}) ORDER BY id"
        singly = [f"INSERT INTO lake.{table} FROM {table} WHERE id = {row}" for row in range(len(values))]
        sql(f"CREATE TABLE lake.{table} AS {repeated}; {'; '.join(singly)}; INSERT INTO {table} {repeated}")
    check_through_maintenance(sql, lake, VARIANTS, "v::JSON::VARCHAR")
    assert sql("SELECT DISTINCT variant_typeof(v) FROM lake.hash_beside_a_date WHERE id = 0") == [("DATE",)]


def test_a_variant_that_no_file_can_hold_is_refused_at_once(sql, lake):
    clash = f"['{HASH}'::VARIANT, ['{HASH}']::VARIANT, DATE '2024-02-29'::VARIANT]::VARIANT"
    sql(f"{lake.attach()}; CREATE TABLE lake.t (v VARIANT)")
    with pytest.raises(duckdb.InvalidInputException, match='Column "v" has VARIANT values'):
        sql(f"INSERT INTO lake.t VALUES ({clash})")
    with pytest.raises(duckdb.InvalidInputException, match="INTERVAL"):
        sql("INSERT INTO lake.t VALUES ((INTERVAL 1 DAY)::VARIANT)")
    sql("CHECKPOINT lake")


@pytest.mark.parametrize("column", ["span", "[span]"])
def test_equal_intervals_keep_their_own_parts(sql, lake, column):
    sql(lake.attach())
    spans = "['1 month', '30 days', '720 hours'][range % 3 + 1]::INTERVAL"
    sql(f"CREATE TABLE t AS SELECT {column} AS v FROM (SELECT {spans} AS span FROM range(60))")
    sql("CREATE TABLE lake.t AS FROM t LIMIT 6; INSERT INTO lake.t FROM t OFFSET 6")
    check_through_maintenance(sql, lake, ["t"])


def test_both_zeros_cost_no_other_column_its_dictionary(sql, lake):
    sql(lake.attach())
    rise = "if(range % 500 = 1, '-0.0'::DOUBLE, range % 500)"
    sql(f"CREATE TABLE lake.t AS SELECT {rise} AS rise, 'kind ' || range % 3 AS kind FROM range(10000)")
    assert sql("SELECT count_if(signbit(rise)), count_if(rise = 0) FROM lake.t") == [(20, 40)]
    dictionaries = f"SELECT path_in_schema FROM parquet_metadata('{lake.data_path}/**') WHERE encodings LIKE '%DICT%'"
    assert sql(dictionaries) == [("kind",)]


def test_the_official_extension_reads_the_other_forms(sql, lake, official):
    rows = f"""
        SELECT '{LONGEST}'::INTERVAL AS span, ['-0.0', '0.0'][range % 2 + 1]::DOUBLE AS zero,
               [{", ".join(VARIANTS["keys_by_case"])}][range % 3 + 1] AS shredded,
               [{", ".join(VARIANTS["hashes_in_two_shapes"])}][range % 2 + 1] AS as_json
        FROM range(30)"""
    text = "concat_ws(' ', span, zero, shredded::JSON, as_json::JSON)"
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS {rows}; DETACH lake")
    official(lake.attach())
    assert rows_of(official, "lake.t", text) == rows_of(sql, f"({rows})", text)


CHAINS = [
    ("16777217", "HUGEINT", "FLOAT", "DOUBLE"),
    (str(2**100 + 1), "HUGEINT", "FLOAT", "DOUBLE"),
    ("16777217", "UHUGEINT", "FLOAT", "DOUBLE", "JSON"),
    ("16777217", "HUGEINT", "DOUBLE", "JSON"),
    ("16777217", "INTEGER", "FLOAT", "DOUBLE"),
    ("16777217", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE"),
    ("0.1", "DECIMAL(4, 1)", "FLOAT", "DOUBLE"),
    ("0.1", "DECIMAL(4, 1)", "DECIMAL(20, 5)", "JSON"),
    ("1", "BOOLEAN", "INTEGER", "JSON"),
    ("2024-02-29", "DATE", "TIMESTAMP_S", "TIMESTAMP_NS", "JSON"),
    ("2024-02-29 01:02:03", "TIMESTAMP_S", "TIMESTAMP", "TIMESTAMPTZ", "JSON"),
    ("-1 day", "INTERVAL", "JSON"),
]


def test_a_column_widened_in_steps_reads_as_if_each_had_changed_it(sql, lake):
    sql(lake.attach())
    tables = []
    for text, first, *later in CHAINS:
        tables.append(f"t{len(tables)}")
        for table in [f"lake.{tables[-1]}", f"memory.{tables[-1]}"]:
            inserts = "; ".join(f"INSERT INTO {table} SELECT '{text}' FROM range({rows})" for rows in [1, 20, 20])
            sql(f"CREATE TABLE {table} (v {first}); {inserts}")
            for step in later:
                sql(f"ALTER TABLE {table} ALTER v TYPE {step}")
                if step != "JSON":
                    sql(inserts)
    check_through_maintenance(sql, lake, tables)
    for table in tables:
        sql(f"CALL lake.optimize('{table}')")
        assert rows_of(sql, f"lake.{table}") == rows_of(sql, f"memory.{table}"), table
