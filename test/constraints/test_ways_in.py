"""Constraints hold for rows that do not come by INSERT."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

GOOD = "SELECT 2 AS id, 1 AS parent, 'b' AS kind, 1 AS n"
BAD = {
    "key": ("SELECT 1 AS id, 1 AS parent, 'a' AS kind, 1 AS n", "Duplicate key"),
    "key twice": (f"{GOOD} UNION ALL {GOOD}", "(?i)duplicate key"),
    "reference": ("SELECT 2 AS id, 9 AS parent, 'a' AS kind, 1 AS n", "foreign key"),
    "check": ("SELECT 2 AS id, 1 AS parent, 'a' AS kind, 0 AS n", "CHECK"),
    "label": ("SELECT 2 AS id, 1 AS parent, 'other' AS kind, 1 AS n", "other"),
}
WAYS = {
    "copy": "COPY t FROM '{file}'",
    "merge": "MERGE INTO t USING '{file}' ON false WHEN NOT MATCHED THEN INSERT",
    "append": "CREATE OR REPLACE TEMP VIEW source AS FROM '{file}'; CALL lake.append('t', 'source')",
    "added file": "CALL ducklake_add_data_files('lake', 't', '{file}')",
}


@pytest.fixture(autouse=True)
def tables(attached, sql):
    sql("CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1)")
    sql("CREATE TABLE t (id INT PRIMARY KEY, parent INT REFERENCES p (id), kind ENUM('b', 'a'), n INT CHECK (n > 0))")
    sql("INSERT INTO t VALUES (1, 1, 'a', 1)")


@pytest.mark.parametrize("way", WAYS)
def test_rows_from_a_file(sql, tmp_path, way):
    def load(name, rows):
        file = tmp_path / f"{name}.parquet"
        sql(f"COPY ({rows}) TO '{file}'")
        sql(WAYS[way].format(file=file))

    for name, (rows, message) in BAD.items():
        with pytest.raises(duckdb.Error, match=message):
            load(name, rows)
    load("good", GOOD)
    assert sql("SELECT id FROM t ORDER BY kind") == [(2,), (1,)]


def test_staged_files(sql):
    sql("CALL lake.set_option('data_inlining_row_limit', 0)")
    sql(f"BEGIN; INSERT INTO t {GOOD}")
    [(ticket,)] = sql("SELECT staged FROM lake.stage_files('t')")
    sql(f"ROLLBACK; INSERT INTO t {GOOD}")
    with pytest.raises(duckdb.ConstraintException, match='Duplicate key "id: 2"'):
        sql(f"CALL lake.add_staged_files('t', [$${ticket}$$])")
    sql(f"DELETE FROM t WHERE id = 2; CALL lake.add_staged_files('t', [$${ticket}$$])")
    assert sql("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


def test_a_restore_leaves_no_row_without_its_parent(sql):
    sql("CALL lake.create_tag('before'); INSERT INTO p VALUES (2); UPDATE t SET parent = 2; DELETE FROM p WHERE id = 1")
    for table in ("p", "t"):
        with pytest.raises(duckdb.ConstraintException, match="foreign key"):
            sql(f"RESTORE TABLE {table} TO VERSION AS OF 'before'")
    sql("SET ducklake_defer_keys = true; BEGIN")
    sql("RESTORE TABLE t TO VERSION AS OF 'before'; RESTORE TABLE p TO VERSION AS OF 'before'; COMMIT")
    assert sql("SELECT p.id, t.parent FROM p, t") == [(1, 1)]


def test_deferred_keys_are_checked_by_the_commit(sql):
    sql("SET ducklake_defer_keys = true; BEGIN; INSERT INTO t VALUES (2, 2, 'a', 1); INSERT INTO p VALUES (2); COMMIT")
    sql("BEGIN; INSERT INTO t VALUES (3, 3, 'a', 1)")
    with pytest.raises(duckdb.Error, match="foreign key"):
        sql("COMMIT")
    assert sql("SELECT max(id) FROM t") == [(2,)]


def test_a_key_larger_than_memory_is_checked_in_batches(sql):
    sql("CREATE TABLE big (id UUID PRIMARY KEY); SET memory_limit = '60MB'; SET threads = 1")
    rows = "SELECT md5((range % {})::VARCHAR)::UUID FROM range(2200000)"
    with pytest.raises(duckdb.ConstraintException, match="(?i)duplicate key"):
        sql(f"INSERT INTO big {rows.format(2199999)}")
    assert sql(f"INSERT INTO big {rows.format(2200000)}") == [(2200000,)]


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM t; DELETE FROM p; RESTORE TABLE t TO VERSION AS OF 'before'",
        "ALTER TABLE t ADD COLUMN c INTEGER DEFAULT NULL; CREATE UNIQUE INDEX i ON t (c); UPDATE t SET c = 1",
        "INSERT INTO p VALUES (2); INSERT INTO t VALUES (3, 2, 'a', 1); FROM lake.stage_files('p')",
        "SET ducklake_defer_keys = true; CALL lake.add_data_files('t', '{bad}'); ALTER TABLE t ALTER kind TYPE VARCHAR",
    ],
    ids=["undone deletions", "filled column", "staged parent", "rewritten file"],
)
def test_a_later_statement_hides_no_violation(script, sql, tmp_path):
    bad = tmp_path / "bad.parquet"
    sql(f"INSERT INTO t {GOOD}; COPY (SELECT 9 AS id, 1 AS parent, 'a' AS kind, 0 AS n) TO '{bad}'")
    sql("CALL lake.create_tag('before'); CALL lake.set_option('data_inlining_row_limit', 0)")
    with pytest.raises(duckdb.Error, match="constraint"):
        sql(f"BEGIN; {script.format(bad=bad)}; COMMIT")


def test_append_widens_no_column_of_a_key(sql):
    sql("CREATE TEMP TABLE wide AS SELECT 5000000000 AS id")
    with pytest.raises(duckdb.BinderException, match="PRIMARY KEY"):
        sql("CALL lake.append('p', 'wide', merge_schema => true)")


def test_an_added_file_cannot_spell_a_key_in_another_way(sql, tmp_path):
    sql("CREATE TABLE big (k BIGNUM PRIMARY KEY); INSERT INTO big VALUES (7)")
    sql(f"COPY (SELECT '007' AS k) TO '{tmp_path}/padded.parquet'")
    with pytest.raises(duckdb.ConstraintException, match="k = 007"):
        sql(f"CALL lake.add_data_files('big', '{tmp_path}/padded.parquet')")
