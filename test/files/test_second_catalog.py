"""Two catalogs of the same files both read and write, and neither deletes what the other may need."""

import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

from scripts.catalogs import scratch_lake

pytestmark = pytest.mark.ours_only
in_a_file = pytest.mark.parametrize("kind", ["sqlite", "duckdb"])


@pytest.fixture(autouse=True)
def original(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM range(100); CREATE TABLE lake.u AS FROM range(100)")


def restore_dump(lake, second):
    programs = Path(os.environ["PG_BIN"])
    dump = subprocess.check_output([programs / "pg_dump", "--format=custom", lake.database])
    subprocess.run([programs / "pg_restore", "--dbname", second.database], input=dump, check=True)


@pytest.fixture(params=["copy_catalog", "backup"])
def copy(request, lake, sql):
    """Attaches a second catalog as `copy`. A backup is a restored dump, or a copy of the catalog's file."""
    with scratch_lake(lake.kind, lake.directory.with_name(f"{lake.directory.name}_copy")) as second:
        if request.param == "copy_catalog":
            sql(f"CALL lake.copy_catalog('{second.target}')")
        elif lake.kind == "postgres":
            restore_dump(lake, second)
        else:
            sql("DETACH lake")
            shutil.copy(lake.catalog_file, second.catalog_file)
            sql(lake.attach())
        sql(f"ATTACH 'ducklake:{second.target}' AS copy")
        yield second
        sql("DETACH copy")


def free_all(sql, name):
    """Returns how many files went."""
    [(_, vacuumed, _)] = sql(f"CALL {name}.vacuum(retain => INTERVAL 0 DAYS)")
    cleaned = sql(f"CALL {name}.cleanup_old_files(cleanup_all => true)")
    return vacuumed + len(cleaned) + len(sql(f"CALL {name}.delete_orphaned_files(cleanup_all => true)"))


def owners(sql):
    return sql("SELECT a.is_owner, b.is_owner FROM lake.ownership() a, copy.ownership() b")[0]


def test_neither_deletes_what_the_other_needs(copy, sql):
    sql("INSERT INTO copy.u FROM range(50); DROP TABLE copy.t; INSERT INTO lake.t FROM range(20); DROP TABLE lake.u")
    assert (free_all(sql, "copy"), free_all(sql, "lake"), owners(sql)) == (0, 0, (False, False))
    assert sql("SELECT (SELECT sum(range) FROM lake.t), sum(range) FROM copy.u") == [(5140, 6175)]
    assert sql("FROM lake.verify() UNION ALL FROM copy.verify()") == []


def test_each_deletes_what_only_it_has_known(copy, sql):
    for name in ("copy", "lake"):
        sql(f"CREATE TABLE {name}.brief AS FROM range(100); DROP TABLE {name}.brief")
        assert free_all(sql, name) == 1


def test_a_copy_that_only_reads_holds_nothing_back(copy, sql):
    assert sql("SELECT sum(range) FROM copy.t") == [(4950,)]
    sql("DROP TABLE lake.t")
    assert (owners(sql), free_all(sql, "lake")) == ((True, False), 1)


def test_taking_ownership(copy, sql):
    sql("DROP TABLE copy.t; DROP TABLE lake.u")
    assert free_all(sql, "copy") == 0
    with pytest.raises(duckdb.BinderException, match="inside a transaction"):
        sql("BEGIN; CALL copy.take_ownership()")
    sql("ROLLBACK; CALL copy.take_ownership()")
    assert (owners(sql), free_all(sql, "lake"), free_all(sql, "copy")) == ((False, True), 0, 1)
    assert sql("SELECT sum(range) FROM copy.u") == [(4950,)]
    sql("CALL lake.take_ownership()")
    assert owners(sql) == (True, False)


@in_a_file
def test_a_copy_of_an_older_folder_spares_the_original(lake, sql, tmp_path_factory):
    sql("DETACH lake")
    lake.catalog_sql("DROP TABLE ducklake_rs_home")
    folder = shutil.copytree(lake.directory, tmp_path_factory.mktemp("copy") / "project")
    sql(f"ATTACH 'ducklake:{lake.target.replace(str(lake.directory), str(folder))}' AS copy; DROP TABLE copy.t")
    assert (free_all(sql, "copy"), len(list(lake.data_path.rglob("*.parquet")))) == (0, 2)


@in_a_file
@pytest.mark.parametrize("data_path", ["data", "{}/data"], ids=["relative", "absolute"])
def test_a_copied_folder_is_a_lake_of_its_own(lake, sql, tmp_path_factory, monkeypatch, data_path):
    monkeypatch.chdir(lake.directory)
    sql(f"CALL lake.set_data_path('{data_path.format(lake.directory)}'); DETACH lake")
    folder = shutil.copytree(lake.directory, tmp_path_factory.mktemp("copy") / "project")
    sql(f"ATTACH 'ducklake:{lake.target.replace(str(lake.directory), str(folder))}' AS copy; DROP TABLE copy.t")
    assert (free_all(sql, "copy"), len(lake.files())) == (1, 2)


@in_a_file
def test_a_backup_in_the_catalogs_place_spares_the_catalog(lake, sql, reattach):
    sql("DETACH lake")
    shutil.copy(lake.catalog_file.rename(lake.directory / "set_aside"), lake.catalog_file)
    reattach()
    sql(f"ATTACH 'ducklake:{lake.kind}:{lake.directory}/set_aside' AS copy; DROP TABLE lake.t; DROP TABLE copy.u")
    assert (free_all(sql, "lake"), free_all(sql, "copy")) == (0, 0)


@in_a_file
def test_a_copy_that_is_refreshed_keeps_the_newer_files_too(lake, sql):
    second = lake.directory / "staging"
    for table in ("older", "newer"):
        sql(f"CREATE TABLE lake.{table} AS FROM range(100); DETACH lake; DETACH DATABASE IF EXISTS copy")
        shutil.copy(lake.catalog_file, second)
        sql(f"{lake.attach()}; ATTACH 'ducklake:{lake.kind}:{second}' AS copy; INSERT INTO copy.t VALUES (1)")
    sql("DROP TABLE lake.newer")
    assert (free_all(sql, "lake"), sql("SELECT sum(range) FROM copy.newer")) == (0, [(4950,)])


def test_a_copy_of_an_older_lake_makes_itself_known(lake, sql):
    sql("DETACH lake")
    lake.catalog_sql("DROP TABLE ducklake_rs_home")
    second = f"sqlite:{lake.directory}/second.sqlite"
    sql(f"{lake.attach('READ_ONLY')}; CALL lake.copy_catalog('{second}'); DETACH lake; {lake.attach()}")
    sql(f"ATTACH 'ducklake:{second}' AS copy; INSERT INTO copy.t VALUES (1); DROP TABLE lake.t")
    assert (free_all(sql, "lake"), owners(sql)) == (0, (False, False))


@pytest.fixture
def without_record(lake, sql):
    """As release 0.1.0 and the official extension leave a lake. It must precede `copy`."""
    sql("DETACH lake")
    lake.catalog_sql("DROP TABLE ducklake_rs_home")
    sql(lake.attach())


@pytest.mark.parametrize("copy", ["backup"], indirect=True)
@pytest.mark.parametrize(("first", "second"), [("lake", "copy"), ("copy", "lake")])
def test_of_two_catalogs_without_a_record_the_second_to_write_is_a_copy(without_record, copy, sql, first, second):
    sql(f"INSERT INTO {first}.t VALUES (1)")
    assert owners(sql) == (first == "lake", first == "copy")
    sql(f"DROP TABLE {second}.t; DROP TABLE {first}.u")
    assert (free_all(sql, second), free_all(sql, first)) == (0, 0)
    assert sql(f"SELECT (SELECT sum(range) FROM {first}.t), sum(range) FROM {second}.u") == [(4951, 4950)]
    sql(f"CALL {second}.take_ownership()")
    assert free_all(sql, second) == 1


def test_a_catalog_that_has_lost_its_record_again_stays_the_owner(without_record, lake, sql):
    sql("INSERT INTO lake.t VALUES (1); DETACH lake")
    lake.catalog_sql("DROP TABLE ducklake_rs_home")
    sql(f"{lake.attach()}; DROP TABLE lake.u")
    assert free_all(sql, "lake") == 1


@in_a_file
def test_a_copied_folder_of_an_adopted_lake_is_a_lake_of_its_own(without_record, lake, sql, tmp_path_factory):
    sql("INSERT INTO lake.t VALUES (1); DETACH lake")
    folder = shutil.copytree(lake.directory, tmp_path_factory.mktemp("copy") / "project")
    sql(f"ATTACH 'ducklake:{lake.target.replace(str(lake.directory), str(folder))}' AS copy; DROP TABLE copy.u")
    assert (free_all(sql, "copy"), len(lake.files())) == (1, 2)


@pytest.mark.parametrize(("kind", "storage"), [("sqlite", "s3")])
def test_two_catalogs_of_one_bucket(copy, sql):
    sql("INSERT INTO copy.t VALUES (1); DROP TABLE lake.t")
    assert free_all(sql, "lake") == 0
    sql("CALL lake.take_ownership()")
    assert free_all(sql, "lake") == 1


@pytest.mark.parametrize(("kind", "storage", "copy"), [("sqlite", "s3", "backup")], indirect=["copy"])
def test_two_catalogs_without_a_record_of_one_bucket(without_record, copy, sql):
    sql("INSERT INTO lake.t VALUES (1); DROP TABLE copy.t")
    assert (free_all(sql, "copy"), sql("SELECT sum(range) FROM lake.t")) == (0, [(4951,)])


@pytest.mark.parametrize(("kind", "storage"), [("sqlite", "s3")])
def test_an_adopted_lake_in_a_bucket_frees_its_files(without_record, sql):
    sql("INSERT INTO lake.t VALUES (1); DROP TABLE lake.u")
    assert free_all(sql, "lake") == 1
