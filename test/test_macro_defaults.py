"""A macro's default is the value that was given, and one that cannot be read fails only the calls that need it."""

from contextlib import ExitStack

import duckdb
import pytest

from scripts import versions
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("kind", ["sqlite"])]

DEFAULTS = [
    "NULL::TIMESTAMP",
    "NULL::STRUCT(a INTEGER[])",
    "[]::DATE[]",
    "[NULL, 1]::TINYINT[]",
    r"['it''s', 'a, b', '', 'NULL', NULL, '\', 'lake.x']",
    "[0.1, 1e300, 'nan', '-inf']::DOUBLE[]",
    "[0.1]::FLOAT[]",
    "[1.50, -2]",
    "[DATE '2024-01-02']",
    "[INTERVAL 14 MONTH]",
    r"['\x00\xFF'::BLOB]",
    """{"it's": 1, "a b": {c: [true]}}""",
    "MAP {'k': [1::UBIGINT], '': NULL}",
    "[1, 2]::INTEGER[2]",
    """['{"a": 1}'::JSON]""",
]


@pytest.mark.parametrize("writer", versions.runnable())
def test_every_version_reads_the_value_and_type_that_one_wrote(lake, writer):
    with ExitStack() as stack:
        hosts = {
            version: stack.enter_context(OtherProcess(OURS, lake.kind, version)) for version in versions.runnable()
        }
        hosts[writer](lake.attach("DUCKLAKE_VERSION '1.1'"))
        for number, default in enumerate(DEFAULTS):
            hosts[writer](f"CREATE MACRO lake.m{number}(x := {default}) AS x")
        hosts[writer]("DETACH lake")
        for version, run in hosts.items():
            run(lake.attach(name="pond"))
            for number, default in enumerate(DEFAULTS):
                call = f"pond.m{number}()"
                read = run(f"SELECT typeof({call}), {call}::VARCHAR")
                assert read == run(f"SELECT typeof({default}), ({default})::VARCHAR"), version


@pytest.mark.parametrize(("default", "variant"), [("{}", "x"), ("[{}]", "x[1]")])
def test_a_variant_keeps_its_inner_type_or_is_refused(lake, sql, default, variant):
    def create(value):
        sql(f"CREATE OR REPLACE MACRO lake.m(x := {default.format(value)}) AS variant_typeof({variant})")

    sql(lake.attach("DUCKLAKE_VERSION '1.1'"))
    create("'42'::VARIANT")
    assert sql("SELECT lake.m()") == [("VARCHAR",)]
    if versions.parts(duckdb.__version__)[0] == 1:
        with pytest.raises(duckdb.Error, match="cannot be stored exactly"):
            create("42::VARIANT")
    else:
        create("42::VARIANT")
        assert sql("SELECT lake.m()") == [("INT32",)]


def test_nested_parameters_survive_an_export(lake, sql, tmp_path):
    sql(lake.attach("DUCKLAKE_VERSION '1.1'"))
    sql("CREATE MACRO lake.m(items BIGINT[] := [1, 2], other := NULL) AS coalesce(other, list_sum(items))")
    sql(f"EXPORT DATABASE lake TO '{tmp_path}/out'")
    sql(f"IMPORT DATABASE '{tmp_path}/out'")
    assert sql("SELECT memory.m(), memory.m(other := 7)") == [(3, 7)]


def attach_with(lake, sql, change):
    sql(f"{lake.attach()}; CREATE MACRO lake.m(x := 0) AS x::VARCHAR; CREATE MACRO lake.other() AS 1; DETACH lake")
    lake.catalog_sql(change)
    sql(lake.attach())


def with_default(text, type_name):
    literal = text.replace("'", "''")
    return f"UPDATE ducklake_macro_parameters SET default_value = '{literal}', default_value_type = '{type_name}'"


@pytest.mark.parametrize(
    ("text", "type_name", "value"),
    [("[1, NULL]", "list", "[1, NULL]"), ("{'a': -1.5}", "struct", "{'a': -1.5}"), ("NULL", "int32", None)],
)
def test_a_text_form_that_tells_its_value_is_read(lake, sql, text, type_name, value):
    attach_with(lake, sql, with_default(text, type_name))
    assert sql("SELECT lake.m()") == [(value,)]


@pytest.mark.parametrize(
    ("text", "type_name"),
    [
        ("[a, b]", "list"),
        ("[2024-01-02]", "list"),
        ("[007]", "list"),
        ("{k=1}", "map"),
        ("soon", "date"),
        ("1 +", "expression"),
    ],
)
def test_an_unreadable_default_fails_only_the_calls_that_need_it(lake, sql, text, type_name):
    attach_with(lake, sql, with_default(text, type_name))
    with pytest.raises(duckdb.Error, match='default of parameter "x" of macro "m" cannot be read'):
        sql("SELECT len(lake.m()) FROM (SELECT 1 AS a, 2 AS b)")
    assert sql("SELECT lake.m(5), lake.other()") == [("5", 1)]
    assert sql("SELECT count(*) FROM duckdb_functions() WHERE database_name = 'lake'") == [(2,)]
    sql("DROP MACRO lake.m")


def test_a_body_that_cannot_be_parsed_spares_the_listing(lake, sql):
    attach_with(lake, sql, "UPDATE ducklake_macro_impl SET sql = 'x +' WHERE macro_id = 1")
    with pytest.raises(duckdb.Error, match='Macro "m" cannot be parsed'):
        sql("SELECT len(lake.m())")
    assert sql("SELECT count(*) FROM duckdb_functions() WHERE database_name = 'lake'") == [(2,)]
    sql("DROP MACRO lake.m")
