import pytest


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake")


@pytest.fixture
def settle(lake, sql):
    """DETACH waits for the worker."""
    return lambda: sql(f"USE memory; DETACH lake; {lake.attach()}; USE lake")


@pytest.fixture
def health(sql):
    def of(table, columns):
        [row] = sql(f"SELECT {columns} FROM lake.health() WHERE table_name = '{table}'")
        return row if len(row) > 1 else row[0]

    return of


@pytest.fixture
def by_hand(sql):
    """Leaves maintenance to calls of `maintain`, so that a test knows when it runs."""
    sql("CALL lake.set_option('auto_maintenance', false)")
