"""Steps that meet a table's constraints."""

import duckdb
import pytest

from model.row_steps import new_rows, where
from model.steps import require, step
from model.tables import CHECK, KEYS


def require_key(table):
    require(any(key in table.constraints for key in KEYS))


def rows_with_ids(draw, table, ids):
    values = ", ".join(f"{column.values(draw, 'id')} AS {column.sql}" for column in table.columns)
    return f"SELECT id, {values} FROM ({ids})"


def old_and_new_rows(draw, table, condition):
    """An id that was deleted is never used again, or a row id could not be tied to it."""
    old = rows_with_ids(draw, table, f"SELECT id FROM {table.sql} WHERE {condition}")
    return f"({old}) UNION ALL ({new_rows(draw, table, table.columns)})"


@step(14, cautious=False)
def upsert(world, table):
    require_key(table)
    draw = world.draw
    column = draw.choice(table.columns).sql
    verb, clause = draw.choice(
        [
            ("INSERT OR IGNORE", ""),
            ("INSERT OR REPLACE", ""),
            ("INSERT", f" ON CONFLICT (id) DO UPDATE SET {column} = excluded.{column}"),
            ("INSERT", f" ON CONFLICT DO UPDATE SET {column} = excluded.{column} WHERE excluded.id % 2 = 0"),
        ]
    )
    world.on_both(f"{verb} INTO {table.sql} {old_and_new_rows(draw, table, where(draw, table))}{clause}")


def refuse_on_both(world, sql):
    for run in (world.plain, world.on_lake):
        with pytest.raises(duckdb.ConstraintException):
            run(sql)


@step(6, in_transaction=False, cautious=False)
def repeat_a_key(world, table):
    require_key(table)
    ids = sorted(world.state.rows(table))
    require(len(ids) > 1)
    draw = world.draw
    one, other = draw.sample(ids, 2)
    insert = f"INSERT INTO {table.sql} {old_and_new_rows(draw, table, f'id = {one}')}"
    refuse_on_both(world, draw.choice([insert, f"UPDATE {table.sql} SET id = {one} WHERE id = {other}"]))


@step(2, in_transaction=False, cautious=False)
def break_a_check(world, table):
    require(CHECK in table.constraints)
    refuse_on_both(
        world,
        f"INSERT INTO {table.sql} {rows_with_ids(world.draw, table, 'SELECT 100000 * range - 1 AS id FROM range(20)')}",
    )
