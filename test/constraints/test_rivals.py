"""Keys and sequences between transactions of two attachments."""

import duckdb
import pytest

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("either_storage")]

COMPACT = "CALL lake.flush_inlined_data(); OPTIMIZE p; OPTIMIZE c"
# Of each pair, only the first to commit can.
CLASHES = [
    ("INSERT INTO p VALUES (5, 'x')", "INSERT INTO p VALUES (5, 'y')"),
    ("INSERT INTO p VALUES (5, 'x')", "UPDATE p SET code = 'x' WHERE id = 2"),
    ("INSERT INTO c VALUES (2)", "DELETE FROM p WHERE id = 2"),
    ("INSERT INTO c VALUES (2)", "UPDATE p SET id = 7 WHERE id = 2"),
    ("INSERT INTO c VALUES (1)", "CREATE UNIQUE INDEX once ON c (parent)"),
]
COMPATIBLE = [
    ("INSERT INTO p VALUES (4, 'w'), (6, 'y')", "INSERT INTO p VALUES (5, 'x'), (7, 'z')"),
    ("INSERT INTO p VALUES (4, NULL)", "INSERT INTO p VALUES (5, NULL)"),
    ("INSERT INTO c VALUES (2)", "INSERT INTO c VALUES (2)"),
    ("INSERT INTO c VALUES (2)", "UPDATE p SET code = 'x' WHERE id = 2"),
    ("INSERT INTO c VALUES (2)", "DELETE FROM p WHERE id = 3"),
]


def in_both_orders(pairs):
    return pytest.mark.parametrize(("mine", "theirs"), [*pairs, *(pair[::-1] for pair in pairs)])


@pytest.fixture(autouse=True)
def tables(attached, either_storage, sql):
    sql("CREATE TABLE p (id INTEGER PRIMARY KEY, code VARCHAR UNIQUE); CREATE TABLE c (parent INT REFERENCES p (id))")
    sql("INSERT INTO p VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO c VALUES (1)")


@in_both_orders(CLASHES)
def test_a_clash_is_a_conflict(sql, second, mine, theirs):
    sql(f"BEGIN; {mine}")
    second(f"{theirs}; {COMPACT}")
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql("COMMIT")
    assert sql("FROM lake.verify(deep => true)") == []


@in_both_orders(COMPATIBLE)
def test_other_keys_are_no_conflict(sql, second, mine, theirs):
    sql(f"BEGIN; {mine}")
    second(f"{theirs}; {COMPACT}")
    sql("COMMIT")
    assert sql("FROM lake.verify(deep => true)") == []


def test_the_index_follows_another_attachment(sql, second):
    sql("INSERT INTO p VALUES (4, 'd')")
    second(f"DELETE FROM p WHERE id = 2; INSERT INTO p VALUES (5, 'e'); {COMPACT}")
    sql("INSERT INTO p VALUES (2, 'b')")
    with pytest.raises(duckdb.ConstraintException, match='Duplicate key "id: 5"'):
        sql("INSERT INTO p VALUES (5, 'f')")


def test_a_sequence_gives_each_value_once(sql, second):
    sql("CREATE SEQUENCE ids; CREATE TABLE t (id BIGINT PRIMARY KEY DEFAULT nextval('ids'), n INTEGER); BEGIN")
    for _ in range(25):
        sql("INSERT INTO t (n) FROM range(3)")
        second("INSERT INTO t (n) FROM range(3)")
    sql("COMMIT")
    assert sql("SELECT count(DISTINCT id) FROM t") == [(150,)]
