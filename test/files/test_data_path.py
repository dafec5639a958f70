"""A lake finds its files from any working directory, and never starts a second directory."""

import shutil

import duckdb
import pytest

pytestmark = pytest.mark.ours_only
in_a_file = pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
TOTAL = "SELECT count(*), sum(i) FROM t"
MORE = "INSERT INTO t FROM range(100, 200)"
BEFORE, AFTER = [(100, 4950)], [(200, 19900)]


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


@pytest.fixture
def create(lake, sql, reattach, monkeypatch):
    """Creates a lake with one file from its own folder, and detaches it. An older lake lacks our record."""

    def create(data_path="data/", older=False):
        monkeypatch.chdir(lake.directory)
        reattach(f"DATA_PATH '{data_path}'")
        sql("CREATE TABLE t AS SELECT range AS i FROM range(100); USE memory; DETACH lake")
        if older:
            lake.catalog_sql("DROP TABLE ducklake_rs_home")

    return create


def moved_target(lake, folder):
    return lake.target.replace(str(lake.directory), str(folder))


@pytest.mark.parametrize("options", [[], ["DATA_PATH 'data/'"], ["DATA_PATH 'data'", "OVERRIDE_DATA_PATH"]], ids=str)
def test_a_relative_path_means_the_same_from_any_folder(create, lake, sql, reattach, elsewhere, monkeypatch, options):
    create()
    monkeypatch.chdir(elsewhere)
    reattach(*options)
    assert sql(f"{MORE}; {TOTAL}") == AFTER
    assert (len(lake.files()), list(elsewhere.iterdir())) == (2, [])


def test_the_official_extension_reads_the_path_as_typed(create, lake, sql, reattach, elsewhere, monkeypatch, request):
    create()
    monkeypatch.chdir(elsewhere)
    reattach()
    sql(f"{MORE}; DELETE FROM t WHERE i >= 150; USE memory; DETACH lake")
    assert lake.catalog_sql("SELECT value FROM ducklake_metadata WHERE key = 'data_path'") == [("data/",)]
    monkeypatch.chdir(lake.directory)
    official = request.getfixturevalue("official")
    assert official(f"ATTACH 'ducklake:{lake.target}' AS lake; SELECT count(*) FROM lake.t") == [(150,)]


def test_a_lake_without_files_keeps_its_place_too(lake, sql, reattach, elsewhere, monkeypatch):
    monkeypatch.chdir(lake.directory)
    reattach("DATA_PATH 'data/'")
    monkeypatch.chdir(elsewhere)
    sql("CREATE TABLE same_attachment AS FROM range(100); DROP TABLE same_attachment")
    reattach()
    sql("CREATE TABLE t AS FROM range(100)")
    assert (len(lake.files()), list(elsewhere.iterdir())) == (2, [])


@pytest.mark.parametrize("data_path", ["data/", "{}/data/"], ids=["relative", "absolute"])
def test_files_added_by_a_relative_path(create, lake, sql, reattach, elsewhere, monkeypatch, data_path):
    create(data_path.format(lake.directory))
    reattach()
    sql("COPY (SELECT range AS i FROM range(100, 200)) TO 'more.parquet'")
    sql("CALL lake.add_data_files('t', 'more.parquet')")
    monkeypatch.chdir(elsewhere)
    assert sql(TOTAL) == AFTER
    reattach()
    assert sql(f"DELETE FROM t WHERE i >= 150; {TOTAL}") == [(150, 11175)]
    assert sql("FROM lake.verify(deep => true)") == []


@in_a_file
@pytest.mark.parametrize("older", [False, True], ids=["recorded", "older"])
@pytest.mark.parametrize("data_path", ["data/", "{}/data/"], ids=["relative", "absolute"])
def test_a_folder_that_is_moved_whole(create, lake, sql, reattach, elsewhere, monkeypatch, data_path, older):
    create(data_path.format(lake.directory), older)
    monkeypatch.chdir("/")
    moved = lake.directory.rename(elsewhere / "moved")
    reattach(target=moved_target(lake, moved))
    assert sql(f"{MORE}; {TOTAL}") == AFTER
    assert sql("SELECT directory, is_owner FROM lake.ownership()") == [(f"{moved}/data/", True)]
    assert not lake.directory.exists()


