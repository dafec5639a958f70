"""A failed statement, a rollback and a conflict leave no file and no catalog row."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

# It fails late, when earlier rows have reached a file.
FAILING_ROWS = "SELECT range AS i, if(range < 299000, range % 2, error('late failure')) AS part FROM range(300000)"
WRITES = [
    "INSERT INTO t SELECT range, range % 2 FROM range(1000, 1100)",
    "INSERT INTO t VALUES (2000, 0)",
    "UPDATE t SET part = 5 WHERE i < 50",
    "DELETE FROM t WHERE i < 80",
    "CREATE TABLE created AS FROM t",
]


@pytest.fixture
def state(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t (i BIGINT NOT NULL, part BIGINT)")
    sql("ALTER TABLE t SET PARTITIONED BY (part); INSERT INTO t SELECT range, range % 2 FROM range(200)")

    def observe():
        names = ["snapshot", "table", "column", "data_file", "delete_file", "table_stats", "inlined_data_tables"]
        rows = [sql(f"FROM __ducklake_metadata_lake.ducklake_{name} ORDER BY ALL") for name in names]
        return lake.files(), rows, sql("FROM t ORDER BY ALL")

    return observe


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"INSERT INTO t {FAILING_ROWS}", "late failure"),
        (f"CREATE TABLE created AS {FAILING_ROWS}", "late failure"),
        ("INSERT INTO t SELECT nullif(range, 299000), 0 FROM range(300000)", "NOT NULL"),
        ("UPDATE t SET i = nullif(i, 199)", "NOT NULL"),
        (
            f"MERGE INTO t USING ({FAILING_ROWS}) USING (i) WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT",
            "late",
        ),
    ],
    ids=["insert", "create", "constraint", "update", "merge"],
)
def test_failed_statement(state, sql, statement, message):
    before = state()
    with pytest.raises(duckdb.Error, match=message):
        sql(statement)
    assert state() == before


def test_rollback(state, sql):
    before = state()
    sql("; ".join(["BEGIN", *WRITES, "ROLLBACK"]))
    assert state() == before


def test_connection_closed_in_a_transaction(state, host):
    before = state()
    with host.cursor() as leaving:
        leaving.execute("; ".join(["USE lake", "BEGIN", *WRITES]))
    assert state() == before


def test_conflict(state, lake, host, sql):
    files = lake.files()
    with host.cursor() as loser:
        loser.execute("; ".join(["USE lake", "BEGIN", *WRITES]))
        sql("DELETE FROM t WHERE i = 0")
        _, *after_winner = state()
        with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
            loser.execute("COMMIT")
    assert state() == (files, *after_winner)


def test_missing_data_file_is_named_and_spares_other_tables(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.broken AS FROM range(100)")
    [file] = lake.files()
    sql("CREATE TABLE lake.whole AS FROM range(100)")
    file.unlink()
    with pytest.raises(duckdb.IOException, match=file.name):
        sql("FROM lake.broken")
    assert sql("SELECT sum(range) FROM lake.whole") == [(4950,)]
