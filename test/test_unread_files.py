"""Some statements need the catalog alone. The data files are spoilt here, so opening one would be an error."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def spoilt_files(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t (part INTEGER, i INTEGER); ALTER TABLE t SET PARTITIONED BY (part)")
    sql("INSERT INTO t SELECT range // 100, range FROM range(300)")
    for file in lake.files():
        file.write_bytes(bytes(file.stat().st_size))


def test_count_min_and_max(sql):
    assert sql("SELECT count(*) FROM t") == [(300,)]
    assert sql("SELECT min(i), max(i) FROM t") == [(0, 299)]


@pytest.mark.parametrize(
    ("statement", "deleted"),
    [("TRUNCATE t", 300), ("DELETE FROM t WHERE part = 1", 100), ("DELETE FROM t WHERE i < 200", 200)],
)
def test_deleting_whole_files(sql, statement, deleted):
    assert sql(statement) == [(deleted,)]
    assert sql("SELECT count(*) FROM t") == [(300 - deleted,)]
