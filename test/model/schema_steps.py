"""Steps that change tables, columns and fields."""

from model.datatypes import SCALARS, Collated, Struct, draw_type, null_with, quote_name, quote_text, widenings
from model.row_steps import new_rows
from model.steps import pick, require, step
from model.tables import Table, draw_column, draw_constraints, draw_default


def require_ddl(world):
    """The official extension mishandles most DDL that shares a transaction."""
    require(not (world.draw.cautious and world.in_transaction))


def alter(world, table, change):
    require_ddl(world)
    world.alter_plain(table, change)
    world.on_lake(f"ALTER TABLE {table.sql} {change}")


@step(1, all_tables=True)
def create_table(world, _table):
    require_ddl(world)
    require(len(world.tables) < 2)
    draw = world.draw
    table = Table(next(draw.numbers), draw.name("t"), [draw_column(draw) for _ in range(draw.randint(1, 4))])
    # The values of a query have no collation.
    if draw.chance(0.35) and not any(isinstance(column.type, Collated) for column in table.columns):
        for column in table.columns:
            column.default = None
        world.on_both(f"CREATE TABLE {table.sql} AS {new_rows(draw, table, table.columns)}")
    else:
        table.columns[0].not_null = draw.chance(0.2)
        table.constraints = draw_constraints(draw)
        world.on_both(f"CREATE TABLE {table.definition}")
    world.tables.append(table)


@step(2, all_tables=True)
def drop_table(world, table):
    require_ddl(world)
    require(len(world.tables) > 1)
    world.on_both(f"DROP TABLE {table.sql}")
    world.tables.remove(table)


@step(1)
def rename_table(world, table):
    require_ddl(world)
    name = world.draw.name("t")
    world.on_both(f"ALTER TABLE {table.sql} RENAME TO {quote_name(name)}")
    table.name = name


@step(3)
def add_column(world, table):
    require(len(table.columns) < 6)
    column = draw_column(world.draw)
    column.initial_default = column.default
    alter(world, table, f"ADD COLUMN {column.definition}")
    table.columns.append(column)


@step(2)
def drop_column(world, table):
    require(len(table.columns) > 1)
    column = pick(world.draw, [c for c in table.columns if c not in table.partitioned_by + table.sorted_by])
    alter(world, table, f"DROP COLUMN {column.sql}")
    table.columns.remove(column)


@step(2)
def rename_column(world, table):
    column, name = world.draw.choice(table.columns), world.draw.name("c")
    alter(world, table, f"RENAME COLUMN {column.sql} TO {quote_name(name)}")
    column.name = name


@step(4)
def widen_column(world, table):
    draw = world.draw
    # Whether a default is cast before or after the change is not settled by the format.
    columns = [c for c in table.columns if not c.default and not (draw.cautious and c in table.partitioned_by)]
    column, wider = pick(draw, [(c, wider) for c in columns for wider in widenings(c.type, draw.cautious)])
    alter(world, table, f"ALTER {column.sql} TYPE {wider.sql}")
    column.type = wider
    if draw.cautious:  # the official extension would go on using its bounds of the old type
        world.reattach()


@step(2, cautious=False)
def recompute_column(world, table):
    """Like a restore, it gives the column's name to another, and leaves no room for a rival's rows."""
    laid_out = table.partitioned_by + table.sorted_by
    column = pick(world.draw, [c for c in table.columns if not c.default and c not in laid_out])
    alter(world, table, f"ALTER {column.sql} TYPE BIGINT USING length({column.sql}::VARCHAR) + id")
    column.type = SCALARS["BIGINT"]
    world.note_restore(table)


@step(2)
def change_default(world, table):
    column = pick(world.draw, [column for column in table.columns if column.ordered])
    default = None if column.default else draw_default(world.draw, column)
    alter(world, table, f"ALTER {column.sql} " + (f"SET DEFAULT {default}" if default else "DROP DEFAULT"))
    column.default = default


@step(2, cautious=False)
def change_not_null(world, table):
    column = world.draw.choice(table.columns)
    require(world.plain(f"SELECT count(*) FROM {table.sql} WHERE {column.sql} IS NULL") == [(0,)])
    # A plain table also counts deleted rows against a new constraint, so only the lake gets it.
    world.on_lake(f"ALTER TABLE {table.sql} ALTER {column.sql} {'DROP' if column.not_null else 'SET'} NOT NULL")
    world.plain(f"ALTER TABLE {table.sql} ALTER {column.sql} DROP NOT NULL")
    column.not_null = not column.not_null


def struct_column(world, table):
    return pick(world.draw, [column for column in table.columns if isinstance(column.type, Struct)])


def fields_of(column):
    """The name, type and value of each field."""
    return [(name, type_, f"{column.sql}[{quote_text(name)}]") for name, type_ in column.type.fields]


def alter_fields(world, table, column, change, fields):
    """DuckDB 2.0.1 can fail to alter a field of a plain table, so that one gets its struct built anew."""
    require_ddl(world)
    world.on_lake(f"ALTER TABLE {table.sql} {change}")
    column.type = Struct(tuple((name, type_) for name, type_, _ in fields))
    values = ", ".join(f"{quote_name(name)}: {value}" for name, _, value in fields)
    rebuilt = null_with(column.sql, f"{{{values}}}", column.type)
    world.alter_plain(table, f"ALTER {column.sql} TYPE {column.type.sql} USING {rebuilt}")


@step(3)
def add_field(world, table):
    column = struct_column(world, table)
    name, type_ = world.draw.name("f"), draw_type(world.draw, depth=1)
    fields = [*fields_of(column), (name, type_, f"NULL::{type_.sql}")]
    alter_fields(world, table, column, f"ADD COLUMN {column.sql}.{quote_name(name)} {type_.sql}", fields)


@step(3)
def drop_field(world, table):
    column = struct_column(world, table)
    require(len(column.type.fields) > 1)
    dropped, _ = world.draw.choice(column.type.fields)
    fields = [field for field in fields_of(column) if field[0] != dropped]
    alter_fields(world, table, column, f"DROP COLUMN {column.sql}.{quote_name(dropped)}", fields)


@step(3)
def rename_field(world, table):
    column = struct_column(world, table)
    (old, _), new = world.draw.choice(column.type.fields), world.draw.name("f")
    fields = [(new if name == old else name, type_, value) for name, type_, value in fields_of(column)]
    alter_fields(world, table, column, f"RENAME COLUMN {column.sql}.{quote_name(old)} TO {quote_name(new)}", fields)
