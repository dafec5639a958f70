import pytest

from scripts.hosts import connect
from trust.sessions import runner


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake")


@pytest.fixture(params=[0, 10], ids=["files", "inlined"])
def either_storage(request, attached, sql):
    sql(f"CALL lake.set_option('data_inlining_row_limit', {request.param})")


@pytest.fixture
def reattach(lake, sql):
    return lambda: sql(f"USE memory; DETACH lake; {lake.attach()}; USE lake")


@pytest.fixture
def second(extension, lake, host):
    """Runs SQL in another attachment, or on another connection where the catalog admits only one."""
    with host.cursor() if lake.kind == "duckdb" else connect(extension, lake.kind) as connection:
        connection.execute("USE lake" if lake.kind == "duckdb" else f"{lake.attach()}; USE lake")
        yield runner(connection)


@pytest.fixture
def officially(lake, sql, official):
    """Runs SQL in the official extension, while we are detached."""

    def run(text):
        sql("USE memory; DETACH lake")
        official(f"{lake.attach()}; USE lake")
        try:
            return official(text)
        finally:
            official("USE memory; DETACH lake")
            sql(f"{lake.attach()}; USE lake")

    return run
