"""ducklake-dataframe is another implementation. It takes turns with an attachment that stays open throughout."""

import ducklake_pandas
import ducklake_polars as theirs
import polars
import pytest

pytestmark = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

INLINING = {"data_inlining_row_limit": 10}
ID = polars.col("id")


@pytest.fixture
def catalog(lake, catalog_url):
    return catalog_url if lake.kind == "postgres" else str(lake.catalog_file)


def frame(first, stop):
    return polars.DataFrame({"id": range(first, stop), "name": [f"row {i}" for i in range(first, stop)]})


def select(first, stop):
    return f"SELECT range AS id, 'row ' || range AS name FROM range({first}, {stop})"


@pytest.fixture
def turns(lake, catalog, sql):
    """Gives a function that has us or the other side change `t`, and then compares it with a plain table."""
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS {select(0, 30)}; CREATE TABLE memory.t AS FROM lake.t")

    def turn(statement, their_way=None):
        if their_way:
            their_way()
        else:
            sql(f"USE lake; {statement}")
        if not statement.startswith("CALL"):
            sql(f"USE memory; {statement}")
        assert sql("FROM lake.t ORDER BY ALL") == sql("FROM memory.t ORDER BY ALL"), statement
        assert sql("SELECT count(*), max(id) FROM lake.t") == sql("SELECT count(*), max(id) FROM memory.t"), statement
        # Its reader for Polars needs an older Polars than the other tools do.
        read_by_them = ducklake_pandas.read_ducklake(catalog, "t").itertuples(index=False, name=None)
        assert sorted(read_by_them) == sql("FROM memory.t ORDER BY ALL"), statement

    return turn


def test_taking_turns(catalog, turns, sql):
    def append(first, stop, **options):
        rows = frame(first, stop)
        turns(
            f"INSERT INTO t {select(first, stop)}",
            lambda: theirs.write_ducklake(rows, catalog, "t", mode="append", **options),
        )

    def delete(i):
        turns(f"DELETE FROM t WHERE id = {i}", lambda: theirs.delete_ducklake(catalog, "t", ID.eq(i), **INLINING))

    append(30, 33, **INLINING)
    turns(f"INSERT INTO t {select(33, 36)}")
    delete(31)
    delete(34)
    turns("UPDATE t SET name = 'ours' WHERE id >= 30")
    delete(3)
    append(100, 150)
    turns("DELETE FROM t WHERE id BETWEEN 100 AND 120")
    turns(
        "UPDATE t SET name = 'theirs' WHERE id IN (5, 32)",
        lambda: theirs.update_ducklake(catalog, "t", {"name": "theirs"}, ID.is_in([5, 32]), **INLINING),
    )

    # With a new schema version, it makes an inlined table and no further version.
    turns("CREATE VIEW v AS FROM t")
    append(200, 202, **INLINING)
    turns(f"INSERT INTO t {select(202, 204)}")
    turns("CALL flush_inlined_data()")
    turns("CALL rewrite_data_files('t', delete_threshold => 0)")
    turns(
        f"DELETE FROM t; INSERT INTO t {select(300, 302)}",
        lambda: theirs.write_ducklake(frame(300, 302), catalog, "t", mode="overwrite", **INLINING),
    )
    turns(f"INSERT INTO t {select(302, 340)}")
    turns("DELETE FROM t WHERE id = 300")
    assert sql("FROM lake.verify(deep => true)") == []


def test_its_delete_of_an_inlined_row_survives_our_flush(catalog, turns, sql):
    turns(f"INSERT INTO t {select(30, 33)}")
    sql("BEGIN; CALL lake.flush_inlined_data()")
    theirs.delete_ducklake(catalog, "t", ID.eq(31), **INLINING)
    sql("COMMIT")
    turns("DELETE FROM t WHERE id = 31", their_way=lambda: None)
    assert sql("SELECT id FROM lake.t AT (VERSION => 2) WHERE id >= 30 ORDER BY id") == [(30,), (31,), (32,)]
    assert sql("FROM lake.verify(deep => true)") == []


def test_its_own_kinds_of_change(catalog, turns, sql):
    theirs.set_ducklake_table_tag(catalog, "t", "comment", "from the other side")
    assert sql("SELECT comment FROM duckdb_tables() WHERE database_name = 'lake'") == [("from the other side",)]
    assert sql("SELECT map_keys(changes) FROM lake.snapshots() ORDER BY snapshot_id")[-1] == (["unknown"],)
    turns("INSERT INTO t VALUES (30, 'after')")
    turns("CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)")
    assert sql("SELECT count(*) FROM lake.snapshots()") == [(1,)]


def test_we_open_a_lake_that_it_created(lake, catalog, sql):
    rows = frame(0, 30).with_columns(seen=polars.datetime(2024, 1, 1 + ID, time_zone="UTC"))
    if lake.kind == "postgres":  # it creates only catalogs that are files
        sql(f"{lake.attach()}; DETACH lake")
    theirs.write_ducklake(rows, catalog, "t")
    theirs.write_ducklake(rows.head(2), catalog, "t", mode="append", **INLINING)
    theirs.write_ducklake(rows.tail(12), catalog, "t", mode="append")
    theirs.merge_adjacent_files_ducklake(catalog, "t")
    sql(f"ATTACH 'ducklake:{lake.target}' AS lake")
    assert sql("SELECT id FROM lake.t WHERE seen = '2024-01-02 00:00:00+00'") == [(1,), (1,)]
    assert sql("SELECT count(*), min(id), max(id) FROM lake.t") == [(44, 0, 29)]
    assert sql("SELECT count(*) FROM lake.t AT (VERSION => 2)") == [(30,)]
