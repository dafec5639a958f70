"""No password or key shows in an error, a listing or a log."""

import base64
import os
import socket

import duckdb
import pytest

from scripts.catalogs import use_s3
from scripts.hosts import official_extension
from scripts.s3 import SECRET_KEY
from scripts.scratch_postgres import HOST
from trust import ledger
from trust.sessions import METADATA

PASSWORD = "open-sesame"
LISTINGS = [
    "duckdb_databases()",
    "duckdb_secrets()",
    "duckdb_settings()",
    "duckdb_tables()",
    "lake.settings()",
    "lake.options()",
    "lake.snapshots()",
    "lake.table_info()",
    "lake.verify(deep => true)",
    # The query log holds the user's own statements, as they were typed.
    "duckdb_logs WHERE type <> 'QueryLog'",
]
only_postgres = pytest.mark.parametrize("kind", ["postgres"])


@pytest.fixture
def shown(sql, capfd):
    """Starts the fullest log, and later gives all that a user could see."""
    sql("CALL enable_logging(level = 'trace')")

    def collect():
        plans = [sql("EXPLAIN FROM lake.t"), sql("EXPLAIN ANALYZE FROM lake.t")]
        return str([*plans, *(sql(f"FROM {listing}") for listing in LISTINGS), capfd.readouterr()])

    return collect


def error_of(sql, statement):
    with pytest.raises(duckdb.Error) as raised:
        sql(statement)
    return str(raised.value)


WAYS_TO_GIVE_A_PASSWORD = {
    "keyword": "ATTACH 'ducklake:postgres:{keywords}' AS lake ({data})",
    "quoted": "ATTACH 'ducklake:postgres:password = ''a {password}'' dbname={db} port={port}' AS lake ({data})",
    "uri": "ATTACH 'ducklake:postgresql://postgres:{password}@{host}:{port}/{db}' AS lake ({data})",
    "uri query": "ATTACH 'ducklake:postgres:postgresql://{host}:{port}/{db}?password={password}' AS lake ({data})",
    "meta type": "ATTACH 'ducklake:{keywords}' AS lake ({data}, META_TYPE 'postgres')",
    "option": "ATTACH 'ducklake:' AS lake ({data}, METADATA_PATH 'postgres:{keywords}')",
    "lake secret": "CREATE SECRET (TYPE ducklake, METADATA_PATH 'postgres:{keywords}');"
    "ATTACH 'ducklake:' AS lake ({data})",
    "postgres secret": "LOAD '{scanner}'; CREATE SECRET (TYPE postgres, PORT {port}, PASSWORD '{password}');"
    "ATTACH 'ducklake:postgres:dbname={db}' AS lake ({data})",
}
every_way = pytest.mark.parametrize("way", WAYS_TO_GIVE_A_PASSWORD)


def attach_with_password(lake, way, port):
    names = {"db": lake.database, "host": HOST, "port": port, "scanner": official_extension("postgres_scanner")}
    names["keywords"] = f"dbname={lake.database} port={port} password={PASSWORD}"
    return WAYS_TO_GIVE_A_PASSWORD[way].format(password=PASSWORD, data=f"DATA_PATH '{lake.data_url}'", **names)


@only_postgres
@every_way
def test_password_of_an_attached_lake(lake, sql, shown, way):
    sql(f"{attach_with_password(lake, way, os.environ['PGPORT'])}; CREATE TABLE lake.t AS FROM range(100)")
    assert PASSWORD not in shown()
    lake.catalog_sql("DROP TABLE ducklake_snapshot")
    assert PASSWORD not in error_of(sql, "INSERT INTO lake.t VALUES (1)")


@only_postgres
def test_password_for_a_server_that_is_down(lake, sql):
    with socket.socket() as reserved:  # bound, so nobody else can listen there
        reserved.bind((HOST, 0))
        for way in WAYS_TO_GIVE_A_PASSWORD:
            message = error_of(sql, attach_with_password(lake, way, reserved.getsockname()[1]))
            assert "connect" in message and PASSWORD not in message, way


@only_postgres
def test_password_in_a_faulty_attach(lake, sql):
    address, good = f"{HOST}:{os.environ['PGPORT']}", f"{lake.target} password={PASSWORD}"
    for target, options in [
        (good, "READ_ONLY"),
        (good, "COLOUR 'red'"),
        (lake.target, f"META_PASSWORD '{PASSWORD}'"),
        (lake.target, f"METADATA_PARAMETERS MAP {{'password': '{PASSWORD}'}}"),
        (f"{good} colour=red", "READ_ONLY"),
        (f"{good} port=many", "READ_ONLY"),
        (f"{good} dbname=absent", "READ_ONLY"),
        (f"{lake.target} password=two {PASSWORD}", "READ_ONLY"),
        (f"{lake.target} password=''{PASSWORD}", "READ_ONLY"),
        (f"{lake.target} sslpassword={PASSWORD}", "READ_ONLY"),
        (f"postgresql://postgres:{PASSWORD}%zz@{address}/{lake.database}", "READ_ONLY"),
        (f"postgresql://postgres:{PASSWORD}@{address}/{lake.database}?colour=red", "READ_ONLY"),
        (f"mysql:host={HOST} port={os.environ['PGPORT']} password={PASSWORD}", "READ_ONLY"),
        (f"postgre:dbname={lake.database} password={PASSWORD}", "READ_ONLY"),
        (f"dbname={lake.database} password={PASSWORD}", "READ_ONLY"),
    ]:
        assert PASSWORD not in error_of(sql, f"ATTACH 'ducklake:{target}' AS lake ({options})"), target


@pytest.mark.parametrize(("kind", "storage"), [("sqlite", "s3")])
def test_key_of_the_object_store(lake, sql, shown):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM range(100)")
    assert SECRET_KEY not in shown() + str(lake.catalog_sql("SELECT * FROM ducklake_metadata"))
    sql(use_s3(lake.s3_endpoint).replace(SECRET_KEY, PASSWORD))
    message = error_of(sql, "INSERT INTO lake.t FROM range(100)")
    assert "403" in message and PASSWORD not in message
    sql(use_s3(lake.s3_endpoint))
    assert sql("SELECT sum(range) FROM lake.t") == [(4950,)]


def test_keys_of_encrypted_files(lake, sql, shown):
    """`list_files` and the metadata window give them on purpose."""
    sql(f"LOAD '{official_extension('httpfs')}'; {lake.attach('ENCRYPTED')}; CREATE TABLE lake.t AS FROM range(100)")
    sql("INSERT INTO lake.t FROM range(100); DELETE FROM lake.t WHERE range % 2 = 0")
    keys = sql(" UNION ".join(f"SELECT encryption_key FROM {METADATA}.ducklake_{x}_file" for x in ("data", "delete")))
    text = shown()
    for file in lake.files():
        file.write_bytes(file.read_bytes()[:-40] + bytes(32) + file.read_bytes()[-8:])
    sql(f"DETACH lake; SET enable_external_file_cache = false; {lake.attach()}")
    text += error_of(sql, "FROM lake.t") + error_of(sql, f"USE lake; {ledger.MAINTENANCE['rewrite']}")
    text += str(sql("FROM lake.verify(deep => true)"))
    assert len(keys) == 4
    for (key,) in keys:
        assert key not in text and base64.b64decode(key).hex() not in text.lower()
