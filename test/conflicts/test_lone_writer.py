"""A writer that has been alone keeps the statistics that it wrote, and must notice when it no longer is."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("overtaker", ["INSERT INTO t FROM range(100, 120)", "INSERT INTO t VALUES (119); CHECKPOINT"])
@pytest.mark.parametrize("attachment", ["lake", "second"])
def test_it_builds_on_the_statistics_of_a_rival(lake, sql, rival, overtaker, attachment):
    rival(f"{lake.attach(name='second')}; USE {attachment}")
    sql("CREATE TABLE t (n BIGINT)")
    for n in range(8):
        sql(f"INSERT INTO t VALUES ({n})")
    sql("BEGIN; INSERT INTO t VALUES (50)")
    rival(overtaker)
    sql("COMMIT")
    assert sql("SELECT count(*) - count(DISTINCT rowid), max(n), count_if(n = 50) FROM t") == [(0, 119, 1)]
    assert sql("FROM lake.verify(deep => true)") == []