@in_a_file
def test_added_files_move_with_the_folder(create, lake, sql, reattach, elsewhere, monkeypatch):
    create()
    reattach()
    sql("COPY (SELECT range AS i FROM range(100, 200)) TO 'more.parquet'")
    sql("CALL lake.add_data_files('t', 'more.parquet'); USE memory; DETACH lake")
    monkeypatch.chdir("/")
    reattach(target=moved_target(lake, lake.directory.rename(elsewhere / "moved")))
    assert sql(TOTAL) == AFTER


@in_a_file
def test_a_catalog_that_is_moved_alone(create, lake, sql, reattach, elsewhere, monkeypatch):
    create()
    monkeypatch.chdir(elsewhere)
    shutil.move(lake.catalog_file, elsewhere)
    reattach(target=moved_target(lake, elsewhere))
    assert sql(f"{MORE}; {TOTAL}") == AFTER
    assert len(lake.files()) == 2


@in_a_file
def test_an_older_lake_is_found_beside_its_catalog(create, lake, sql, reattach, elsewhere, monkeypatch):
    create(older=True)
    monkeypatch.chdir(elsewhere)
    reattach("READ_ONLY")
    assert sql(TOTAL) == BEFORE
    reattach()
    assert sql(f"{MORE}; {TOTAL}") == AFTER
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize("kind", ["postgres"])
def test_an_older_lake_on_a_server_learns_its_place(create, lake, sql, reattach, elsewhere, monkeypatch):
    create(older=True)
    monkeypatch.chdir(elsewhere)
    reattach()
    with pytest.raises(duckdb.InvalidInputException, match=f'not in "{elsewhere}/data/".*set_data_path'):
        sql(MORE)
    monkeypatch.chdir(lake.directory)
    reattach()
    sql(MORE)
    monkeypatch.chdir(elsewhere)
    reattach()
    assert (sql(TOTAL), list(elsewhere.iterdir())) == (AFTER, [])


@pytest.mark.parametrize("statement", [MORE, "INSERT INTO t VALUES (1)", "CHECKPOINT", "CALL lake.vacuum()"])
def test_writing_is_refused_while_the_files_are_away(create, lake, sql, reattach, elsewhere, statement):
    create(f"{lake.data_path}/")
    lake.data_path.rename(elsewhere / "data")
    reattach()
    with pytest.raises(duckdb.Error, match=f'not in "{lake.data_path}/".*set_data_path'):
        sql(statement)
    assert not lake.data_path.exists()


def test_files_that_move_under_an_attachment_are_noticed(create, lake, sql, reattach, elsewhere):
    create()
    reattach()
    sql(MORE)
    lake.data_path.rename(elsewhere / "data")
    with pytest.raises(duckdb.InvalidInputException, match="set_data_path"):
        sql(MORE)
    assert not lake.data_path.exists()


def test_a_wrong_override_takes_no_writes(create, lake, sql, reattach, elsewhere):
    create()
    reattach(f"DATA_PATH '{elsewhere}'", "OVERRIDE_DATA_PATH")
    with pytest.raises(duckdb.InvalidInputException, match=f'files are in "{lake.data_path}/"'):
        sql(MORE)
    assert list(elsewhere.iterdir()) == []


def test_a_lake_that_has_lost_its_files_works_again_without_their_tables(create, lake, sql, reattach):
    create()
    shutil.rmtree(lake.data_path)
    reattach()
    sql("DROP TABLE t")
    with pytest.raises(duckdb.InvalidInputException, match="expire the older snapshots"):
        sql("CREATE TABLE u AS FROM range(100)")
    sql("CALL lake.expire_snapshots(older_than => now())")
    assert sql(f"CREATE TABLE t AS SELECT range AS i FROM range(100); {TOTAL}") == BEFORE


