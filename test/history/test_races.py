"""Races that would lose or double rows although the two sides touch no row or file in common."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture
def twin(lake, host):
    """Runs SQL through a second attachment, which shares no cache with the first."""
    with host.cursor() as cursor:
        cursor.execute(f"{lake.attach(name='twin')}; USE twin")
        yield lambda text: cursor.execute(text).fetchall()


def conflict(cause):
    return pytest.raises(duckdb.TransactionException, match=f"Transaction conflict.*{cause}")


def stage(sql, statements, table="t"):
    """Returns the staged files as a list in SQL."""
    texts = sql(f"BEGIN; {statements}; SELECT staged FROM lake.stage_files('{table}')")
    sql("ROLLBACK")
    return f"[{', '.join(f'$${text}$$' for (text,) in texts)}]"


def test_a_flush_that_comes_second_hides_no_row(sql, twin):
    sql("CREATE TABLE t AS FROM range(3); FROM t; BEGIN; FROM lake.current_snapshot()")
    twin("CALL twin.flush_inlined_data()")
    assert sql("CALL lake.flush_inlined_data()") == []
    sql("CREATE TABLE copy AS FROM t; COMMIT")
    assert twin("FROM copy ORDER BY ALL") == twin("FROM t ORDER BY ALL") == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("upkeep", "cause"),
    [
        ("SELECT 1", "added it"),
        ("CALL twin.merge_adjacent_files()", "added it"),
        ("CALL twin.merge_adjacent_files(); CALL twin.cleanup_old_files(cleanup_all => true)", "deleted it"),
    ],
)
def test_staged_files_are_added_once(sql, twin, upkeep, cause):
    sql("CREATE TABLE t AS FROM range(20)")
    staged = stage(sql, "INSERT INTO t FROM range(100)")
    twin(f"BEGIN; CALL twin.add_staged_files('t', {staged})")
    sql(f"BEGIN; CALL lake.add_staged_files('t', {staged})")
    twin("COMMIT")
    # The lake's own open transaction does not shield the file from another attachment.
    twin(upkeep)
    with conflict(cause):
        sql("COMMIT")
    assert sql("SELECT count(*) FROM t") == [(120,)]


def test_an_existing_file_is_added_once_under_any_name(lake, sql, twin):
    for name in ("a", "b", "c"):
        sql(f"COPY (FROM range(30)) TO '{lake.directory}/{name}.parquet'")
    (lake.directory / "link.parquet").symlink_to(lake.directory / "a.parquet")
    sql(f"CREATE TABLE t (range BIGINT); BEGIN; CALL lake.add_data_files('t', '{lake.directory}/a.parquet')")
    twin(f"CALL twin.add_data_files('t', '{lake.directory}/link.parquet')")
    with conflict("added it"):
        sql("COMMIT")
    sql(f"BEGIN; CALL lake.add_data_files('t', '{lake.directory}/b.parquet')")
    twin(f"CALL twin.add_data_files('t', '{lake.directory}/c.parquet'); INSERT INTO t FROM range(20)")
    assert sql("COMMIT; SELECT count(*) FROM t") == [(110,)]


def test_staged_files_enter_only_their_own_table(sql):
    create = "CREATE TABLE {} (a BIGINT, b BIGINT)".format
    sql(f"{create('t')}; {create('u')}")
    of_existing = stage(sql, "INSERT INTO t SELECT 1, 2 FROM range(20)")
    of_new = stage(sql, f"{create('n')}; INSERT INTO n SELECT 3, 4 FROM range(20)", "n")
    for staged in (of_existing, of_new):
        with pytest.raises(duckdb.InvalidInputException, match="for another table"):
            sql(f"CALL lake.add_staged_files('u', {staged})")
    with pytest.raises(duckdb.InvalidInputException, match="for other columns"):
        sql(f"CREATE TABLE n (b BIGINT, a BIGINT); CALL lake.add_staged_files('n', {of_new})")
    sql(f"DROP TABLE n; {create('n')}; CALL lake.add_staged_files('n', {of_new})")
    sql(f"ALTER TABLE t RENAME TO renamed; {create('t')}")
    with pytest.raises(duckdb.InvalidInputException, match="for another table"):
        sql(f"CALL lake.add_staged_files('t', {of_existing})")
    sql(f"CALL lake.add_staged_files('renamed', {of_existing})")
    assert sql("FROM renamed UNION FROM n ORDER BY ALL") == [(1, 2), (3, 4)]


def test_a_drop_spares_what_a_rival_has_renamed(sql, other):
    sql("CREATE TABLE t AS FROM range(30); CREATE VIEW v AS FROM range(30)")
    for kind, name, drop in [("TABLE", "t", "CREATE OR REPLACE TABLE t AS SELECT 1"), ("VIEW", "v", "DROP VIEW v")]:
        sql(f"BEGIN; {drop}")
        other(f"ALTER {kind} {name} RENAME TO {name}_backup")
        with conflict("renamed it"):
            sql("COMMIT")
        assert sql(f"SELECT count(*) FROM {name}_backup") == [(30,)]


def test_a_table_that_is_rebuilt_from_itself_loses_no_change(sql, other):
    sql("CREATE TABLE t AS FROM range(30)")
    for rebuild, change in [
        ("CREATE OR REPLACE TABLE t AS SELECT DISTINCT * FROM t", "INSERT INTO t VALUES (30)"),
        ("CREATE TABLE next AS FROM t; DROP TABLE t; ALTER TABLE next RENAME TO t", "DELETE FROM t WHERE range = 0"),
    ]:
        sql(f"BEGIN; {rebuild}")
        other(change)
        with conflict("after reading it"):
            sql("COMMIT")
    sql("BEGIN; CREATE OR REPLACE TABLE t AS FROM t")
    other("OPTIMIZE t")
    assert sql("COMMIT; SELECT min(range), max(range), count(*) FROM t") == [(1, 30, 30)]
