"""A lake that a release stored opens whole, and can be worked on."""

import json
import tarfile

import pytest

from scripts.catalogs import FORMATS
from scripts.store_fixtures import ANSWERS, DUMP, FIXTURES, answer

pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("version", FORMATS)]


@pytest.fixture(params=sorted(path.parent.name for path in FIXTURES.glob("*/sqlite.tar.xz")))
def answers(request, version, lake, sql, monkeypatch):
    """Unpacks a release's lake, attaches it in a format, and gives what the release read from it."""
    with tarfile.open(FIXTURES / request.param / f"{lake.kind}.tar.xz") as archive:
        archive.extractall(lake.directory, filter="data")
    if lake.kind == "postgres":
        lake.catalog_sql((lake.directory / DUMP).read_text())
        # Nothing else tells where the relative data path of such a lake starts.
        monkeypatch.chdir(lake.directory)
    sql(f"ATTACH 'ducklake:{lake.target}' AS lake (DUCKLAKE_VERSION '{version}', AUTOMATIC_MIGRATION); USE lake")
    return json.loads((lake.directory / ANSWERS).read_text())


def as_duckdb_1_spells(row):
    """DuckDB 2 has one more keyword, and quotes a struct's field for a backslash."""
    return row.replace("""'main."exact"'""", "main.exact").replace(r"'\\x00\\xFF'", r"\x00\xFF")


def test_every_snapshot_reads_as_it_did(answers, version, host, sql):
    assert len(answers) > 100
    for query, rows in answers.items():
        migrated = [row.replace("version, 'value': 1.0", f"version, 'value': {version}") for row in rows]
        assert list(map(as_duckdb_1_spells, answer(host, query))) == migrated, query
    assert sql("FROM lake.verify(deep => true)") == []


def test_it_takes_writes_and_maintenance(answers, lake, host, sql, monkeypatch):
    tables = ["sales.orders", "vectors", "exact", "shapes", "added", "restored"]
    before = {table: answer(host, f"FROM {table}") for table in tables}
    sql("CALL lake.claim_batch('loader', 8)")
    for table in tables:
        sql(f"INSERT INTO {table} FROM {table}")
    monkeypatch.chdir("/")
    sql(f"USE memory; DETACH lake; ATTACH 'ducklake:{lake.target}' AS lake; USE lake")
    for table in tables:
        sql(f"OPTIMIZE {table}")
    assert sql("CHECKPOINT lake; SELECT files_deleted > 0 FROM lake.vacuum(retain => INTERVAL 0 DAYS)") == [(True,)]
    assert {table: answer(host, f"FROM {table}") for table in tables} == {
        table: sorted(rows * 2) for table, rows in before.items()
    }
    tagged = "FROM sales.orders AT (VERSION => 'loaded')"
    assert answer(host, tagged) == answers[tagged]
    assert sql("FROM lake.verify(deep => true)") == []
    assert (lake.directory / "archive" / "outside.parquet").exists()
