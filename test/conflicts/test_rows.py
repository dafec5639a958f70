"""Changes to different rows commit, wherever the rows are and whoever moves them. Changes to one row do not."""

import itertools

import pytest

from trust.sessions import check_no_stray_files

pytestmark = pytest.mark.ours_only

# Two files and inlined rows.
SETUP = """
CREATE OR REPLACE TABLE t AS SELECT range AS id, 0 AS n FROM range(100);
INSERT INTO t SELECT range, 0 FROM range(100, 200);
INSERT INTO t SELECT range, 0 FROM range(200, 208)
"""
IDS = range(208)
# Each pair is disjoint, and shares files and runs of inlined rows.
SHARES = {
    "few": ([1, 101, 201], [2, 102, 202]),
    "many": ([i for i in IDS if i % 4 == 1], [i for i in IDS if i % 4 == 2]),
    "few beside many": ([1, 101, 201], [i for i in IDS if i % 4 == 2]),
    "many beside few": ([i for i in IDS if i % 4 == 1], [2, 102, 202]),
    "the rest of a file": ([i for i in range(100) if i != 2], [2]),
    "a file beside another": (list(range(100)), list(range(100, 200))),
}
UPKEEP = {
    "nothing": "SELECT 1",
    "flush": "CALL ducklake_flush_inlined_data('lake')",
    "merge": "CALL ducklake_flush_inlined_data('lake'); CALL ducklake_merge_adjacent_files('lake')",
    "rewrite": "CALL ducklake_rewrite_data_files('lake', delete_threshold => 0)",
    "optimize": "OPTIMIZE t",
    "z-order": "OPTIMIZE t ZORDER BY (n, id)",
    "all and cleanup": "CALL lake.merge_adjacent_files(); OPTIMIZE t; CALL lake.cleanup_old_files(cleanup_all => true)",
}


def update(ids, amount):
    return f"UPDATE t SET n = n + {amount} WHERE id IN {ids}"


def expected(*changes):
    return [(i, i, sum(amount for ids, amount in changes if i in ids)) for i in IDS]


def rows(sql, back=0):
    [(version,)] = sql("FROM lake.current_snapshot()")
    return sql(f"SELECT rowid, id, n FROM t AT (VERSION => {version - back}) ORDER BY id")


@pytest.mark.parametrize("upkeep", UPKEEP)
def test_different_rows_both_commit(lake, sql, race, upkeep):
    for (mine, theirs), order in itertools.product(SHARES.values(), [1, -1]):
        sql(SETUP)
        assert race(update(mine, 1), "; ".join([update(theirs, 10), UPKEEP[upkeep]][::order])) is None
        assert rows(sql) == sql("SELECT rowid, id, n FROM t ORDER BY id") == expected((mine, 1), (theirs, 10))
        assert rows(sql, back=1) == expected((theirs, 10))
        assert sql("SELECT count(*) FROM t") == [(len(IDS),)]
    check_no_stray_files(lake, sql)


@pytest.mark.parametrize("upkeep", UPKEEP)
def test_one_row_conflicts_wherever_it_has_moved(sql, race, upkeep):
    for shared, size, order in itertools.product([5, 205], [1, 50], [1, -1]):
        sql(SETUP)
        theirs = [shared, *range(140, 139 + size)]
        message = race(
            update([shared, *range(6, 5 + size)], 1), "; ".join([update(theirs, 10), UPKEEP[upkeep]][::order])
        )
        assert 'table "t"' in message and f"rowid = {shared}" in message and "snapshot " in message
        assert rows(sql) == expected((theirs, 10))


def test_a_conflict_names_the_snapshot_and_the_row(sql, race):
    sql("CREATE TABLE accounts AS SELECT 'a' || range AS owner, 0 AS n FROM range(50)")
    message = race("DELETE FROM accounts WHERE owner = 'a7'", "UPDATE accounts SET n = 1 WHERE owner = 'a7'")
    assert 'table "accounts"' in message
    assert "snapshot 2 changed or deleted the row with owner = 'a7', rowid = 7" in message


@pytest.mark.parametrize("rows", [1, 100], ids=["inlined", "in a file"])
def test_a_file_whose_rows_were_all_updated_is_no_rewritten_one(sql, race, rows):
    sql(f"CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range({rows}); {UPKEEP['flush']}")
    sql("INSERT INTO t SELECT range, 0 FROM range(100, 200); DELETE FROM t WHERE id = 150")
    theirs = f"BEGIN; {update(list(range(100)), 10)}; {UPKEEP['rewrite']}; COMMIT; {UPKEEP['flush']}"
    assert race(update([0], 1), theirs)
    assert sql("SELECT n FROM t WHERE id = 0") == [(10,)]


