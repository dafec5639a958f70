"""Under serializable isolation, every history has a serial order."""

import random
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

SERIALIZABLE = "SET ducklake_isolation = 'serializable'"


@pytest.fixture(autouse=True)
def tables(attached, sql):
    sql("CREATE TABLE a AS FROM range(50); CREATE TABLE b AS FROM range(50); CREATE TABLE c AS FROM range(50)")
    sql("CREATE VIEW v AS FROM a; INSERT INTO a FROM range(50); INSERT INTO a VALUES (1)")


def test_write_skew_is_possible_only_by_default(sql, other, official_agrees):
    def skew():
        sql("BEGIN; INSERT INTO b SELECT count(*) FROM a")
        other("INSERT INTO a SELECT count(*) FROM b")
        sql("COMMIT")

    skew()
    sql(SERIALIZABLE)
    assert other("SELECT current_setting('ducklake_isolation')") == [("snapshot",)]
    with pytest.raises(duckdb.TransactionException, match='Transaction conflict.*read table "a"'):
        skew()
    sql("RESET ducklake_isolation")
    skew()
    official_agrees("a", "b")


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM a WHERE range = 3",
        "TRUNCATE a",
        "BEGIN; DELETE FROM a WHERE range BETWEEN 20 AND 40; OPTIMIZE a; COMMIT",
        "BEGIN; DELETE FROM a WHERE range BETWEEN 20 AND 40; CALL lake.flush_inlined_data(); COMMIT",
        "ALTER TABLE a RENAME TO z",
        "ALTER TABLE a ADD j INTEGER",
        "DROP TABLE a",
        "CREATE OR REPLACE VIEW v AS FROM c",
        "INSERT INTO a VALUES (-1); INSERT INTO c VALUES (1); CALL lake.expire_snapshots(versions => [7])",
    ],
)
def test_any_change_to_what_was_read_fails_a_writer(sql, other, change):
    sql(f"{SERIALIZABLE}; BEGIN; FROM v WHERE range < 30; INSERT INTO b VALUES (1)")
    other(change)
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql("COMMIT")


def test_nothing_else_fails_it(sql, other):
    sql(f"{SERIALIZABLE}; BEGIN; FROM a; FROM c VERSION AS OF 3; INSERT INTO b VALUES (-1)")
    other("DELETE FROM c; ALTER TABLE c ADD j INT; CREATE TABLE d (i INT); INSERT INTO b VALUES (-2); OPTIMIZE a")
    sql("COMMIT; BEGIN; FROM a")
    other("DELETE FROM a")
    assert sql("COMMIT; SELECT count(*) FROM b WHERE range < 0") == [(2,)]


def test_an_unknown_level_is_refused(sql):
    with pytest.raises(duckdb.InvalidInputException, match="'snapshot' or 'serializable'"):
        sql("SET ducklake_isolation = 'repeatable read'")


def test_concurrent_transactions_replay_in_the_order_of_their_commits(host, sql):
    """Each writes what it saw in one table to another, and so tells whether it would see the same when run alone."""
    for table in "abc":
        sql(f"CREATE OR REPLACE TABLE {table} (source VARCHAR, saw BIGINT)")

    def writer(seed):
        draw, commits = random.Random(seed), 0
        with host.cursor() as cursor:
            cursor.execute(f"USE lake; {SERIALIZABLE}")
            while commits < 10:
                source, target = draw.sample("abc", 2)
                try:
                    cursor.execute(f"INSERT INTO {target} SELECT '{source}', count(*) FROM {source}")
                    commits += 1
                except duckdb.TransactionException as error:
                    assert "Transaction conflict" in str(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(writer, range(4)))
    counts = dict.fromkeys("abc", 0)
    for _, target, source, saw in sorted(row for t in "abc" for row in sql(f"SELECT snapshot_id, '{t}', * FROM {t}")):
        assert saw == counts[source]
        counts[target] += 1
    assert sum(counts.values()) == 40


@pytest.mark.parametrize(("call", "body"), [("SELECT m()", "1"), ("FROM m()", "TABLE SELECT 1")])
def test_a_macro_counts_once_it_is_called(sql, other, call, body):
    sql(f"CREATE MACRO m() AS {body}; CREATE MACRO unused() AS 1; {SERIALIZABLE}; BEGIN; INSERT INTO b {call}")
    other("CREATE OR REPLACE MACRO unused() AS 2")
    sql(f"COMMIT; BEGIN; INSERT INTO b {call}")
    other(f"CREATE OR REPLACE MACRO m() AS {body} + 1")
    with pytest.raises(duckdb.TransactionException, match='read macro "m"'):
        sql("COMMIT")


@pytest.mark.parametrize("kind", ["postgres"])
def test_deletes_that_the_official_extension_logs_as_part_of_a_flush_are_found(lake, sql, official):
    official(f"{lake.attach()}; USE lake")
    for number, (deleted, began_earlier) in enumerate(
        [("false", False), ("i BETWEEN 120 AND 139", False), ("i BETWEEN 120 AND 139", True), ("i >= 100", False)]
    ):
        table = f"t{number}"
        sql(f"CREATE TABLE {table} AS SELECT range AS i FROM range(100); INSERT INTO {table} FROM range(100, 200)")
        sql(f"DELETE FROM {table} WHERE i >= 180; DELETE FROM {table} WHERE i = 3; INSERT INTO {table} VALUES (-1)")
        official(f"BEGIN; DELETE FROM {table} WHERE {deleted}")
        official(f"CALL ducklake_flush_inlined_data('lake', table_name => '{table}')")
        if began_earlier:
            sql("INSERT INTO c VALUES (1)")
        sql(f"{SERIALIZABLE}; BEGIN; INSERT INTO b SELECT sum(i) FROM {table}")
        official("COMMIT")
        if deleted == "false":
            sql("COMMIT")
        else:
            with pytest.raises(duckdb.TransactionException, match="Transaction conflict.*deleted from it"):
                sql("COMMIT")