def test_added_files_stay_where_they_are_when_the_data_moves(create, lake, sql, reattach, elsewhere, monkeypatch):
    create()
    reattach()
    sql("COPY (SELECT range AS i FROM range(100, 200)) TO 'more.parquet'")
    sql("CALL lake.add_data_files('t', 'more.parquet')")
    sql(f"CALL lake.set_data_path('{lake.data_path.rename(elsewhere / 'files')}')")
    monkeypatch.chdir(elsewhere)
    reattach()
    assert sql(TOTAL) == AFTER


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_folder_above_the_working_directory_gives_no_values(lake, sql, reattach, monkeypatch):
    (lake.directory / "day=1" / "day=3").mkdir(parents=True)
    monkeypatch.chdir(lake.directory / "day=1")
    reattach("DATA_PATH 'data/'")
    sql("COPY (SELECT 7 AS i, 2 AS day) TO 'a.parquet'; COPY (SELECT 8 AS i) TO 'day=3/b.parquet'")
    sql("CREATE TABLE t (i INT, day INT); CALL lake.add_data_files('t', ['a.parquet', 'day=3/b.parquet'])")
    reattach()
    assert sql("FROM t ORDER BY i") == [(7, 2), (8, 3)]


@in_a_file
def test_a_folder_that_a_project_moves_into_gives_no_values(create, lake, sql, elsewhere):
    create()
    folder = lake.directory / "data" / "main" / "days" / "day=3"
    folder.mkdir(parents=True)
    sql(f"ATTACH 'ducklake:{lake.target}' AS lake; USE lake; COPY (SELECT 8 AS i) TO '{folder}/a.parquet'")
    sql(f"CREATE TABLE days (i INT, day INT); CALL lake.add_data_files('days', '{folder}/a.parquet')")
    sql("USE memory; DETACH lake")
    moved = shutil.copytree(lake.directory, elsewhere / "day=1")
    shutil.rmtree(lake.directory / "data")
    sql(f"ATTACH 'ducklake:{moved_target(lake, moved)}' AS lake; USE lake")
    assert sql("FROM days") == [(8, 3)]


def test_a_folder_above_a_relative_data_path_gives_no_values(lake, sql, reattach, monkeypatch):
    file = "data/main/t/day=3/a.parquet"
    (lake.directory / "day=1" / file).parent.mkdir(parents=True)
    monkeypatch.chdir(lake.directory / "day=1")
    reattach("DATA_PATH 'data/'")
    sql(f"COPY (SELECT 8 AS i) TO '{file}'; BEGIN; CREATE TABLE t (i INT, day INT)")
    assert sql(f"CALL lake.add_data_files('t', '{file}'); FROM t") == [(8, 3)]
    sql(f"COMMIT; COPY (SELECT 9 AS i) TO '{file}.2' (FORMAT parquet)")
    with pytest.raises(duckdb.InvalidInputException, match='do not give "day" the same value'):
        sql(f"CALL lake.add_data_files('t', '{lake.directory}/day=1/{file}.2')")
    reattach()
    assert sql("FROM t") == [(8, 3)]


def test_set_data_path(create, lake, sql, reattach, elsewhere, official):
    create()
    new_place = elsewhere / "files"
    reattach()
    with pytest.raises(duckdb.InvalidInputException, match="Move the lake's files first"):
        sql(f"CALL lake.set_data_path('{new_place}')")
    sql(f"{MORE}; DELETE FROM t WHERE i >= 100")
    shutil.copytree(lake.data_path, new_place)
    assert sql(f"CALL lake.set_data_path('{new_place}')") == [(f"{new_place}/",)]
    with pytest.raises(duckdb.InvalidInputException, match="Attach the lake again"):
        sql(MORE)
    shutil.rmtree(lake.data_path)
    reattach()
    assert sql(f"{MORE}; SELECT is_owner FROM lake.ownership()") == [(True,)]
    sql("USE memory; DETACH lake")
    assert official(f"ATTACH 'ducklake:{lake.target}' AS lake; USE lake; {TOTAL}") == AFTER


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_another_attachment_stops_writing_to_the_old_path(create, lake, sql, reattach, elsewhere):
    create(f"{lake.data_path}/")
    reattach()
    sql(f"{MORE}; ATTACH 'ducklake:{lake.target}' AS other")
    shutil.copytree(lake.data_path, elsewhere / "files")
    sql(f"CALL other.set_data_path('{elsewhere}/files')")
    with pytest.raises(duckdb.InvalidInputException, match="Attach the lake again"):
        sql(MORE)
