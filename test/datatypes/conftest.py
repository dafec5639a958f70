import pytest


@pytest.fixture
def attach(lake, sql):
    """Attaches the lake anew, so that nothing is cached. A new one gets the given format."""

    def attach(version="1.1"):
        option = f"DUCKLAKE_VERSION '{version}'"
        sql(f"USE memory; DETACH DATABASE IF EXISTS lake; {lake.attach(option)}; USE lake")

    return attach


@pytest.fixture
def catalog_sql(lake, sql, attach):
    """Runs a statement on the catalog itself, between two attachments."""

    def catalog_sql(statement, version="1.1"):
        sql("USE memory; DETACH lake")
        rows = lake.catalog_sql(statement)
        attach(version)
        return rows

    return catalog_sql
