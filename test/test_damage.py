"""Each kind of damage is reported by verify(), never crashes the host, and spares the other tables."""

import random

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

LAKE = """
    CREATE TABLE t (i BIGINT, k BIGINT, f DOUBLE, l BIGINT[]) PARTITIONED BY (k);
    INSERT INTO t SELECT nullif(range, 40), range % 2, if(range = 50, 'nan'::DOUBLE, 1), [range] FROM range(100);
    DELETE FROM t WHERE i < 30 AND k = 0; DELETE FROM t WHERE i = 33; INSERT INTO t VALUES (100, 0, 1, []);
    CREATE TABLE spared AS SELECT range AS i FROM range(100); CREATE VIEW v AS SELECT 1 AS one
"""
OF_T = "table_id = 1"
FIRST = "data_file_id = 0"
IN_CATALOG = {
    "its size is": f"UPDATE ducklake_data_file SET file_size_bytes = 5 WHERE {FIRST}",
    "record_count is -1": f"UPDATE ducklake_data_file SET record_count = -1 WHERE {FIRST}",
    "lacks a number": f"UPDATE ducklake_data_file SET record_count = NULL WHERE {FIRST}",
    "which cannot be": f"UPDATE ducklake_data_file SET end_snapshot = 1 WHERE {FIRST}",
    "those of another file": f"UPDATE ducklake_data_file SET row_id_start = 0 WHERE {OF_T}",
    "more than one row": f"UPDATE ducklake_data_file SET path = 'same.parquet' WHERE {OF_T}",
    "encryption key": f"UPDATE ducklake_data_file SET encryption_key = '!' WHERE {FIRST}",
    "ducklake_data_file has no row": f"DELETE FROM ducklake_data_file WHERE {FIRST}",
    "ducklake_table has no row": f"DELETE FROM ducklake_table WHERE {OF_T}",
    "scheduled for deletion": "INSERT INTO ducklake_files_scheduled_for_deletion "
    f"SELECT 99, 'main/t/' || path, path_is_relative, NULL FROM ducklake_data_file WHERE {FIRST}",
    "2 current delete files": "INSERT INTO ducklake_delete_file (delete_file_id, table_id, begin_snapshot, "
    "data_file_id, path, delete_count, file_size_bytes) "
    "SELECT -1, 1, 3, data_file_id, 'x', 1, 1 FROM ducklake_delete_file",
    "deletes 500 rows": "UPDATE ducklake_delete_file SET delete_count = 500",
    "names position 999": "UPDATE ducklake_inlined_delete_1 SET row_id = 999",
    "0 partition values": f"DELETE FROM ducklake_file_partition_value WHERE {FIRST}",
    "unknown transform": "UPDATE ducklake_partition_column SET transform = 'odd'",
    "unsupported type": f"UPDATE ducklake_column SET column_type = 'odd' WHERE {OF_T} AND column_id = 1",
    "no columns": f"DELETE FROM ducklake_column WHERE {OF_T}",
    "two rows in ducklake_column": f"INSERT INTO ducklake_column SELECT * FROM ducklake_column WHERE {OF_T}",
    "2 current rows": f"INSERT INTO ducklake_table SELECT * FROM ducklake_table WHERE {OF_T}",
    "have this name": "UPDATE ducklake_view SET view_name = 'T'",
    "double-quoted names": "UPDATE ducklake_view SET column_aliases = '\"open'",
    "next_row_id is 3": f"UPDATE ducklake_table_stats SET next_row_id = 3 WHERE {OF_T}",
    "0 rows in ducklake_table_stats": f"DELETE FROM ducklake_table_stats WHERE {OF_T}",
    "next_file_id is 0": "UPDATE ducklake_snapshot SET next_file_id = 0",
    "below that of the snapshot before": "UPDATE ducklake_snapshot SET schema_version = 99 WHERE snapshot_id = 2",
    "no row in ducklake_snapshot_changes": "DELETE FROM ducklake_snapshot_changes WHERE snapshot_id = 2",
    "ducklake_inlined_data_1_1": "DROP TABLE ducklake_inlined_data_1_1",
    "has two current rows": "INSERT INTO ducklake_inlined_data_1_1 SELECT * FROM ducklake_inlined_data_1_1",
    "Cannot read the rows": "ALTER TABLE ducklake_inlined_data_1_1 DROP l; "
    "ALTER TABLE ducklake_inlined_data_1_1 ADD l VARCHAR DEFAULT '[odd'",
}
STATS = f"UPDATE ducklake_file_column_stats SET {{}} WHERE {FIRST} AND column_id = {{}}"
ONLY_DEEP = {
    "50 rows, and its record_count is 49": f"UPDATE ducklake_data_file SET record_count = 49 WHERE {FIRST}",
    "column i give 10 as its least value, and": STATS.format("min_value = '10'", 1),
    "column i give 500 as its greatest value, which": STATS.format("max_value = '500'", 1),
    "column i count 0 NULLs": STATS.format("null_count = 0", 1),
    "column f say that it has no NaN": STATS.format("contains_nan = false", 3),
    "column l.element give 7 as its greatest": STATS.format("max_value = '7'", 5),
    "rows of another partition": f"UPDATE ducklake_file_partition_value SET partition_value = '5' WHERE {FIRST}",
    "15 rows, and its delete_count is 14": "UPDATE ducklake_delete_file SET delete_count = 14",
}


