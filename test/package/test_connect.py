import duckdb
import pandas
import pytest

import ducklake_rs

pytestmark = pytest.mark.usefixtures("empty_home")

NO_DOWNLOADS = {"autoinstall_known_extensions": False}


@pytest.fixture
def restores_connect(monkeypatch):
    monkeypatch.setattr(duckdb, "connect", duckdb.connect)


def has_extension(connection):
    return connection.execute("SELECT current_setting('ducklake_metadata_cache_size')").fetchall() == [("1GB",)]


def test_connect_takes_a_file_and_settings(tmp_path):
    with ducklake_rs.connect(tmp_path / "own.duckdb", config=NO_DOWNLOADS | {"threads": 1}) as connection:
        assert has_extension(connection)
        assert connection.execute("SELECT current_database(), current_setting('threads')").fetchall() == [("own", 1)]
    with ducklake_rs.connect(tmp_path / "own.duckdb", read_only=True, config=NO_DOWNLOADS) as connection:
        assert has_extension(connection)
        with pytest.raises(duckdb.Error, match="read-only"):
            connection.execute("CREATE TABLE t (i INTEGER)")


def test_connect_opens_a_lake(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS i; DETACH lake")
    with ducklake_rs.connect(f"ducklake:{lake.target}", config=NO_DOWNLOADS) as connection:
        connection.execute("INSERT INTO t VALUES (2)")
    with ducklake_rs.connect(f"ducklake:{lake.target}", read_only=True, config=NO_DOWNLOADS) as connection:
        assert connection.execute("SELECT sum(i) FROM lake.t").fetchall() == [(3,)]
        with pytest.raises(duckdb.Error, match="read-only"):
            connection.execute("DELETE FROM t")


def test_every_value_of_an_object_column_counts_for_its_type(tmp_path):
    frame = pandas.DataFrame({"n": pandas.Series([1] * 3001 + [2.75] + [1] * 3000, dtype=object)})
    with ducklake_rs.connect(config=NO_DOWNLOADS) as connection:
        connection.execute(f"ATTACH 'ducklake:sqlite:{tmp_path}/c.sqlite' AS lake (DATA_PATH '{tmp_path}/data/')")
        connection.register("frame", frame)
        connection.execute("USE lake; CREATE TABLE t (n DOUBLE); CALL lake.append('t', 'frame')")
        assert connection.execute("SELECT max(n), count(*) FROM t").fetchall() == [(2.75, 6002)]


def test_load_keeps_a_sample_size_that_was_chosen():
    with duckdb.connect(config=NO_DOWNLOADS | {"allow_unsigned_extensions": True}) as connection:
        connection.execute("SET pandas_analyze_sample = 50")
        ducklake_rs.load(connection)
        assert connection.execute("SELECT current_setting('pandas_analyze_sample')").fetchall() == [(50,)]


def test_load_may_be_repeated():
    with duckdb.connect(config=NO_DOWNLOADS | {"allow_unsigned_extensions": True}) as connection:
        ducklake_rs.load(connection)
        ducklake_rs.load(connection.cursor())
        assert has_extension(connection)


def test_load_names_the_ways_to_allow_an_unsigned_extension():
    with duckdb.connect(config=NO_DOWNLOADS) as connection, pytest.raises(duckdb.Error, match="ducklake_rs.connect"):
        ducklake_rs.load(connection)


def test_another_duckdb_version_is_told_the_supported_ones(monkeypatch, tmp_path):
    supported = duckdb.__version__
    monkeypatch.setattr(duckdb, "__version__", "1.4.0")
    with pytest.raises(ImportError, match=f"built for DuckDB .*{supported}.* this is DuckDB 1.4.0"):
        ducklake_rs.connect(tmp_path / "own.duckdb")
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("restores_connect")
def test_load_on_connect_serves_later_connections_to_one_file(tmp_path):
    ducklake_rs.load_on_connect()
    ducklake_rs.load_on_connect()
    path = str(tmp_path / "own.duckdb")
    with duckdb.connect(database=path, config=NO_DOWNLOADS) as one, duckdb.connect(path, False, NO_DOWNLOADS) as two:
        assert has_extension(one)
        assert has_extension(two)
    assert duckdb.connect(":default:").execute("SELECT 1").fetchall() == [(1,)]
