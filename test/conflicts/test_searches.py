"""A look before an insert, and a serializable read, conflict with just the rows that they would have found."""

import pytest

pytestmark = pytest.mark.ours_only


def upsert(source, on="t.id = s.id"):
    return (
        f"MERGE INTO t USING ({source}) s ON {on} "
        "WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'k' || s.id, 1)"
    )


def insert(*ids):
    return f"INSERT INTO t SELECT id, 'k' || id, 0 FROM unnest({list(ids)}) AS ids(id)"


EVEN = "SELECT 1000 + 2 * range AS id FROM range(50)"
# Each looks for the id 1002, and not for 1001 or 1003.
LOOKS = {
    "one key": upsert("SELECT 1002 AS id"),
    "values": upsert("FROM (VALUES (1000), (1002), (1004)) AS v(id)"),
    "many keys": upsert(EVEN),
    "more keys than rows": upsert("SELECT 1000 + 2 * range AS id FROM range(100000)"),
    "computed key": upsert(EVEN, on="upper(t.name) = 'K' || s.id"),
    "two keys": upsert(EVEN, on="t.id // 2 = s.id // 2 AND t.id % 2 = s.id % 2"),
    "filter": f"DELETE FROM t WHERE id = 1002; {insert(1002)}",
    "filter that bounds cannot test": f"DELETE FROM t WHERE id % 1000 = 2 AND len(name) = 5; {insert(1002)}",
    "filter of two columns": f"DELETE FROM t WHERE id + n = 1002 OR name = 'none'; {insert(1002)}",
    "list": f"DELETE FROM t WHERE id IN ({', '.join(map(str, range(1000, 1100, 2)))}); {insert(1002)}",
    "subquery": f"DELETE FROM t WHERE id IN ({EVEN}); {insert(1002)}",
    "exists": f"DELETE FROM t WHERE EXISTS (FROM range(1000, 1100, 2) s(id) WHERE s.id = t.id); {insert(1002)}",
    "using": f"DELETE FROM t USING range(1000, 200000, 2) s(id) WHERE t.id = s.id; {insert(1002)}",
    "update": f"UPDATE t SET n = 1 WHERE id = 1002; {insert(1002)}",
}


@pytest.mark.parametrize("rows", [0, 300])
@pytest.mark.parametrize("look", LOOKS)
def test_a_look_conflicts_with_the_rows_that_it_would_have_found(sql, race, look, rows):
    padding = range(-40, 0)
    for theirs, is_found in [
        (insert(1001, 1003), False),
        (f"{insert(1001, 1003, *padding)}; OPTIMIZE t", False),
        (insert(1002), True),
        (f"{insert(1002, *padding)}; OPTIMIZE t", True),
        (f"{insert(1001)}; UPDATE t SET id = 1002, name = 'k1002' WHERE id = 1001", True),
    ]:
        sql(f"CREATE OR REPLACE TABLE t AS SELECT range AS id, 'k' || range AS name, 0 AS n FROM range({rows})")
        message = race(LOOKS[look], theirs)
        assert bool(message) == is_found, theirs
        assert not message or "1002" in message
        assert sql("SELECT count(*) FROM t WHERE id = 1002") == [(1,)]


@pytest.mark.parametrize(
    ("mine", "theirs", "conflicts"),
    [
        ("DELETE FROM t WHERE id > 5", insert(1000), False),
        ("UPDATE t SET n = 1", insert(1000), False),
        (f"{insert(2000)}; DELETE FROM t WHERE id > 500", insert(1000), False),
        (f"{insert(2000)}; UPDATE t SET n = 1 WHERE id > 500", insert(1000), False),
        (upsert("SELECT 5 AS id"), insert(5), False),
        (f"TRUNCATE t; {insert(1)}", insert(1000), True),
        (f"DELETE FROM t WHERE random() < 0; {insert(2000)}", insert(1000), True),
        (upsert("SELECT NULL::BIGINT AS id"), "INSERT INTO t VALUES (NULL, NULL, 0)", False),
        (upsert("SELECT NULL::BIGINT AS id", "t.id IS NOT DISTINCT FROM s.id"), "INSERT INTO t (n) VALUES (0)", True),
        (upsert("SELECT 1000 AS id", "t.id = s.id AND t.n = 9"), insert(1000), False),
        (
            "MERGE INTO t USING (VALUES (5), (1000)) s(id) USING (id) WHEN NOT MATCHED THEN INSERT (id) VALUES (id)",
            "UPDATE t SET n = 1 WHERE id = 5",
            False,
        ),
        (
            "MERGE INTO t USING (VALUES (5), (1000)) s(id) USING (id) WHEN NOT MATCHED THEN INSERT (id) VALUES (id)",
            "UPDATE t SET id = 1000 WHERE id = 5",
            True,
        ),
        (f"DELETE FROM t WHERE name[2:]::INT = 1000; {insert(1000)}", "INSERT INTO t VALUES (1, 'none', 0)", True),
    ],
)
def test_which_looks_count(sql, race, mine, theirs, conflicts):
    sql("CREATE TABLE t AS SELECT range AS id, 'k' || range AS name, 0 AS n FROM range(100)")
    assert bool(race(mine, theirs)) == conflicts


@pytest.mark.parametrize(
    "read",
    [
        "FROM t WHERE id IN (4, 1000)",
        "SELECT count(*) FROM t WHERE id % 2 = 0",
        "SELECT max(id) FROM t WHERE name IN ('k4', 'k1000')",
        "FROM t WHERE id % 2 = 0 ORDER BY n LIMIT 1",
        "FROM t JOIN (VALUES (4), (1000)) v(id) USING (id)",
    ],
)
def test_a_serializable_read_counts_by_its_filter(sql, race, read):
    sql("SET ducklake_isolation = 'serializable'; CREATE TABLE log (i INT)")
    for theirs, is_seen in [
        (f"{insert(1001)}; UPDATE t SET n = 1 WHERE id = 3; DELETE FROM t WHERE id % 4 = 1; OPTIMIZE t", False),
        (insert(1000), True),
        ("UPDATE t SET n = 1 WHERE id = 4", True),
        ("UPDATE t SET id = 7, name = 'k7' WHERE id = 4; OPTIMIZE t", True),
        ("OPTIMIZE t; DELETE FROM t WHERE id < 50", True),
    ]:
        sql("CREATE OR REPLACE TABLE t AS SELECT range AS id, 'k' || range AS name, 0 AS n FROM range(100)")
        assert bool(race(f"{read}; INSERT INTO log VALUES (1)", theirs)) == is_seen, theirs


@pytest.mark.parametrize("setting", ["RESET disabled_optimizers", "SET disabled_optimizers = 'extension'"])
@pytest.mark.parametrize(
    "read", ["SELECT count(*) FROM t", "SELECT max(id) FROM t", "SELECT max(name) FROM u", "FROM t JOIN u USING (id)"]
)
def test_a_serializable_answer_that_bounds_could_give_is_still_a_read(sql, race, read, setting):
    sql("CREATE TABLE t AS SELECT range AS id FROM range(100); CREATE TABLE u AS SELECT 500::BIGINT AS id, 'a' AS name")
    sql(f"{setting}; SET ducklake_isolation = 'serializable'; CREATE TABLE log (i INT)")
    assert race(f"{read}; INSERT INTO log VALUES (1)", "INSERT INTO t VALUES (900); INSERT INTO u VALUES (900, 'b')")