@pytest.mark.parametrize("upkeep", [name for name in UPKEEP if name not in ("nothing", "all and cleanup")])
def test_maintenance_takes_over_the_deletions_of_rivals(lake, sql, race, official, upkeep):
    for _, theirs in SHARES.values():
        sql(f"{SETUP}; {update([50], 100)}" if upkeep == "rewrite" else SETUP)
        earlier = [([50], 100)] if upkeep == "rewrite" else []
        assert race(UPKEEP[upkeep], update(theirs, 10)) is None
        assert rows(sql) == rows(sql, back=1) == expected(*earlier, (theirs, 10))
        assert rows(sql, back=2) == expected(*earlier)
    ours = sql("SELECT rowid, id, n FROM t ORDER BY id")
    check_no_stray_files(lake, sql)
    sql("USE memory; DETACH lake")
    official(lake.attach())
    assert official("SELECT rowid, id, n FROM lake.t ORDER BY id") == ours
    assert official("SELECT count(*) FROM lake.t") == [(len(IDS),)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("upkeep", ["nothing", "merge", "rewrite"])
def test_the_official_extension_s_commits_are_judged_by_row(lake, sql, race, official, upkeep):
    official(f"{lake.attach()}; USE lake")
    for mine, theirs in SHARES.values():
        # Its merge renumbers the rows of a file that an UPDATE wrote, and may renumber those that it has just flushed.
        sql(f"{SETUP}; {UPKEEP['flush']}" if upkeep == "merge" else SETUP)
        assert race(update(mine, 1), f"{UPKEEP[upkeep]}; {update(theirs, 10)}", official) is None
        assert rows(sql) == official("SELECT rowid, id, n FROM t ORDER BY id") == expected((mine, 1), (theirs, 10))
        assert race(update(mine, 1), update(mine[:1], 1), official)


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("is_flushed", [False, True])
@pytest.mark.parametrize("cause", ["ALTER TABLE t SET SORTED BY (k DESC)", "SELECT 1"], ids=["sorted", "with gaps"])
def test_a_deletion_never_follows_an_id_that_the_official_extension_has_reassigned(
    lake, sql, race, official, cause, is_flushed
):
    flush = UPKEEP["flush"]
    official(
        f"{lake.attach()}; USE lake; CREATE TABLE t (k BIGINT); {cause}; CALL lake.set_option('sort_on_insert', false)"
    )
    official(f"INSERT INTO t FROM range(5); {flush}; INSERT INTO t VALUES (5); INSERT INTO t FROM range(100, 120)")
    official("INSERT INTO t FROM range(6, 10); DELETE FROM t WHERE k >= 100")
    if is_flushed:
        official(flush)
    conflict = race("DELETE FROM t WHERE k IN (0, 5)", UPKEEP["merge"], official)
    assert sql("FROM t ORDER BY k") == [(k,) for k in range(10) if conflict or k not in (0, 5)]


def test_a_deletion_of_more_rows_than_are_held_at_once(sql, race):
    sql("CREATE TABLE t AS SELECT range AS id FROM range(1500000); DELETE FROM t WHERE id % 3 = 0")
    assert race("DELETE FROM t WHERE id % 3 = 1 AND id > 1", "DELETE FROM t WHERE id = 2") is None
    sql(f"DELETE FROM t WHERE id = 1; {UPKEEP['flush']}")
    counts = [sql(f"SELECT count(*) FILTER (id >= 0), count(*) FROM t AT (VERSION => {at})")[0] for at in range(2, 7)]
    assert counts == [(count, count) for count in (1_000_000, 999_999, 500_000, 499_999, 499_999)]
    assert sql("SELECT DISTINCT id % 3 FROM t") == [(2,)]


@pytest.mark.parametrize(
    ("alteration", "columns"),
    [
        ("ALTER TABLE t ADD c INT DEFAULT 7", "id, s.a, c - 7"),
        ("ALTER TABLE t ADD s.b INT", "id, s.a, coalesce(s.b, 0)"),
        ("ALTER TABLE t RENAME id TO key; ALTER TABLE t RENAME s.a TO z", "key, s.z, 0"),
        ("COMMENT ON TABLE t IS 'x'; COMMENT ON COLUMN t.id IS 'y'", "id, s.a, 0"),
    ],
)
@pytest.mark.parametrize("count", [2, 50])
def test_rows_commit_beside_additions_to_the_definition(sql, race, alteration, columns, count):
    sql("CREATE TABLE t AS SELECT -1 AS id, {'a': 5} AS s")
    mine = f"UPDATE t SET s = {{'a': -1}}; INSERT INTO t SELECT range, {{'a': range}} FROM range({count})"
    assert race(mine, alteration) is None
    assert sql(f"SELECT {columns} FROM t ORDER BY 1") == [(i, i, 0) for i in range(-1, count)]
    assert sql("FROM lake.verify(deep => true)") == []


@pytest.mark.parametrize("alteration", ["ALTER n SET NOT NULL", "DROP n", "ALTER n TYPE BIGINT"])
def test_a_transaction_s_rows_conflict_with_other_alterations(sql, race, alteration):
    sql("CREATE TABLE t AS SELECT 1 AS id, 1 AS n")
    message = race("INSERT INTO t VALUES (2, NULL)", f"ALTER TABLE t {alteration}")
    assert "altered it" in message and "snapshot 2" in message


def test_expiry_fails_only_what_it_leaves_in_doubt(sql, race):
    expire = "CALL lake.expire_snapshots(older_than => now() + INTERVAL 1 DAY)"
    sql(SETUP)
    assert race(update([5], 1), f"{update([6], 1)}; {update([7], 1)}; {expire}") is None
    assert race(update([10], 1), f"{update([10], 1)}; OPTIMIZE t; {update([7], 1)}; {expire}")
    assert "expired" in race(
        "DELETE FROM t WHERE id = 900; INSERT INTO t VALUES (900, 0)",
        f"{SETUP.split(';')[1]}; {update([7], 1)}; {expire}",
    )


def test_the_table_s_count_covers_the_rows_that_a_merge_takes_over_as_deleted(sql, race):
    sql("CREATE TABLE t AS SELECT range AS id FROM range(20); INSERT INTO t FROM range(20, 40)")
    assert race("CALL lake.merge_adjacent_files()", "DELETE FROM t WHERE id < 20") is None
    [(count,)] = sql("SELECT record_count FROM __ducklake_metadata_lake.ducklake_table_stats")
    assert count >= 40
    assert sql("SELECT min(id), count(*) FROM t") == [(20, 20)]
