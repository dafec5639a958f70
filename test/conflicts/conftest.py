import duckdb
import pytest

from trust.sessions import roll_back, runner


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake")


@pytest.fixture
def rival(host):
    """Runs SQL on a second connection."""
    with host.cursor() as cursor:
        cursor.execute("USE lake")
        yield runner(cursor)


@pytest.fixture
def race(sql, rival):
    """Commits a transaction after a rival that began later. Returns the message of its conflict, or None."""

    def run(mine, theirs, rival=rival):
        sql(f"BEGIN; {mine}")
        rival(theirs)
        try:
            sql("COMMIT")
        except duckdb.TransactionException as error:
            roll_back(sql)
            assert "Transaction conflict" in str(error)
            return str(error)
        return None

    return run
