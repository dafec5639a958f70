"""Attachments of a lake, and the checks that end most tests here."""

import hashlib
import sqlite3
import time
from contextlib import closing, contextmanager, suppress
from pathlib import PurePath

import duckdb

from scripts.catalogs import postgres
from scripts.hosts import OURS, connect

METADATA = "__ducklake_metadata_lake"
PATIENCE_SECONDS = 200


def runner(connection):
    return lambda text: connection.execute(text).fetchall()


@contextmanager
def session(lake, *options, extension=OURS):
    """A new DuckDB database whose current one is the lake, as a function from SQL to rows."""
    with connect(extension, lake.kind, threads="1") as connection:
        connection.execute(f"{lake.attach(*options)}; USE lake")
        yield runner(connection)


def roll_back(sql):
    with suppress(duckdb.TransactionException):  # a failed COMMIT has ended the transaction already
        sql("ROLLBACK")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.005)


@contextmanager
def write_lock(lake):
    """Holds the catalog's write lock as a writer in the middle of its commit does."""
    if lake.kind == "sqlite":
        with closing(sqlite3.connect(lake.catalog_file, timeout=PATIENCE_SECONDS, isolation_level=None)) as catalog:
            catalog.execute("BEGIN IMMEDIATE")
            yield
    else:
        key = int.from_bytes(hashlib.sha256(b"ducklake:public").digest()[:8], signed=True)
        with postgres(lake.database) as catalog:
            catalog.execute(f"SELECT pg_advisory_lock({key})")
            yield


def check_sound(sql, deep=False):
    assert sql(f"FROM lake.verify(deep => {deep})") == []


def check_no_stray_files(lake, sql):
    """Once an idle lake is swept, its files are exactly those that the catalog names."""
    sql("CALL lake.cleanup_old_files(cleanup_all => true); CALL lake.delete_orphaned_files(cleanup_all => true)")
    paths = sql(
        f"SELECT path FROM {METADATA}.ducklake_data_file UNION SELECT path FROM {METADATA}.ducklake_delete_file"
    )
    assert {path.name for path in lake.files()} == {PurePath(path).name for (path,) in paths}
    check_sound(sql, deep=True)
