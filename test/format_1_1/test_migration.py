"""Which format a lake gets, and its migration from 1.0 to 1.1."""

from contextlib import contextmanager

import duckdb
import pytest

from scripts.catalogs import scratch_lake
from scripts.hosts import OURS, connect

pytestmark = pytest.mark.ours_only

V1_0, V1_1 = "DUCKLAKE_VERSION '1.0'", "DUCKLAKE_VERSION '1.1'"
MIGRATE = "AUTOMATIC_MIGRATION true"
shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])


def stored_version(lake):
    [(label,)] = lake.catalog_sql("SELECT value FROM ducklake_metadata WHERE key = 'version'")
    return label


@pytest.fixture
def attached(lake, sql):
    @contextmanager
    def while_attached(*options):
        sql(f"{lake.attach(*options)}; USE lake")
        yield
        sql("USE memory; DETACH lake")

    return while_attached


@pytest.fixture
def migrate(attached):
    def run():
        with attached(V1_1, MIGRATE):
            pass

    return run


@pytest.mark.parametrize(
    ("before", "default", "options", "after"),
    [
        (None, None, [], "1.0"),
        (None, None, [MIGRATE], "1.0"),
        (None, None, [V1_1], "1.1"),
        (None, "1.1", [], "1.1"),
        (None, "1.1", [V1_0], "1.0"),
        (V1_0, None, [MIGRATE], "1.0"),
        (V1_0, "1.1", [], "1.0"),
        (V1_0, "1.1", [MIGRATE], "1.1"),
        (V1_0, "1.1", [MIGRATE, "READ_ONLY"], "1.0"),
        (V1_0, "1.1", [V1_0, MIGRATE], "1.0"),
        (V1_0, None, [V1_1, MIGRATE], "1.1"),
        (V1_1, None, [], "1.1"),
        (V1_1, None, [MIGRATE], "1.1"),
    ],
)
def test_the_format_after_an_attach(lake, sql, attached, before, default, options, after):
    if before:
        with attached(before):
            pass
    if default:
        sql(f"SET ducklake_default_version = '{default}'")
    with attached(*options):
        assert sql("SELECT count(*) FROM lake.snapshots()") == [(1,)]
    assert stored_version(lake) == after


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("1.0", [V1_1], "version mismatch.*AUTOMATIC_MIGRATION"),
        ("1.0", [V1_1, MIGRATE, "READ_ONLY"], "version mismatch.*READ_ONLY"),
        ("1.1", [V1_0], "Cannot downgrade"),
        ("1.1", [V1_0, MIGRATE], "Cannot downgrade"),
        ("1.1-dev1", [], "version mismatch.*AUTOMATIC_MIGRATION"),
        ("1.1", ["DUCKLAKE_VERSION '1.1-dev1'"], "Unsupported DuckLake version '1.1-dev1'"),
        ("1.2", [MIGRATE], "unknown DuckLake format version 1.2"),
        ("2.0-dev1", [MIGRATE], "unknown DuckLake format version 2.0-dev1"),
    ],
)
def test_a_refused_attach_changes_nothing(lake, sql, attached, label, options, message):
    with attached(V1_0 if label == "1.0" else V1_1):
        pass
    lake.catalog_sql(f"UPDATE ducklake_metadata SET value = '{label}' WHERE key = 'version'")
    with pytest.raises(duckdb.Error, match=message):
        sql(lake.attach(*options))
    assert stored_version(lake) == label


def test_a_secret_names_the_format(lake, sql):
    sql(f"CREATE SECRET s (TYPE ducklake, METADATA_PATH '{lake.target}', DATA_PATH '{lake.data_url}', {V1_1})")
    sql("ATTACH 'ducklake:s' AS lake; DETACH lake")
    assert stored_version(lake) == "1.1"
    with pytest.raises(duckdb.Error, match="Unsupported DuckLake version '2'"):
        sql("SET ducklake_default_version = '2'")


def test_a_development_build_s_lake_gets_what_it_lacks(lake, sql, attached):
    with attached(V1_1):
        sql("CREATE TABLE t AS SELECT 7 AS row_id")
    lake.catalog_sql("UPDATE ducklake_metadata SET value = '1.1-dev1' WHERE key = 'version'")
    lake.catalog_sql("ALTER TABLE ducklake_delete_file DROP COLUMN row_group_count")
    with attached(MIGRATE):
        assert sql("FROM t") == [(7,)]
    assert stored_version(lake) == "1.1"
    assert lake.catalog_sql("SELECT row_group_count FROM ducklake_delete_file") == []


