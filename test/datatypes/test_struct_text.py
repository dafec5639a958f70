"""The backslashes in an inlined struct, which the official extensions spell in two ways."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize(("version", "spelling"), [("1.0", r"a\b"), ("1.1", r"a\b"), ("1.1", r"a\\b")])
def test_a_backslash_stays_single_while_rows_are_added(attach, catalog_sql, sql, version, spelling):
    attach(version)
    sql("CREATE TABLE t AS SELECT {'text': 'plain'} AS s")
    catalog_sql(f"UPDATE ducklake_inlined_data_1_1 SET s = '{{''text'': ''{spelling}''}}'", version)
    for _ in range(3):
        assert sql("SELECT s.text FROM t WHERE rowid = 0") == [("a\\b",)]
        sql("INSERT INTO t VALUES (NULL)")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_migration_keeps_the_backslashes_that_the_official_extension_wrote(lake, sql, official):
    texts = ["a\\b", "a\\\\b", "it's \\\\"]
    official(f"{lake.attach()}; CREATE TABLE lake.t (s STRUCT(text VARCHAR))")
    for text in texts:
        official(f"INSERT INTO lake.t VALUES ({{'text': $${text}$$}})")
    official("DETACH lake")
    sql(lake.attach("DUCKLAKE_VERSION '1.1'", "AUTOMATIC_MIGRATION"))
    sql(f"CALL lake.copy_catalog('sqlite:{lake.directory}/copy.sqlite')")
    sql(f"ATTACH 'ducklake:sqlite:{lake.directory}/copy.sqlite' AS copied")
    for name in ("lake", "copied"):
        assert sql(f"SELECT s.text FROM {name}.t ORDER BY rowid") == [(text,) for text in texts]
