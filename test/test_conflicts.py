"""Every pair of changes to one table, in both commit orders."""

from itertools import product

import duckdb
import pytest

# Two files to merge, one with deletes to rewrite, and inlined rows to flush.
SETUP = """
CREATE TABLE lake.{t} AS SELECT range AS i FROM range(100);
INSERT INTO lake.{t} FROM range(100, 200);
INSERT INTO lake.{t} FROM range(200, 300);
DELETE FROM lake.{t} WHERE i >= 280;
INSERT INTO lake.{t} FROM range(300, 303);
"""
ROWS = [*range(280), *range(300, 303)]

# A name, then the statement and the rows that it adds and removes.
CHANGES = {
    "insert_file": ("INSERT INTO lake.{t} (i) FROM range(400, 420)", range(400, 420), []),
    "insert_inlined": ("INSERT INTO lake.{t} (i) VALUES (500)", [500], []),
    "delete_many": ("DELETE FROM lake.{t} WHERE i < 30 OR i BETWEEN 200 AND 229", [], [*range(30), *range(200, 230)]),
    "delete_few": ("DELETE FROM lake.{t} WHERE i IN (0, 200)", [], [0, 200]),
    "delete_inlined": ("DELETE FROM lake.{t} WHERE i = 300", [], [300]),
    "update": ("UPDATE lake.{t} SET i = i + 600 WHERE i IN (0, 200)", [600, 800], [0, 200]),
    "alter": ("ALTER TABLE lake.{t} ADD COLUMN added_{side} INTEGER", [], []),
    "rename": ("ALTER TABLE lake.{t} RENAME TO {t}_{side}", [], []),
    "drop": ("DROP TABLE lake.{t}", [], []),
    "flush": ("CALL ducklake_flush_inlined_data('lake', table_name => '{t}')", [], []),
    "merge": ("CALL ducklake_merge_adjacent_files('lake', '{t}')", [], []),
    "rewrite": ("CALL ducklake_rewrite_data_files('lake', '{t}', delete_threshold => 0.1)", [], []),
}
INSERTS = ["insert_file", "insert_inlined"]
FILE_DELETES = ["delete_many", "delete_few", "update"]
DELETES = [*FILE_DELETES, "delete_inlined"]
COMPACTIONS = ["merge", "rewrite"]
MAINTENANCE = [*COMPACTIONS, "flush"]


def both_orders(left, right):
    return {*product(left, right), *product(right, left)}


# Pairs of (the change that commits second, the one that commits first). Any other pair may go either way.
MUST_CONFLICT = {
    *both_orders(INSERTS, DELETES),
    *both_orders(FILE_DELETES, FILE_DELETES + COMPACTIONS),
    *both_orders(["delete_inlined"], ["delete_inlined", "flush"]),
    *product([*INSERTS, *DELETES, "alter"], ["alter", "drop"]),
    *product(MAINTENANCE, ["drop"]),
    *((name, name) for name in [*MAINTENANCE, "rename", "drop"]),
}
MUST_COMMIT = both_orders(INSERTS, INSERTS + MAINTENANCE) | set(product(["alter", "drop"], INSERTS))


def commit_after_rival(host, table, second, first):
    """Whether `second`, begun before `first`, could still commit."""
    with host.cursor() as late:
        late.execute("BEGIN; " + CHANGES[second][0].format(t=table, side="second")).fetchall()
        host.execute(CHANGES[first][0].format(t=table, side="first")).fetchall()
        try:
            late.execute("COMMIT")
        except duckdb.TransactionException as error:
            assert "Transaction conflict" in str(error)
            return False
    return True


@pytest.mark.ours_only
@pytest.mark.parametrize("second", CHANGES)
def test_second_commit_conflicts_or_both_changes_hold(second, lake, host, sql):
    sql(lake.attach())
    for number, first in enumerate(CHANGES):
        table, pair = f"t{number:02}", (second, first)
        sql(SETUP.format(t=table))
        committed = commit_after_rival(host, table, second, first)
        assert pair not in (MUST_CONFLICT if committed else MUST_COMMIT), f"after {first}, committed is {committed}"

        landed = [first, second] if committed else [first]
        names = [name for (name,) in sql("SHOW TABLES FROM lake") if name.startswith(table)]
        assert len(names) == (0 if "drop" in landed else 1), f"after {first}"
        added = [row for change in landed for row in CHANGES[change][1]]
        removed = {row for change in landed for row in CHANGES[change][2]}
        for name in names:
            rows = [row for (row,) in sql(f"SELECT i FROM lake.{name} ORDER BY i")]
            assert rows == sorted(row for row in ROWS + added if row not in removed), f"after {first}"
