"""A table takes each file once, and finds the partition of one that no folder names."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def arrive(sql, lake, inbox):
    """Writes a file of 20 ids, and adds all files that are there."""
    sql(f"{lake.attach()}; CREATE TABLE lake.t (id BIGINT)")

    def arrive(name, first):
        sql(f"COPY (SELECT range AS id FROM range({first}, {first + 20})) TO '{inbox}/{name}.parquet'")
        sql(f"CALL lake.add_data_files('t', '{inbox}/*.parquet')")

    return arrive


def counts(sql):
    """Of rows and of distinct ids."""
    return sql("SELECT count(*), count(DISTINCT id) FROM lake.t")[0]


MOVES = {
    "nothing": "SELECT 1",
    "merge": "CALL lake.merge_adjacent_files()",
    "zorder": "CALL lake.optimize('t', zorder_by => ['id'])",
    "update": "UPDATE lake.t SET id = id",
    "restore": "DELETE FROM lake.t; CALL lake.restore_table('t', snapshot_version => 3)",
}


@pytest.mark.parametrize("move", MOVES)
def test_a_file_is_added_once_wherever_its_rows_have_moved(sql, lake, inbox, arrive, move):
    arrive("a", 0)
    arrive("b", 20)
    sql(MOVES[move])
    if move != "restore":
        sql("CALL lake.expire_snapshots(older_than => now())")
    sql(f"DETACH lake; {lake.attach()}")
    arrive("c", 40)
    assert counts(sql) == (60, 60)
    with pytest.raises(duckdb.InvalidInputException, match="already has the rows"):
        sql(f"CALL lake.add_data_files('t', '{inbox}/../inbox/a.parquet')")


@pytest.mark.parametrize("move", ["nothing", "merge", "zorder"])
def test_a_file_can_be_added_again_once_its_rows_are_gone(sql, arrive, move):
    arrive("a", 0)
    arrive("b", 20)
    sql(MOVES[move])
    sql("DELETE FROM lake.t WHERE id < 39")
    arrive("c", 40)
    assert counts(sql) == (41, 41)


def test_another_file_can_take_the_place_of_a_merged_one(sql, inbox, arrive):
    arrive("a", 0)
    arrive("b", 20)
    sql(f"CALL lake.merge_adjacent_files(); COPY (SELECT 99::BIGINT AS id) TO '{inbox}/a.parquet'")
    arrive("c", 40)
    assert counts(sql) == (61, 61)


def test_a_note_goes_with_its_file_or_its_table(sql, lake, arrive):
    noted = "SELECT parse_filename(path) FROM __ducklake_metadata_lake.ducklake_rs_added_file"
    arrive("outside", 0)
    lake.data_path.mkdir(exist_ok=True)
    sql(f"COPY (SELECT 99::BIGINT AS id) TO '{lake.data_path}/inside.parquet'")
    sql(f"CALL lake.add_data_files('t', '{lake.data_path}/inside.parquet')")
    sql("CALL lake.merge_adjacent_files(); CALL lake.cleanup_old_files(cleanup_all => true)")
    assert sql(noted) == [("outside.parquet",)]
    sql("DROP TABLE lake.t; CALL lake.expire_snapshots(older_than => now())")
    assert sql(noted) == []


def test_one_transaction_adds_a_file_once(sql, arrive):
    sql("BEGIN")
    arrive("a", 0)
    arrive("b", 20)
    sql("COMMIT")
    assert counts(sql) == (40, 40)


def test_of_two_rivals_one_adds_a_file(host, sql, inbox, arrive):
    rival = host.cursor()
    sql("BEGIN")
    arrive("a", 0)
    rival.execute(f"CALL lake.add_data_files('t', '{inbox}/a.parquet')")
    with pytest.raises(duckdb.TransactionException, match="conflict"):
        sql("COMMIT")
    arrive("b", 20)
    assert counts(sql) == (40, 40)


@pytest.mark.parametrize(
    ("key", "alike", "mixed"),
    [
        ("c", "'north'", "'north' || range"),
        ("c", "true", "range > 3"),
        ("c", "NULL::INTEGER", "if(range > 3, 1, NULL)"),
        ("c", "1.50", "if(range > 3, 1.50, 2.50)"),
        ("bucket(8, c)", "42", "range::INTEGER"),
        ("year(c), month(c)", "DATE '2031-03-04' + range::INTEGER", "DATE '2031-03-24' + range::INTEGER"),
        ("month(c)", "TIMESTAMPTZ '2031-03-04' + to_days(range)", "TIMESTAMPTZ '2031-03-04' + to_years(range)"),
    ],
)
def test_statistics_stand_in_for_folders(sql, lake, inbox, key, alike, mixed):
    for name, value in [("alike", alike), ("mixed", mixed)]:
        sql(f"COPY (SELECT {value} AS c FROM range(20)) TO '{inbox}/{name}.parquet'")
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM '{inbox}/alike.parquet' LIMIT 0")
    sql(f"ALTER TABLE lake.t SET PARTITIONED BY ({key}); INSERT INTO lake.t FROM '{inbox}/alike.parquet'")
    with pytest.raises(duckdb.InvalidInputException, match="do not show that all rows have one value"):
        sql(f"CALL lake.add_data_files('t', '{inbox}/mixed.parquet')")
    sql(f"CALL lake.add_data_files('t', '{inbox}/alike.parquet')")
    # Only files of one partition are merged.
    assert sql("SELECT files_processed, files_created FROM lake.merge_adjacent_files()") == [(2, 1)]
    assert sql("SELECT count(*) FROM lake.t") == [(40,)]


@pytest.mark.parametrize("folder", ["inbox/a=1", "data"])
def test_folders_are_needed_beside_others_and_under_the_data_path(sql, lake, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    sql(f"{lake.attach()}; CREATE TABLE lake.t (a INTEGER, b INTEGER) PARTITIONED BY (a, b)")
    sql(f"COPY (SELECT 1 AS a, 2 AS b) TO '{tmp_path}/{folder}/one.parquet'")
    with pytest.raises(duckdb.InvalidInputException, match="in no folder named"):
        sql(f"CALL lake.add_data_files('t', '{tmp_path}/{folder}/one.parquet')")