@pytest.fixture
def damage(lake, sql):
    """Changes the catalog behind the lake's back."""
    sql(f"{lake.attach()}; USE lake; {LAKE}")
    assert sql("FROM lake.verify(deep => true)") == []

    def apply(statements):
        sql("USE memory; DETACH lake")
        for statement in filter(None, statements.split("; ")):
            lake.catalog_sql(statement)
        sql(lake.attach())

    return apply


def use_everything(sql):
    """Anything may fail, but only as an ordinary error."""
    for statement in [
        "FROM lake.t WHERE i > 5 AND k = 0",
        "SELECT count(*), min(i) FROM lake.t",
        "FROM lake.table_changes('t', 1, 5)",
        "DESCRIBE HISTORY lake.t",
        "BEGIN; DELETE FROM lake.t WHERE i % 3 = 0; INSERT INTO lake.t (i) VALUES (1); OPTIMIZE lake.t",
        "ROLLBACK",
    ]:
        try:
            sql(statement)
        except duckdb.Error as error:
            assert not isinstance(error, duckdb.InternalException | duckdb.FatalException)
            assert "A fault in the ducklake extension" not in str(error)
    assert sql("SELECT sum(i) FROM lake.spared") == [(4950,)]
    assert ("spared",) in sql("SELECT name FROM (SHOW ALL TABLES)")


@pytest.mark.parametrize("report", IN_CATALOG)
def test_a_broken_rule_is_reported(damage, sql, report):
    damage(IN_CATALOG[report])
    problems = sql("FROM lake.verify()")
    assert any(report in problem and thing and remedy for thing, problem, remedy in problems), problems
    use_everything(sql)


@pytest.mark.parametrize("report", ONLY_DEEP)
def test_a_false_claim_about_a_file_is_reported_by_a_deep_check(damage, sql, report):
    damage(ONLY_DEEP[report])
    assert sql("FROM lake.verify()") == []
    [(thing, problem, _)] = sql("FROM lake.verify(deep => true)")
    assert report in problem and thing.endswith(".parquet of table main.t")


@pytest.mark.parametrize("is_delete_file", [False, True])
@pytest.mark.parametrize(
    ("harm", "report", "needs_deep"),
    [
        (lambda path: path.unlink(), "it is missing", False),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "its size is", False),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), "it cannot be read", True),
    ],
    ids=["missing", "cut", "zeroed"],
)
def test_a_damaged_file_is_named(damage, lake, sql, is_delete_file, harm, report, needs_deep):
    path = min(path for path in lake.files() if "/t/" in str(path) and ("delete" in path.name) == is_delete_file)
    harm(path)
    damage("")
    [(thing, problem, _)] = sql("FROM lake.verify(deep => true)")
    assert path.name in thing and report in problem
    assert len(sql("FROM lake.verify()")) == (not needs_deep)
    with pytest.raises(duckdb.Error, match=path.name):
        sql("FROM lake.t")
    use_everything(sql)


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("seed", range(4))
def test_random_values_in_the_catalog(damage, lake, sql, seed):
    """SQLite takes any value in any column."""
    draw = random.Random(seed)
    tables = "data_file delete_file column table_stats table_column_stats file_column_stats file_partition_value "
    tables += "partition_column partition_info inlined_data_tables schema_versions"
    values = ["NULL", "-1", "0", "2", "9223372036854775807", "-9223372036854775808", "1.5", "''", "'odd'", "x'ff00'"]
    for _ in range(25):
        table = f"ducklake_{draw.choice(tables.split())}"
        columns = lake.catalog_sql(f"SELECT name FROM pragma_table_info('{table}') WHERE name <> 'table_id' AND NOT pk")
        lake.catalog_sql(f"CREATE TABLE saved AS SELECT * FROM {table}")
        damage(f"UPDATE {table} SET {draw.choice(columns)[0]} = {draw.choice(values)} WHERE {OF_T}")
        sql("FROM lake.verify(deep => true)")
        use_everything(sql)
        damage(f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM saved; DROP TABLE saved")


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("vectors", [False, True])
def test_random_bytes_in_a_delete_file(lake, sql, vectors):
    sql(f"{lake.attach(f'WRITE_DELETION_VECTORS {vectors}')}; USE lake; {LAKE}")
    [path] = (path for path in lake.files() if "delete" in path.name)
    sound, draw = path.read_bytes(), random.Random(0)
    for _ in range(100):
        harmed = bytearray(sound)
        harmed[draw.randrange(len(sound))] ^= draw.randrange(1, 256)
        path.write_bytes(harmed)
        try:
            sql("FROM t")
        except duckdb.Error as error:
            assert path.name in str(error)
    assert sql("SELECT sum(i) FROM spared") == [(4950,)]
