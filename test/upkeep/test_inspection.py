"""The functions and statements that show how a lake is."""

import json

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def tables(attached, sql):
    sql("""
        CREATE SCHEMA s; CREATE TABLE empty (n INTEGER); CREATE VIEW v AS FROM empty;
        CREATE TABLE s.t (n BIGINT, day DATE) PARTITIONED BY (year(day));
        INSERT INTO s.t SELECT range, DATE '2020-01-01' + to_years(range::INTEGER % 2) FROM range(100);
        CALL lake.create_tag('loaded');
        INSERT INTO s.t VALUES (100, NULL), (101, NULL), (102, NULL);
        DELETE FROM s.t WHERE n IN (0, 100); DELETE FROM s.t WHERE n % 2 = 1 AND n < 40
    """)


def test_health_counts_rows_wherever_they_are(lake, sql, health):
    assert sql("SELECT schema_name, table_name FROM lake.health()") == [("main", "empty"), ("s", "t")]
    assert health("empty", "* EXCLUDE (schema_name, table_name)") == (0, 0, 0, 0, 0, 0, 0, None, None)
    assert health("t", "row_count, file_count, small_files, deleted_rows, inlined_rows") == (81, 2, 2, 21, 2)
    stored = sum(file.stat().st_size for file in lake.files())
    assert health("t", "data_bytes, history_bytes, last_maintenance") == (stored, 0, None)
    sql("OPTIMIZE TABLE s.t")
    assert health("t", f"row_count, deleted_rows, inlined_rows, history_bytes >= {stored}") == (81, 0, 0, True)
    assert health("t", "last_maintenance = (SELECT max(snapshot_time) FROM lake.snapshots())")


def test_statements(sql):
    assert sql("DESCRIBE DETAIL s.t") == sql("FROM lake.s.health()") == sql("FROM lake.health('s.t')")
    partitions = [row[:3] for row in sql("SHOW PARTITIONS s.t")]
    assert partitions == [(None, 2, 0), ("year(day)=2020", 49, 1), ("year(day)=2021", 30, 1)]
    assert sql("SHOW CREATE TABLE s.T") == sql("SELECT sql FROM duckdb_tables() WHERE table_name = 't'")
    assert sql("SHOW CREATE TABLE v")[0][0].startswith("CREATE VIEW v AS")
    with pytest.raises(duckdb.Error, match=r"vacuum\(retain => INTERVAL '168 hours', dry_run => true\)"):
        sql("VACUUM s.t RETAIN 168 HOURS DRY RUN")


def test_the_change_feed_takes_tags_times_and_an_open_end(sql):
    [(tagged, time, newest)] = sql(
        "SELECT snapshot_id, snapshot_time::VARCHAR, id FROM lake.tags(), lake.current_snapshot()"
    )
    expected = sorted(sql(f"FROM lake.table_changes('s.t', {tagged}, {newest})"), key=repr)
    assert len(expected) == 125
    for bounds in ["'loaded'", f"'loaded', {newest}", f"'{time}'", f"TIMESTAMPTZ '{time}', now()", tagged]:
        assert sorted(sql(f"FROM lake.s.table_changes('t', {bounds})"), key=repr) == expected, bounds
    with pytest.raises(duckdb.Error, match="misspelt"):
        sql("FROM lake.table_changes('s.t', 'misspelt')")


def test_a_schema_counts_where_the_call_names_it(sql):
    sql("USE lake.s; CALL lake.set_option('parquet_version', 2); CALL lake.s.set_option('parquet_compression', 'zstd')")
    sql("CALL lake.main.set_option('sort_on_insert', false, table_name => 's.t')")
    scopes = sql("SELECT scope, scope_entry FROM options() WHERE option_name SIMILAR TO 'parquet.*|sort.*'")
    assert scopes == [("SCHEMA", "s"), ("GLOBAL", None), ("TABLE", "s.t")]
    assert sql("SELECT table_name FROM lake.s.table_info()") == [("t",)]
    assert len(sql("FROM table_info()")) == 2


def test_a_profile_shows_the_filter_and_the_files_read_out_of_all(sql):
    [(_, plan)] = sql("EXPLAIN (ANALYZE, FORMAT json) SELECT sum(n) FROM s.t WHERE day < '2020-06-01'")
    text = json.dumps(json.loads(plan))
    assert '"Scanning Files": "1/2"' in text
    assert "2020-06-01" in text.split("Filters")[1]


def test_each_partition_has_a_name_of_its_own(sql):
    sql("CREATE TABLE p (a VARCHAR, b VARCHAR, n BIGINT) PARTITIONED BY (a, b)")
    sql("INSERT INTO p FROM (VALUES (NULL, 'x'), ('NULL', 'x'), ('x/b=y', 'z'), ('x', 'y/b=z')), range(20)")
    names = {row[0] for row in sql("SHOW PARTITIONS p")}
    assert names == {"a=NULL/b=x", "a='NULL'/b=x", "a='x/b=y'/b=z", "a=x/b='y/b=z'"}
