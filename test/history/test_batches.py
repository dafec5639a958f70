"""Each batch is loaded once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def table(attached, sql):
    sql("CREATE TABLE t (batch INTEGER)")


def load(number, app="feed"):
    return f"BEGIN; CALL lake.claim_batch('{app}', {number}); INSERT INTO t VALUES ({number})"


def test_a_claim_commits_or_rolls_back_with_its_transaction(sql, other, official_agrees):
    sql(f"{load(1)}; ROLLBACK; {load(1)}")
    assert (sql("FROM lake.batches()"), other("FROM lake.batches()")) == ([("feed", 1)], [])
    sql(f"COMMIT; {load(5)}; COMMIT; CALL lake.claim_batch('alone', -3)")
    official_agrees("t")
    assert sql("SELECT app, batch FROM lake.batches()") == [("alone", -3), ("feed", 5)]


@pytest.mark.parametrize("number", [4, 5])
def test_a_repeated_claim_fails_at_once_and_ends_the_transaction(sql, number):
    sql(f"{load(5)}; COMMIT; BEGIN; INSERT INTO t VALUES (0)")
    with pytest.raises(duckdb.ConstraintException, match=f"Batch {number} of 'feed' is already committed"):
        sql(f"CALL lake.claim_batch('feed', {number})")
    sql("COMMIT")
    assert sql("FROM t") == [(5,)]


@pytest.mark.parametrize("rival", [1, 2])
def test_of_two_racing_claims_one_commits(sql, other, rival):
    sql(load(2))
    other(f"{load(rival)}; COMMIT")
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql("COMMIT")
    assert sql("FROM t") == [(rival,)]


def test_a_claim_fails_if_the_transaction_has_missed_a_batch(sql, other):
    sql("BEGIN; FROM t")
    other(f"{load(1)}; COMMIT")
    with pytest.raises(duckdb.TransactionException, match="committed its batch 1"):
        sql("CALL lake.claim_batch('feed', 2)")


def test_applications_do_not_meet(sql, other):
    sql(load(1))
    other(f"{load(1, 'second')}; COMMIT")
    assert sql("COMMIT; SELECT count(*) FROM lake.batches()") == [(2,)]


def test_many_loaders_load_each_batch_once(host, sql):
    def loader(_):
        with host.cursor() as cursor:
            while (
                last := cursor.execute("USE lake; SELECT coalesce(max(batch), 0) FROM batches()").fetchone()[0]
            ) < 15:
                try:
                    cursor.execute(load(last + 1))
                except (duckdb.ConstraintException, duckdb.TransactionException):
                    cursor.execute("ROLLBACK")
                    continue
                try:
                    cursor.execute("COMMIT")
                except duckdb.TransactionException as error:
                    assert "Transaction conflict" in str(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(loader, range(4)))
    assert sql("FROM t ORDER BY ALL") == [(number,) for number in range(1, 16)]


MISTAKES = [
    "INSERT INTO t (missing) VALUES (1)",
    "INSERT INTO missing VALUES (1)",
    "INSERT INTO t VALUS (1)",
    "RESTORE t VERSION AS OF ?",
]


def end(sql):
    """Ends the transaction as a script would that takes no notice of errors."""
    with suppress(duckdb.TransactionException):
        sql("COMMIT")


def test_a_claim_does_not_commit_after_any_error(host, sql):
    claim = "CALL lake.claim_batch('feed', 1)"
    for mistake in MISTAKES:
        for before, after in [(claim, "SELECT 1"), ("FROM t", claim)]:
            sql(f"BEGIN; {before}")
            with pytest.raises(duckdb.Error):
                sql(mistake)
            with suppress(duckdb.TransactionException):
                sql(after)
            end(sql)
            assert sql("FROM lake.batches()") == [], mistake
    preparations = [lambda: host.executemany("INSERT INTO t (missing) VALUES (?)", [[1]])]
    if duckdb.__version__ < "2":  # later versions hide this error from the transaction
        preparations.append(lambda: host.sql("FROM u"))
    for prepare in preparations:
        sql(f"BEGIN; {claim}")
        with pytest.raises((duckdb.BinderException, duckdb.CatalogException)):
            prepare()
        end(sql)
        assert sql("FROM lake.batches()") == []
    assert sql(f"{load(1)}; COMMIT; FROM lake.batches()") == [("feed", 1)]


def test_errors_elsewhere_leave_a_claim_alone(sql, other):
    with pytest.raises(duckdb.ParserException):
        sql("SELEC 1")
    sql(load(1))
    with pytest.raises(duckdb.BinderException):
        other(MISTAKES[0])
    assert sql("FROM t VERSION AS OF 1") == []
    assert sql("COMMIT; FROM lake.batches()") == [("feed", 1)]
