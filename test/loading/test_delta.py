"""A Delta table comes in through its log, and never through its folder."""

import json
import re
import textwrap
from pathlib import Path

import duckdb
import pytest

from scripts.demo import ROOT
from scripts.hosts import official_extension

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def delta_table(attached, sql):
    """Its second commit replaces a file of 100 rows by one of 60."""
    folder = Path("delta/trips")
    (folder / "_delta_log").mkdir(parents=True)
    (folder / "city=Oslo").mkdir()

    def add(name, rows):
        sql(f"COPY (SELECT range AS id FROM range({rows})) TO '{folder}/{name}'")
        size = (folder / name).stat().st_size
        return {
            "path": name,
            "partitionValues": {"city": "Oslo"},
            "size": size,
            "modificationTime": 0,
            "dataChange": True,
        }

    fields = [
        {"name": name, "type": kind, "nullable": True, "metadata": {}}
        for name, kind in [("id", "long"), ("city", "string")]
    ]
    definition = {
        "id": "8f5a7c1e-0000-4000-8000-000000000001",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["city"],
        "configuration": {},
    }
    old, new = add("city=Oslo/old.parquet", 100), add("city=Oslo/new.parquet", 60)
    commits = [
        [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": definition}, {"add": old}],
        [{"remove": {"path": old["path"], "dataChange": True}}, {"add": new}],
    ]
    for version, actions in enumerate(commits):
        (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


@pytest.mark.parametrize("function", ["append", "add_data_files"])
def test_its_folder_and_its_files_are_refused(sql, function):
    sql("CREATE TABLE t (id BIGINT, city VARCHAR)")
    for source in ["trips", "trips/", "trips/**", "trips/*.parquet", "*/*/*.parquet", "trips/city=Oslo/new.parquet"]:
        with pytest.raises(duckdb.InvalidInputException, match='trips" is a Delta table.*delta_scan'):
            sql(f"CALL lake.{function}('t', 'delta/{source}')")
    sql("COPY (SELECT 1::BIGINT AS id, 'Rome' AS city) TO 'delta/beside.parquet'")
    sql(f"CALL lake.{function}('t', 'delta/*.parquet')")
    assert sql("FROM t") == [(1, "Rome")]


def test_the_recipe_of_the_manual_brings_the_live_rows(sql):
    page = (ROOT / "docs/delta.md").read_text()
    (recipe,) = re.findall(r"^ +```sql\n(.*?)^ +```", page, re.DOTALL | re.MULTILINE)
    sql(f"LOAD '{official_extension('delta')}'; {textwrap.dedent(recipe)}")
    assert sql("SELECT count(*), max(id), min(city) FROM trips") == [(60, 59, "Oslo")]


def test_the_stars_of_merge_pair_by_position_and_by_name_pairs_by_name(sql):
    sql("CREATE TEMP VIEW changes AS SELECT range AS id, 'b' AS b, 'a' AS a FROM range(2)")
    for update, insert, row in [("SET *", "*", ("b", "a")), ("BY NAME", "BY NAME", ("a", "b"))]:
        sql(f"""CREATE OR REPLACE TABLE t AS SELECT 0 AS id, '' AS a, '' AS b; MERGE INTO t USING changes USING (id)
            WHEN MATCHED THEN UPDATE {update} WHEN NOT MATCHED THEN INSERT {insert}""")
        assert sql("SELECT a, b FROM t") == [row, row]
