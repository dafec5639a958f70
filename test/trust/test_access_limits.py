"""DuckDB's limits on access bind our catalog drivers, although they do not go through its file system."""

import duckdb
import pytest

from trust import ledger
from trust.postgres_proxy import REQUEST, Proxy
from trust.serving import serving
from trust.sessions import check_no_stray_files, session

catalogs_in_files = pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
NO_ACCESS = "SET enable_external_access = false"
NO_LOCAL_FILES = "SET disabled_filesystems = 'LocalFileSystem'"


def only_within(directory):
    return f"SET allowed_directories = ['{directory}']; {NO_ACCESS}"


def refuse(sql, statement):
    with pytest.raises(duckdb.Error, match="Permission Error"):
        sql(statement)


@catalogs_in_files
@pytest.mark.parametrize(
    "limit", [NO_ACCESS, NO_LOCAL_FILES, only_within("{}/data")], ids=["all", "local", "elsewhere"]
)
def test_a_catalog_out_of_bounds_is_neither_created_nor_read(lake, sql, limit):
    sql(limit.format(lake.directory))
    refuse(sql, lake.attach())
    assert list(lake.directory.iterdir()) == []
    with session(lake) as unlimited:
        unlimited("CREATE TABLE t AS SELECT 1 AS i")
    refuse(sql, lake.attach())
    refuse(sql, lake.attach("READ_ONLY"))


@catalogs_in_files
def test_no_spelling_leads_out_of_an_allowed_directory(lake, sql, monkeypatch):
    with session(lake) as unlimited:
        unlimited("CREATE TABLE t AS FROM range(100)")
    allowed, name = lake.data_path, lake.catalog_file.name
    (allowed / "link").symlink_to(lake.directory)
    (allowed / "alias").symlink_to(lake.catalog_file)
    monkeypatch.chdir(allowed)
    sql(only_within(allowed))
    before = lake.catalog_file.read_bytes()
    for path in [f"{allowed}/../{name}", f"../{name}", f"{allowed}/link/{name}", f"{allowed}/alias"]:
        refuse(sql, f"ATTACH 'ducklake:{lake.kind}:{path}' AS lake")
    with pytest.raises(duckdb.Error):  # SQLite would take this for a URI
        sql(f"ATTACH 'ducklake:{lake.kind}:file:{lake.catalog_file}?mode=rw' AS lake")
    assert lake.catalog_file.read_bytes() == before


@catalogs_in_files
def test_everything_works_within_an_allowed_directory(lake, sql):
    sql(f"{only_within(lake.directory)}; {lake.attach()}; USE lake; {ledger.CREATE}")
    last = ledger.advance(sql, 4)
    ledger.tidy(sql)
    assert ledger.check(sql) == last
    check_no_stray_files(lake, sql)


def test_data_files_out_of_bounds(lake, sql):
    """As in DuckDB, a database that was attached before the limit stays usable."""
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS FROM range(100); CREATE TABLE gone AS FROM t; DROP TABLE gone")
    sql(f"{ledger.MAINTENANCE['expire']}; {NO_ACCESS}")
    files = lake.files()
    for statement in [
        "FROM t",
        "INSERT INTO t FROM range(100)",
        ledger.MAINTENANCE["cleanup"],
        ledger.MAINTENANCE["sweep"],
    ]:
        refuse(sql, statement)
    assert lake.files() == files


@pytest.mark.parametrize("kind", ["postgres"])
def test_postgres_is_not_contacted_without_external_access(lake, sql):
    sql(only_within(lake.directory))
    with serving(Proxy()) as proxy:
        target = f"{lake.target} port={proxy.server_address[1]} sslmode=disable"
        refuse(sql, f"ATTACH 'ducklake:{target}' AS lake (DATA_PATH '{lake.data_url}')")
        assert proxy.counts[REQUEST] == 0


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize("keyword", ["passfile", "sslrootcert", "sslcert"])
def test_postgres_reads_no_named_file_when_local_files_are_disabled(lake, sql, keyword):
    file = lake.directory / "private"
    file.touch(0o600)
    sql(f"FROM duckdb_secrets(); {NO_LOCAL_FILES}")  # or else DuckDB's own search for secrets would be refused first
    refuse(sql, f"ATTACH 'ducklake:{lake.target} {keyword}={file}' AS lake (DATA_PATH '{lake.data_url}')")
