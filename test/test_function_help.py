"""What `duckdb_functions()` says about each of our functions."""

import pytest

from scripts.hosts import plain_connection

pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("kind", ["sqlite"])]

TABLE = """
    CREATE TABLE orders AS SELECT range AS order_id, 7 AS customer_id, DATE '2024-01-01' AS order_date FROM range(100);
    DELETE FROM orders WHERE order_id < 60;
    INSERT INTO orders VALUES (100, 8, DATE '2024-01-02');
    COPY orders TO 'landing' (FORMAT parquet, PER_THREAD_OUTPUT);
"""
# What an example takes for granted, beyond the table.
BEFORE = {
    "ducklake_drop_tag": "CALL lake.create_tag('year_end')",
    "ducklake_add_staged_files": "BEGIN; INSERT INTO orders FROM orders;"
    "SET VARIABLE staged = (SELECT list(staged) FROM lake.stage_files('orders')); ROLLBACK",
}


@pytest.fixture
def overloads(sql):
    with plain_connection() as plain:
        built_in = {name for (name,) in plain.execute("SELECT function_name FROM duckdb_functions()").fetchall()}
    listed = sql("SELECT function_name, description, examples, parameters FROM duckdb_functions()")
    ours = [overload for overload in listed if overload[0] not in built_in]
    assert {"ducklake_snapshots", "murmur3_32"} <= {name for name, *_ in ours}
    return ours


def test_every_overload_has_a_description_an_example_and_parameter_names(overloads):
    lacking = [name for name, text, examples, names in overloads if not (text and examples) or "col0" in names]
    assert lacking == []


def test_named_parameters_are_listed_with_their_own_types(sql):
    ((names, types),) = sql(
        "SELECT parameters, parameter_types FROM duckdb_functions() WHERE function_name = 'ducklake_optimize'"
    )
    assert dict(zip(names, types, strict=True)) == {
        **dict.fromkeys(["lake", "table", "schema", "partition_filter"], "VARCHAR"),
        "zorder_by": "VARCHAR[]",
    }


def test_every_example_runs(overloads, sql, tmp_path, monkeypatch):
    for name, (example,) in {name: examples for name, _, examples, _ in overloads}.items():
        assert name in example or name == "ducklake_scan"
        assert "host" not in example  # an example may be pasted, so it names no server
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        sql(f"ATTACH 'ducklake:sqlite:catalog.sqlite' AS lake (DATA_PATH 'data/'); USE lake; {TABLE}")
        if name in BEFORE:
            sql(BEFORE[name])
        sql(f"SELECT {example}" if example.startswith(name) else example)
        assert sql("FROM lake.verify(deep => true)") == [], name
        sql("USE memory; DETACH lake")
