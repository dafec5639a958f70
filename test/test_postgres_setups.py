"""PostgreSQL databases and secrets that differ from the defaults."""

import os
from contextlib import contextmanager

import duckdb
import pytest

from scripts.catalogs import Lake, postgres
from scripts.hosts import official_extension
from scripts.scratch_postgres import HOST

pytestmark = pytest.mark.ours_only

# The first goes to a file, with bounds and a partition value, and the second is inlined.
FILL = """
    CREATE TABLE lake."{name}" ("{name}" VARCHAR, l VARCHAR[]); ALTER TABLE lake."{name}" SET PARTITIONED BY ("{name}");
    INSERT INTO lake."{name}" SELECT '{value}', NULL FROM range(100);
    INSERT INTO lake."{name}" VALUES ('x', ['{value}'])"""


@pytest.fixture
def kind():
    return "postgres"


@contextmanager
def encoded(lake, encoding):
    other = Lake(lake.kind, lake.directory, f"{lake.database}_encoded")
    with postgres() as server:
        server.execute(f"CREATE DATABASE {other.database} ENCODING '{encoding}' TEMPLATE template0")
        try:
            yield other
        finally:
            server.execute(f"DROP DATABASE {other.database} WITH (FORCE)")


def check_text(sql, name, value):
    assert (name,) in sql("SHOW TABLES FROM lake")
    assert sql(f"""SELECT count(*) FROM lake."{name}" WHERE "{name}" = '{value}'""") == [(100,)]
    assert sql(f'SELECT l FROM lake."{name}" WHERE l IS NOT NULL') == [([value],)]


def converting(lake):
    return lake.attach().replace("dbname=", "client_encoding=UTF8 dbname=")


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252", "SQL_ASCII"])
def test_both_extensions_share_any_text_in_a_database_that_is_not_utf8(lake, sql, official, encoding):
    with encoded(lake, encoding) as lake:
        official(f"{lake.attach()}; {FILL.format(name='café', value='été 😀')}")
        sql(f"{lake.attach()}; {FILL.format(name='名', value='ü 😀')}")
        for reader in (sql, official):
            check_text(reader, "café", "été 😀")
            check_text(reader, "名", "ü 😀")


@pytest.mark.parametrize(
    ("encoding", "name", "schema"),
    [("LATIN1", "café", "public"), ("WIN1252", "€", "public"), ("LATIN1", "t", "public"), ("LATIN1", "t", "é")],
)
def test_text_that_the_server_has_converted_is_still_read(lake, sql, encoding, name, schema):
    with encoded(lake, encoding) as lake:
        option = f"METADATA_SCHEMA '{schema}', DATA_PATH"
        sql(f"{converting(lake).replace('DATA_PATH', option)}; {FILL.format(name=name, value='été')}; DETACH lake")
        sql(lake.attach().replace("DATA_PATH", option))
        check_text(sql, name, "été")


def test_converted_text_that_cannot_be_read_names_the_way_out(lake, sql):
    with encoded(lake, "WIN1252") as lake:
        sql(f"{converting(lake)}; {FILL.format(name='t', value='€')}; DETACH lake; {lake.attach()}")
        with pytest.raises(duckdb.Error, match="add client_encoding=UTF8"):
            check_text(sql, "t", "€")
        sql(f"DETACH lake; {converting(lake)}")
        check_text(sql, "t", "€")


def test_a_secret_may_hold_a_uri(lake, sql):
    uri = f"postgresql://postgres@{HOST}:{os.environ['PGPORT']}/{lake.database}"
    sql(f"LOAD '{official_extension('postgres_scanner')}'; CREATE SECRET catalog (TYPE postgres, URI '{uri}')")
    sql(f"ATTACH 'ducklake:postgres:' AS lake (META_SECRET 'catalog', DATA_PATH '{lake.data_url}')")
    sql("CREATE TABLE lake.t (i INTEGER)")
    assert lake.catalog_sql("SELECT table_name FROM ducklake_table") == [("t",)]


def test_other_programs_tables_in_the_schema_can_be_read(lake, sql):
    sql(lake.attach())
    lake.catalog_sql(
        """CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE theirs AS SELECT 'calm'::mood m, ARRAY[1, 2] a, point(1, 2) p, 1.50 n, DATE '2020-02-29' d"""
    )
    assert sql("SELECT COLUMNS(*)::VARCHAR FROM __ducklake_metadata_lake.theirs") == [
        ("calm", "{1,2}", "(1,2)", "1.50", "2020-02-29")
    ]


def test_an_unordered_listing_of_the_catalog_has_a_definition_before_its_successor(lake, sql):
    sql(
        f"{lake.attach()}; USE lake; CREATE TABLE t (i INTEGER); ALTER TABLE t RENAME i TO j; ALTER TABLE t RENAME TO u"
    )
    assert lake.catalog_sql("SELECT column_name FROM ducklake_column") == [("i",), ("j",)]
    assert lake.catalog_sql("SELECT table_name FROM ducklake_table") == [("t",), ("u",)]
