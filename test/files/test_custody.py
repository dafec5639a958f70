"""Maintenance deletes no file of a user's, and none of another lake's."""

import shutil

import pytest

from scripts.catalogs import scratch_lake
from scripts.s3 import scratch_bucket

pytestmark = pytest.mark.ours_only
SWEEP_ALL = "SELECT parse_filename(path) FROM lake.delete_orphaned_files(cleanup_all => true)"
FREE_ALL = f"CALL lake.vacuum(retain => INTERVAL 0 DAYS); CALL lake.cleanup_old_files(cleanup_all => true); {SWEEP_ALL}"


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT range AS i FROM range(100)")


def save(sql, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sql(f"COPY (SELECT range AS i FROM range(100, 150)) TO '{path}'")
    return path


def test_the_default_sweep_takes_only_what_the_lake_wrote(lake, sql, let_days_pass):
    for name in ["mine.parquet", "exports/mine.parquet", "main/mine.parquet", "main/t/mine.parquet"]:
        save(sql, lake.data_path / name)
    kept = lake.files()
    sql("BEGIN; INSERT INTO t FROM range(100); CALL lake.stage_files('t'); ROLLBACK")
    assert len(lake.files()) == len(kept) + 1
    let_days_pass()
    sql("CHECKPOINT")
    assert lake.files() == kept


def test_a_chosen_cutoff_takes_strays_in_the_schema_folders_only(lake, sql):
    for name in ["top.parquet", "exports/export.parquet", "main/a.parquet", "main/t/b.parquet"]:
        save(sql, lake.data_path / name)
    assert sql(SWEEP_ALL) == [("a.parquet",), ("b.parquet",)]


def test_a_neighbour_of_ours_keeps_its_files_under_any_cutoff(lake, sql):
    with scratch_lake(lake.kind, lake.directory / "second") as second:
        sql(f"ATTACH 'ducklake:{second.target}' AS second (DATA_PATH '{lake.data_url}')")
        sql("CREATE TABLE second.t AS FROM range(200); DELETE FROM second.t WHERE range < 50")
        [(theirs,)] = sql("SELECT data_file FROM second.list_files('t')")
        sql(f"CREATE TABLE borrowed AS FROM range(0); CALL lake.add_data_files('borrowed', '{theirs}')")
        sql(f"DROP TABLE borrowed; {FREE_ALL}; CALL second.delete_orphaned_files(cleanup_all => true)")
        assert sql("SELECT (SELECT count(*) FROM t), count(range) FROM second.t") == [(100, 150)]
        assert len(lake.files()) == 3
        sql("DETACH second")


def test_a_neighbour_of_the_official_extension_keeps_its_files(lake, sql, official, let_days_pass):
    official(f"ATTACH 'ducklake:{lake.directory}/second.ducklake' AS second (DATA_PATH '{lake.data_url}')")
    official("CREATE TABLE second.t AS FROM range(200); CREATE TABLE second.u AS FROM range(300)")
    let_days_pass()
    sql("CHECKPOINT; CALL lake.set_option('delete_older_than', '3 days'); CHECKPOINT")
    assert official("SELECT (SELECT sum(range) FROM second.t), sum(range) FROM second.u") == [(19900, 44850)]


@pytest.mark.parametrize("folder", ["archive", "data/../archive", "data/link"])
def test_a_file_outside_the_data_path_is_never_deleted(lake, sql, let_days_pass, folder):
    originals = [save(sql, lake.directory / "archive" / f"{name}.parquet") for name in "ab"]
    (lake.data_path / "link").symlink_to(lake.directory / "archive")
    sql(f"CALL lake.add_data_files('t', '{lake.directory}/{folder}/*.parquet'); CHECKPOINT")
    assert sql("SELECT file_count FROM lake.table_info()") == [(1,)]
    let_days_pass()
    sql("CHECKPOINT; CREATE TABLE u (i BIGINT)")
    sql(f"CALL lake.add_data_files('u', '{lake.directory}/{folder}/a.parquet'); DROP TABLE u; {FREE_ALL}")
    assert all(path.exists() for path in originals)
    assert sql("FROM __ducklake_metadata_lake.ducklake_files_scheduled_for_deletion") == []


def test_the_official_cleanup_is_not_told_to_delete_an_outside_file(lake, sql, official):
    original = save(sql, lake.directory / "archive" / "a.parquet")
    sql(f"CALL lake.add_data_files('t', '{original}'); CHECKPOINT; USE memory; DETACH lake")
    official(f"{lake.attach()}; CALL ducklake_cleanup_old_files('lake', cleanup_all => true)")
    assert original.exists()


def test_an_outside_file_that_the_official_extension_scheduled_stays(lake, sql, official, reattach):
    original = save(sql, lake.directory / "archive" / "a.parquet")
    sql(f"CALL lake.add_data_files('t', '{original}'); DROP TABLE t; USE memory; DETACH lake")
    official(f"{lake.attach()}; CALL ducklake_expire_snapshots('lake', older_than => now()); DETACH lake")
    reattach()
    assert len(sql("CALL lake.cleanup_old_files(cleanup_all => true)")) == 1
    assert original.exists()


def test_a_live_name_in_another_folder_is_no_orphan(lake, sql):
    [live] = lake.files()
    shutil.copy(live, live.parent.parent)
    assert sql(SWEEP_ALL) == []


@pytest.mark.parametrize(("kind", "storage"), [("sqlite", "s3")])
@pytest.mark.parametrize("spelling", ["s3a://{}", "s3n://{}", "s3://{}?s3_url_style=path"])
def test_another_spelling_of_an_object_is_no_orphan(lake, sql, spelling):
    url = f"{lake.data_url}main/t/x.parquet"
    sql(f"COPY (SELECT range AS i FROM range(50)) TO '{url}'")
    sql(f"CALL lake.add_data_files('t', '{spelling.format(url.removeprefix('s3://'))}')")
    assert sql(SWEEP_ALL) == []
    assert sql("SELECT count(i), sum(i) FROM t") == [(150, 6175)]


@pytest.mark.parametrize(("kind", "storage"), [("sqlite", "s3")])
@pytest.mark.parametrize("folder", ["a[1] b", "[]", "r&d", "<a>"])
def test_odd_characters_in_a_bucket_path(lake, sql, reattach, folder):
    others = lake.files()
    reattach(f"DATA_PATH '{lake.data_url}{folder}/'", target=f"sqlite:{lake.directory}/odd.sqlite")
    sql("CREATE TABLE t AS FROM range(100); INSERT INTO t FROM range(100)")
    scratch_bucket().request("PUT", f"{lake.database}/{folder}/main/t/stray.parquet", b"bytes")
    assert sql(SWEEP_ALL) == [("stray.parquet",)]
    assert len(lake.files() - others) == 2
    sql(f"DROP TABLE t; {FREE_ALL}")
    assert lake.files() == others
