import pytest

OFFICIAL_CLEANUP = (
    "CALL ducklake_expire_snapshots('lake', older_than => now() + INTERVAL 1 DAY); "
    "CALL ducklake_cleanup_old_files('lake', cleanup_all => true); "
    "CALL ducklake_delete_orphaned_files('lake', cleanup_all => true)"
)


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake")


@pytest.fixture
def version(sql):
    return lambda: sql("FROM lake.current_snapshot()")[0][0]


@pytest.fixture
def other(host):
    """Runs SQL on a second connection."""
    with host.cursor() as cursor:
        cursor.execute("USE lake")
        yield lambda text: cursor.execute(text).fetchall()


@pytest.fixture
def official_agrees(lake, sql, official):
    """Checks that the official extension reads these tables as we do, also after it has expired and cleaned up."""

    def check(*tables):
        queries = [f"SELECT rowid, typeof(r), r::VARCHAR FROM lake.{table} r ORDER BY 1" for table in tables]
        ours = list(map(sql, queries))
        assert sql("FROM lake.verify(deep => true)") == []
        sql("USE memory; DETACH lake")
        official(lake.attach())
        assert list(map(official, queries)) == ours
        official(OFFICIAL_CLEANUP)
        assert list(map(official, queries)) == ours
        official("DETACH lake")
        sql(f"{lake.attach()}; USE lake")
        assert list(map(sql, queries)) == ours
        assert sql("FROM lake.verify(deep => true)") == []

    return check
