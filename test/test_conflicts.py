"""Every pair of changes to one table, in both commit orders, has the outcome that docs/transactions.md gives it."""

from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[int]


@dataclass(frozen=True)
class Change:
    """A statement and what it does. In its texts, `{t}` is the table, and `{side}` is "first" or "second"."""

    sql: str
    adds: tuple[int, ...] = ()
    removes: tuple[int, ...] = ()
    new_column: str | None = None
    new_name: str | None = None
    drops: bool = False

    def applied_to(self, table, **names):
        if table is None or self.drops:
            return None
        if self.new_name:
            return replace(table, name=self.new_name.format(**names))
        if self.new_column:
            return replace(table, columns=[*table.columns, self.new_column.format(**names)])
        kept = [row for row in table.rows if row not in self.removes]
        return replace(table, rows=sorted([*kept, *self.adds]))


# The deletes from files and the update all take rows 0 and 200, from a merged file and from the rewritten one.
CHANGES = {
    "insert_file": Change("INSERT INTO lake.{t} (i) FROM range(400, 420)", adds=(*range(400, 420),)),
    "insert_inlined": Change("INSERT INTO lake.{t} (i) VALUES (500)", adds=(500,)),
    "delete_many": Change(
        "DELETE FROM lake.{t} WHERE i < 30 OR i BETWEEN 200 AND 229", removes=(*range(30), *range(200, 230))
    ),
    "delete_few": Change("DELETE FROM lake.{t} WHERE i IN (0, 200)", removes=(0, 200)),
    "delete_inlined": Change("DELETE FROM lake.{t} WHERE i = 300", removes=(300,)),
    "update": Change("UPDATE lake.{t} SET i = i + 600 WHERE i IN (0, 200)", adds=(600, 800), removes=(0, 200)),
    "alter": Change("ALTER TABLE lake.{t} ADD COLUMN added_{side} INTEGER", new_column="added_{side}"),
    "rename": Change("ALTER TABLE lake.{t} RENAME TO {t}_{side}", new_name="{t}_{side}"),
    "drop": Change("DROP TABLE lake.{t}", drops=True),
    "flush": Change("CALL ducklake_flush_inlined_data('lake', table_name => '{t}')"),
    "merge": Change("CALL ducklake_merge_adjacent_files('lake', '{t}')"),
    "rewrite": Change("CALL ducklake_rewrite_data_files('lake', '{t}', delete_threshold => 0.1)"),
}

# A row is the change that begins first and commits second. A column is its rival, in the order of the rows.
#   .  It commits, and the table shows the rival's change and then its own.
#   X  It conflicts, and the table shows only the rival's change.
OUTCOMES = """
                 insert        delete
                 file inlined  many few inlined  update  alter rename drop  flush merge rewrite
insert_file      .    .        .    .   .        .       .     .      X     .     .     .
insert_inlined   .    .        .    .   .        .       .     .      X     .     .     .
delete_many      .    .        X    X   .        X       .     .      X     .     .     .
delete_few       .    .        X    X   .        X       .     .      X     .     .     .
delete_inlined   .    .        .    .   X        .       .     .      X     .     .     .
update           .    .        X    X   .        X       .     .      X     .     .     .
alter            .    .        .    .   .        .       X     .      X     .     .     .
rename           .    .        .    .   .        .       .     X      X     .     .     .
drop             .    .        .    .   .        .       .     X      X     .     .     .
flush            .    .        .    .   .        .       .     .      X     X     .     .
merge            .    .        .    .   .        .       .     .      X     .     X     .
rewrite          .    .        .    .   .        .       .     .      X     .     .     X
"""
COMMITS, CONFLICTS = "commits", "conflicts"


def expected_outcomes(second):
    """The change's row of OUTCOMES, by rival."""
    rows = {name: marks for name, *marks in map(str.split, OUTCOMES.strip().splitlines()[2:])}
    assert list(rows) == list(CHANGES)
    meanings = {".": COMMITS, "X": CONFLICTS}
    return {first: meanings[mark] for first, mark in zip(CHANGES, rows[second], strict=True)}


def commit_after_rival(host, name, second, first):
    with host.cursor() as late:
        late.execute("BEGIN; " + CHANGES[second].sql.format(t=name, side="second")).fetchall()
        host.execute(CHANGES[first].sql.format(t=name, side="first")).fetchall()
        try:
            late.execute("COMMIT")
        except duckdb.TransactionException as error:
            assert "Transaction conflict" in str(error)
            return CONFLICTS
    return COMMITS


def newest_snapshot(sql):
    [(snapshot,)] = sql("FROM lake.current_snapshot()")
    return snapshot


def read_table(sql, original_name):
    """The table under its present name, or None if it is gone."""
    names = [name for (name,) in sql("SHOW TABLES FROM lake") if name.startswith(original_name)]
    if not names:
        return None
    [name] = names
    columns = [column for column, *_ in sql(f"DESCRIBE lake.{name}")]
    return Table(name, columns, [row for (row,) in sql(f"SELECT i FROM lake.{name} ORDER BY i")])


@pytest.mark.ours_only
@pytest.mark.parametrize("second", CHANGES)
def test_second_commit_has_its_outcome(second, lake, host, sql):
    sql(lake.attach())
    outcomes = {}
    for number, first in enumerate(CHANGES):
        name = f"t{number:02}"
        sql(SETUP.format(t=name))
        start = newest_snapshot(sql)
        outcomes[first] = commit_after_rival(host, name, second, first)

        expected = CHANGES[first].applied_to(Table(name, ["i"], ROWS), t=name, side="first")
        commits = 1
        if outcomes[first] == COMMITS:
            expected = CHANGES[second].applied_to(expected, t=name, side="second")
            commits = 2
        assert read_table(sql, name) == expected, f"after {first}"
        assert newest_snapshot(sql) == start + commits, f"after {first}"
        rows_at_start = sql(f"SELECT i FROM lake.{name} AT (VERSION => {start}) ORDER BY i")
        assert [row for (row,) in rows_at_start] == ROWS, f"after {first}"
    assert outcomes == expected_outcomes(second)