def test_the_official_extension_s_lake_keeps_its_history(lake, sql, official, attached):
    official(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT range AS i FROM range(100)")
    official("INSERT INTO t VALUES (100), (101); DELETE FROM t WHERE i IN (3, 100)")
    official(
        "ALTER TABLE t ADD COLUMN s VARCHAR DEFAULT 'x'; UPDATE t SET s = 'y' WHERE i = 5; DELETE FROM t WHERE i < 30"
    )
    queries = [f"SELECT rowid, * FROM t AT (VERSION => {version}) ORDER BY i" for version in range(1, 7)]
    expected = [official(query) for query in queries]
    official("USE memory; DETACH lake")
    with attached(V1_1, MIGRATE):
        assert sql("FROM lake.current_snapshot()") == [(6,)]
        sql("INSERT INTO t VALUES (200, 'z'); DELETE FROM t WHERE i = 101; CALL lake.flush_inlined_data()")
        assert [sql(query) for query in queries] == expected
        assert sql("FROM t WHERE i >= 100") == [(200, "z")]
        assert sql("FROM lake.verify(deep => true)") == []


def test_the_old_names_of_inlined_columns_are_free_and_the_prefix_is_not(lake, sql, attached):
    with attached(V1_1):
        sql("CREATE TABLE t (row_id INT, begin_snapshot INT, end_snapshot INT)")
        sql("INSERT INTO t VALUES (9, 9, 0), (8, 9, 0)")
        sql("UPDATE t SET end_snapshot = 1 WHERE row_id = 8")
        assert lake.files() == set()
        sql("CALL lake.set_option('data_inlining_row_limit', 0)")
        for statement in ["CREATE TABLE u (_DuckLake_x INT)", "ALTER TABLE t RENAME row_id TO _ducklake_row_id"]:
            with pytest.raises(duckdb.BinderException, match="reserved by DuckLake"):
                sql(statement)
    with attached():
        assert sql("SELECT rowid, * FROM t ORDER BY 1") == [(0, 9, 9, 0), (1, 8, 9, 1)]


def test_a_column_in_the_way_stops_the_migration_until_it_is_renamed(lake, sql, attached, migrate):
    with attached():
        sql("CREATE TABLE a AS SELECT 1 AS i; CREATE TABLE b AS SELECT 2 AS _ducklake_row_id")
    with pytest.raises(duckdb.Error, match='table "b" has or had a column "_ducklake_row_id".*flush_inlined_data'):
        migrate()
    assert stored_version(lake) == "1.0"
    with attached():
        assert sql("FROM a, b") == [(1, 2)]
        sql("ALTER TABLE b RENAME _ducklake_row_id TO j; CALL lake.flush_inlined_data(table_name => 'b')")
    with attached(V1_1, MIGRATE):
        assert sql("FROM a, b") == [(1, 2)]


def test_a_missing_inlined_table_stops_the_migration(lake, sql, attached, migrate):
    with attached():
        sql("CREATE TABLE t AS SELECT 1 AS i")
    lake.catalog_sql("DROP TABLE ducklake_inlined_data_1_1")
    with pytest.raises(duckdb.Error, match='ducklake_inlined_data_1_1 of table "t": it is missing'):
        migrate()
    assert stored_version(lake) == "1.0"


def test_an_inlined_table_gets_its_schema_version(lake, sql, official, attached, migrate):
    official(f"{lake.attach('DATA_INLINING_ROW_LIMIT 0')}; CREATE TABLE lake.t (i INT); ALTER TABLE lake.t ADD j INT")
    official(f"DETACH lake; {lake.attach()}; INSERT INTO lake.t VALUES (1, 2); DETACH lake")
    versions = "SELECT begin_snapshot, schema_version FROM ducklake_schema_versions ORDER BY 1"
    assert lake.catalog_sql(versions) == [(1, 1), (2, 2)]
    migrate()
    assert lake.catalog_sql(versions) == [(1, 1), (2, 2), (3, 3)]
    with attached():
        assert sql("FROM t") == [(1, 2)]


def test_a_renamed_field_gets_its_default_back(lake, sql, attached, migrate):
    with attached():
        sql("CREATE TABLE t AS SELECT {'a': range} AS s FROM range(20)")
        sql("ALTER TABLE t ADD s.b INT DEFAULT 7; ALTER TABLE t RENAME s.b TO c")
    lake.catalog_sql(
        "UPDATE ducklake_column SET initial_default = NULL, default_value = 'NULL' WHERE column_name = 'c'"
    )
    migrate()
    with attached():
        assert sql("SELECT DISTINCT s.c FROM t") == [(7,)]


def test_doubtful_bounds_are_forgotten(lake, sql, attached, migrate):
    added = lake.directory / "added.parquet"
    row = "0.5::DOUBLE AS d, TIMESTAMP '2024-01-01' AS ts, TIMESTAMPTZ '2024-01-01' AS tz, 1 AS i"
    with attached("DATA_INLINING_ROW_LIMIT 0"):
        sql("CREATE TABLE widened (x FLOAT); INSERT INTO widened VALUES (0.1); INSERT INTO widened VALUES (0.5)")
        sql("ALTER TABLE widened ALTER x TYPE DOUBLE")
        sql(f"CREATE TABLE mixed AS SELECT {row}; COPY (SELECT {row}) TO '{added}'")
        sql(f"CALL lake.add_data_files('mixed', '{added}'); CREATE TABLE plain AS SELECT {row}")
    lake.catalog_sql(
        "UPDATE ducklake_file_column_stats SET min_value = '2024-01-01 00:00:00.000000001' "
        "WHERE column_id = 2 "
        "AND data_file_id IN (SELECT data_file_id FROM ducklake_data_file WHERE mapping_id IS NOT NULL)"
    )
    migrate()
    unknown = "WHERE min_value IS NULL AND max_value IS NULL ORDER BY 1, 2"
    of_files = lake.catalog_sql(f"SELECT table_id, column_id FROM ducklake_file_column_stats {unknown}")
    assert of_files == [(1, 1), (2, 2), (2, 3)]
    of_tables = lake.catalog_sql(f"SELECT table_id, column_id FROM ducklake_table_column_stats {unknown}")
    assert of_tables == [(2, 1), (2, 2), (2, 3)]
    with attached():
        assert sql("SELECT count(*) FROM widened WHERE x > 0.1") == [(2,)]
        assert sql("SELECT count(*) FROM mixed WHERE tz = '2024-01-01' AND ts = '2024-01-01'") == [(2,)]


@pytest.mark.parametrize("kind", ["postgres"])
def test_inlined_tables_lose_their_native_types(lake, sql, attached, migrate):
    with attached():
        sql("CREATE TABLE t (s VARCHAR, d DATE, b BOOLEAN, i INT)")
        sql("INSERT INTO t VALUES ('é\\x', '2024-02-29', true, 1), ('gone', NULL, false, 2); DELETE FROM t WHERE i = 2")
    table = "ducklake_inlined_data_1_1"
    lake.catalog_sql(
        f"ALTER TABLE {table} ALTER s TYPE text USING convert_from(s, 'UTF8'), ALTER d TYPE date USING d::date"
    )
    migrate()
    assert lake.catalog_sql(f"SELECT s, d FROM {table} WHERE i = 1") == [("é\\x".encode(), "2024-02-29")]
    with attached():
        assert sql("SELECT s, d::VARCHAR, b FROM t") == [("é\\x", "2024-02-29", True)]
        assert sql("SELECT count(*) FROM t AT (VERSION => 2)") == [(2,)]


@shared_catalogs
def test_another_attachment_fails_by_name_and_loses_nothing(lake, sql, attached, migrate):
    with attached():
        sql("CREATE TABLE t AS SELECT 1 AS i; CREATE TABLE u AS SELECT 2 AS i")
    with connect(OURS, lake.kind) as old, old.cursor() as reader:
        old.execute(f"{lake.attach()}; BEGIN; INSERT INTO lake.t VALUES (5)")
        reader.execute("BEGIN; FROM lake.current_snapshot()").fetchall()
        migrate()
        for connection, statement in [(old, "COMMIT"), (old, "FROM lake.t"), (reader, "FROM lake.u")]:
            with pytest.raises(duckdb.Error, match="changed from 1.0 to 1.1. Detach it and attach it again"):
                connection.execute(statement).fetchall()
    with attached():
        assert sql("FROM t, u") == [(1, 2)]


@pytest.mark.parametrize("target_kind", ["sqlite", "postgres", "duckdb"])
def test_a_copy_keeps_the_format(lake, sql, attached, tmp_path, target_kind):
    with scratch_lake(target_kind, tmp_path / "copy") as target:
        with attached(V1_1):
            sql("CREATE TABLE t AS SELECT range AS row_id FROM range(100); INSERT INTO t VALUES (100)")
            sql(f"CALL lake.copy_catalog('{target.target}')")
        assert stored_version(target) == "1.1"
        sql(f"ATTACH 'ducklake:{target.target}' AS copied")
        assert sql("SELECT count(*), max(row_id) FROM copied.t") == [(101, 100)]
        assert sql("FROM copied.verify(deep => true)") == []
        sql("DETACH copied")


def test_an_attach_that_fails_migrates_nothing(lake, sql):
    sql(f"{lake.attach()}; DETACH lake")
    with pytest.raises(duckdb.InvalidInputException, match="does not match"):
        sql(
            f"ATTACH 'ducklake:{lake.target}' AS lake (DUCKLAKE_VERSION '1.1', AUTOMATIC_MIGRATION, DATA_PATH 'wrong/')"
        )
    assert lake.catalog_sql("SELECT value FROM ducklake_metadata WHERE key = 'version'") == [("1.0",)]
