"""An ATTACH that cannot work says why, and creates or changes nothing."""

import socket

import duckdb
import pytest

from scripts.catalogs import postgres
from scripts.scratch_postgres import HOST, PASSWORD_ROLE

pytestmark = pytest.mark.ours_only


def contents(lake):
    """Everything in the lake's folder and, on PostgreSQL, the names in its database."""
    files = {path: path.is_file() and path.read_bytes() for path in lake.directory.rglob("*")}
    names = "SELECT relname FROM pg_class UNION ALL SELECT nspname FROM pg_namespace ORDER BY 1"
    return files, lake.catalog_sql(names) if lake.kind == "postgres" else None


@pytest.fixture
def refused(lake, sql):
    def check(statement, message):
        before = contents(lake)
        with pytest.raises(duckdb.Error, match=message) as raised:
            sql(statement)
        assert not isinstance(raised.value, duckdb.InternalException | duckdb.FatalException)
        assert contents(lake) == before
        assert sql("SELECT database_name FROM duckdb_databases() WHERE NOT internal") == [("memory",)]
        return str(raised.value)

    return check


@pytest.fixture
def existing(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM range(100); DETACH lake")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_file_that_is_not_a_catalog(lake, refused):
    lake.catalog_file.write_text("Shopping list\n" * 1000)
    refused(lake.attach(), lake.catalog_file.name)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_new_lake_without_data_path(lake, refused):
    refused(f"ATTACH 'ducklake:{lake.target}' AS lake", "DATA_PATH")


@pytest.mark.parametrize("option", ["READ_ONLY", "CREATE_IF_NOT_EXISTS false"])
def test_missing_lake_that_may_not_be_created(lake, refused, option):
    refused(lake.attach(option), "(?i)exist")


@pytest.mark.usefixtures("existing")
def test_other_data_path(lake, refused):
    refused(f"ATTACH 'ducklake:{lake.target}' AS lake (DATA_PATH '{lake.directory}/elsewhere/')", "DATA_PATH")


def test_unknown_option(lake, refused):
    refused(lake.attach("COLOUR 'red'"), "(?i)Unsupported option .?colour")


@pytest.mark.usefixtures("existing")
def test_unknown_format_version(lake, refused):
    lake.catalog_sql("UPDATE ducklake_metadata SET value = '9.9' WHERE key = 'version'")
    refused(lake.attach(), r"9\.9")


@pytest.mark.parametrize("kind", ["duckdb"])
def test_unsupported_catalog_names_the_supported_ones(lake, refused):
    message = refused(f"ATTACH 'ducklake:mysql:db=lake' AS lake (DATA_PATH '{lake.data_path}')", "(?i)mysql")
    assert all(name in message.lower() for name in ("sqlite", "postgres", "duckdb"))


@pytest.mark.parametrize("kind", ["postgres"])
def test_unreachable_server(lake, refused):
    with socket.socket() as reserved:  # bound, so nobody else can listen there
        reserved.bind((HOST, 0))
        target = f"{lake.target} host={HOST} port={reserved.getsockname()[1]}"
        refused(f"ATTACH 'ducklake:{target}' AS lake (DATA_PATH '{lake.data_path}')", "(?i)connect")


@pytest.mark.parametrize("kind", ["postgres"])
def test_wrong_password_is_reported_but_not_repeated(lake, refused):
    with postgres() as server:
        server.execute(f"DROP ROLE IF EXISTS {PASSWORD_ROLE}; CREATE ROLE {PASSWORD_ROLE} LOGIN PASSWORD 'right'")
    target = f"{lake.target} user={PASSWORD_ROLE} password=mistaken"
    message = refused(f"ATTACH 'ducklake:{target}' AS lake (DATA_PATH '{lake.data_path}')", "password")
    assert "mistaken" not in message


@pytest.mark.parametrize("kind", ["postgres"])
def test_metadata_schema_keeps_two_lakes_apart(lake, sql, refused):
    sql(lake.attach("METADATA_SCHEMA 'first lake'") + "; CREATE TABLE lake.t AS SELECT 1 AS i; DETACH lake")
    refused(lake.attach("METADATA_SCHEMA 'second'", "READ_ONLY"), "(?i)exist")
    assert lake.catalog_sql('SELECT table_name FROM "first lake".ducklake_table') == [("t",)]
