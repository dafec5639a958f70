"""Tags name snapshots, and vacuum frees what no tag or recent snapshot needs."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture
def three_versions(sql):
    sql("CREATE TABLE t AS FROM range(100); CREATE OR REPLACE TABLE t AS FROM range(200)")
    sql("CREATE OR REPLACE TABLE t AS FROM range(300)")


def test_a_tag_names_a_snapshot_and_adds_none(three_versions, lake, sql, version):
    sql("CALL lake.create_tag('it''s new'); CALL lake.create_tag('first', snapshot_version => 1)")
    assert (sql("SELECT name, snapshot_id FROM lake.tags()"), version()) == ([("first", 1), ("it's new", 3)], 3)
    assert sql("SELECT count(*) FROM t AT (VERSION => 'first')") == [(100,)]
    assert sql("SELECT count(*) FROM t AT (VERSION => '2')") == [(200,)]
    sql("USE memory; DETACH lake; " + lake.attach("SNAPSHOT_VERSION 'first'"))
    assert sql("SELECT count(*) FROM lake.t") == [(100,)]


def test_bad_tags_are_refused(three_versions, sql):
    sql("CALL lake.create_tag('taken')")
    for statement, message in [
        ("CALL lake.create_tag('taken', snapshot_version => 1)", "already exists"),
        ("CALL lake.create_tag('12')", "cannot be empty or a number"),
        ("CALL lake.create_tag('')", "cannot be empty or a number"),
        ("CALL lake.create_tag('late', snapshot_version => 9)", "No snapshot found"),
        ("CALL lake.drop_tag('absent')", "does not exist"),
        ("FROM t VERSION AS OF 'absent'", "no such tag"),
    ]:
        with pytest.raises(duckdb.Error, match=message):
            sql(statement)
    assert sql("SELECT name, snapshot_id FROM lake.tags()") == [("taken", 3)]


def test_tags_belong_to_their_transaction(three_versions, sql, other):
    sql("BEGIN; CALL lake.create_tag('undone'); ROLLBACK")
    sql("BEGIN; INSERT INTO t VALUES (1); CALL lake.create_tag('loaded')")
    assert other("FROM lake.tags()") == []
    sql("COMMIT; BEGIN; CALL lake.create_tag('raced')")
    other("CALL lake.create_tag('raced', snapshot_version => 1)")
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql("COMMIT")
    assert sql("SELECT name, snapshot_id FROM lake.tags()") == [("loaded", 4), ("raced", 1)]


def test_a_snapshot_that_expires_meanwhile_gets_no_tag(three_versions, sql, other):
    sql("BEGIN; CALL lake.create_tag('late', snapshot_version => 1)")
    other("CALL lake.expire_snapshots(versions => [1])")
    with pytest.raises(duckdb.TransactionException, match="expired its snapshot"):
        sql("COMMIT")


def test_our_expiry_keeps_a_tag_and_the_official_one_is_explained(three_versions, sql, official_agrees):
    sql("CALL lake.create_tag('first', snapshot_version => 1); CALL lake.expire_snapshots(versions => [0, 1, 2])")
    assert sql("SELECT snapshot_id FROM lake.snapshots()") == [(1,), (3,)]
    official_agrees("t")
    with pytest.raises(duckdb.InvalidInputException, match="Tag 'first' names snapshot 1, which has expired"):
        sql("FROM t AT (VERSION => 'first')")
    assert sql("SELECT snapshot_time FROM lake.tags()") == [(None,)]


def test_vacuum_frees_what_only_old_snapshots_need(three_versions, lake, sql, official_agrees):
    sql("CALL lake.create_tag('first', snapshot_version => 1)")
    sizes = {path: path.stat().st_size for path in lake.files()}
    assert sql("CALL lake.vacuum()") == [(0, 0, 0)]
    foreseen = sql("CALL lake.vacuum(retain => INTERVAL 0 SECONDS, dry_run => true)")
    assert (lake.files(), sql("SELECT count(*) FROM lake.snapshots()")) == (sizes.keys(), [(4,)])
    done = sql("CALL lake.vacuum(retain => INTERVAL 0 SECONDS)")
    [gone] = sizes.keys() - lake.files()
    assert foreseen == done == [(2, 1, sizes[gone])]
    assert sql("SELECT count(*) FROM t VERSION AS OF 'first'") == [(100,)]
    assert sql("CALL lake.drop_tag('first'); CALL lake.vacuum(retain => INTERVAL 0 SECONDS)")[0][:2] == (1, 1)
    official_agrees("t")


def test_a_time_among_expired_snapshots_is_not_answered_from_a_tagged_one(three_versions, sql):
    def rows_at(time):
        return sql(f"SELECT count(*) FROM t AT (TIMESTAMP => TIMESTAMPTZ '{time}')")

    _, first, second, third = (time for (time,) in sql("SELECT snapshot_time FROM lake.snapshots() ORDER BY 1"))
    assert rows_at(second) == [(200,)]
    sql("CALL lake.create_tag('first', snapshot_version => 1); CALL lake.vacuum(retain => INTERVAL 0 SECONDS)")
    with pytest.raises(duckdb.InvalidInputException, match="followed snapshot 1 and has expired"):
        rows_at(second)
    assert [rows_at(first), rows_at(third), rows_at("2999-01-01")] == [[(100,)], [(300,)], [(300,)]]


def test_vacuum_retains_a_week(three_versions, lake, sql):
    [(old, recent)] = sql("SELECT (now() - INTERVAL 8 DAYS)::VARCHAR, (now() - INTERVAL 6 DAYS)::VARCHAR")
    sql("USE memory; DETACH lake")
    for time, ids in [(old, "0, 1, 2"), (recent, "3")]:
        lake.catalog_sql(f"UPDATE ducklake_snapshot SET snapshot_time = '{time}' WHERE snapshot_id IN ({ids})")
    assert sql(f"{lake.attach()}; CALL lake.vacuum()")[0][:2] == (2, 1)


def test_vacuum_refuses_what_it_cannot_keep(sql):
    with pytest.raises(duckdb.BinderException, match="negative"):
        sql("CALL lake.vacuum(retain => -INTERVAL 1 DAY)")
    with pytest.raises(duckdb.BinderException, match="inside a transaction"):
        sql("BEGIN; CALL lake.vacuum()")
