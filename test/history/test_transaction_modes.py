"""How a transaction begins and ends holds for calls as it does for statements."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def table(attached, sql):
    sql("CREATE TABLE t AS FROM range(30); INSERT INTO t FROM range(30); INSERT INTO t VALUES (1)")


def test_a_read_only_transaction_changes_nothing(lake, sql):
    source = lake.directory / "more.parquet"
    sql(f"COPY t TO '{source}'; CALL lake.create_tag('kept', snapshot_version => 1)")

    def state():
        return lake.files(), [sql(f"FROM lake.{listing}()") for listing in ("snapshots", "tags", "batches", "options")]

    before = state()
    for statement in [
        "CALL lake.expire_snapshots(versions => [2])",
        "FROM ducklake_flush_inlined_data('lake')",
        "CALL lake.merge_adjacent_files()",
        "CALL lake.rewrite_data_files()",
        "CALL lake.cleanup_old_files(cleanup_all => true)",
        "CALL lake.delete_orphaned_files(cleanup_all => true)",
        "CALL lake.vacuum()",
        "CALL lake.set_option('parquet_compression', 'zstd')",
        "CALL lake.create_tag('new')",
        "CALL lake.drop_tag('kept')",
        "CALL lake.claim_batch('feed', 1)",
        f"CALL lake.add_data_files('t', '{source}')",
        f"CALL lake.append('t', '{source}')",
        "OPTIMIZE t",
        "RESTORE t VERSION AS OF 1",
        "ALTER TABLE t ADD COLUMNS (a INTEGER, b INTEGER)",
        "CHECKPOINT lake",
    ]:
        with pytest.raises(duckdb.TransactionException, match="read-only mode"):
            sql(f"BEGIN READ ONLY; {statement}")
        sql("COMMIT")
    assert len(sql("BEGIN READ ONLY; CALL lake.expire_snapshots(versions => [2], dry_run => true)")) == 1
    sql("COMMIT")
    assert state() == before


def test_a_call_that_changes_rows_is_the_one_write_of_its_transaction(sql):
    sql("CREATE TABLE memory.log (i INTEGER)")
    for call in ("CALL lake.claim_batch('feed', 1)", "RESTORE t VERSION AS OF 1"):
        with pytest.raises(duckdb.TransactionException, match="single attached database"):
            sql(f"BEGIN; {call}; INSERT INTO memory.log VALUES (1)")
        sql("ROLLBACK")
    sql("INSERT INTO memory.log SELECT rows_removed FROM lake.restore_table('t', snapshot_version => 1)")
    assert sql("FROM memory.log") == [(31,)]


@pytest.mark.parametrize(("is_immediate", "rows"), [(True, 61), (False, 62)])
def test_immediate_mode_fixes_the_snapshot_at_begin(sql, other, is_immediate, rows):
    sql(f"SET immediate_transaction_mode = {is_immediate}; BEGIN")
    other("INSERT INTO t VALUES (2)")
    assert sql("SELECT count(*) FROM t") == [(rows,)]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_failed_expiry_fails_only_a_commit_that_has_done_nothing_else(lake, sql):
    sql("USE memory; DETACH lake")
    lake.catalog_sql("CREATE TRIGGER keep BEFORE DELETE ON ducklake_snapshot BEGIN SELECT RAISE(ABORT, 'kept'); END")
    sql(f"{lake.attach()}; USE lake; CALL enable_logging(level => 'warning')")
    expire = "CALL lake.expire_snapshots(versions => [1])"
    with pytest.raises(duckdb.TransactionException, match="kept"):
        sql(f"BEGIN; {expire}; COMMIT")
    sql(f"BEGIN; INSERT INTO t VALUES (2); {expire}; COMMIT")
    assert sql("SELECT count(*), (SELECT count(*) FROM t AT (VERSION => 1)) FROM t") == [(62, 30)]
    assert sql("SELECT count(*) FROM duckdb_logs WHERE message LIKE '%have not expired%kept%'") == [(1,)]


def test_checkpoint_passes_over_a_sort_order_that_has_lost_its_macro(sql):
    sql("CREATE MACRO negated(x) AS -x; CREATE TABLE u (i BIGINT); INSERT INTO u VALUES (1), (2)")
    sql("ALTER TABLE u SET SORTED BY (negated(i)); CREATE MACRO doomed(x) AS -x")
    sql("ALTER TABLE t SET SORTED BY (doomed(range)); DROP MACRO doomed; CHECKPOINT lake")
    assert sql("SELECT count(*), count(DISTINCT filename) FROM t WHERE filename LIKE '%.parquet'") == [(61, 1)]
    assert sql("SELECT i FROM u ORDER BY file_row_number") == [(2,), (1,)]
    assert sql("SELECT count(*) FROM __ducklake_metadata_lake.ducklake_sort_info WHERE end_snapshot IS NULL") == [(2,)]
