"""Steps that change rows."""

from model.steps import step
from model.tables import draw_filter, draw_id_filter, draw_row_count


def returning(draw, table):
    wanted = not draw.cautious and draw.chance(0.15)
    return f" RETURNING id, {draw.choice(table.columns).sql}::VARCHAR" if wanted else ""


def where(draw, table):
    return draw_id_filter(draw, table) if draw.chance(0.5) else draw_filter(draw, table)


def assignments(draw, table, row_id):
    def new_value(column):
        use_default = column.default and not draw.cautious and draw.chance(0.3)
        return "DEFAULT" if use_default else column.values(draw, row_id)

    chosen = draw.sample(table.columns, draw.randint(1, min(2, len(table.columns))))
    return ", ".join(f"{column.sql} = {new_value(column)}" for column in chosen)


def new_rows(draw, table, columns):
    values = "".join(f", {column.values(draw, 'range')} AS {column.sql}" for column in columns)
    return f"SELECT range AS id{values} FROM {table.new_ids(draw_row_count(draw))}"


@step(22)
def insert(world, table):
    draw = world.draw
    given = [column for column in table.columns if column.not_null or draw.chance(0.85)]
    world.on_both(f"INSERT INTO {table.sql} BY NAME {new_rows(draw, table, given)}{returning(draw, table)}")


@step(10)
def update(world, table):
    draw = world.draw
    changes = assignments(draw, table, "id")
    world.on_both(f"UPDATE {table.sql} SET {changes} WHERE {where(draw, table)}{returning(draw, table)}")


@step(10)
def delete(world, table):
    world.on_both(f"DELETE FROM {table.sql} WHERE {where(world.draw, table)}{returning(world.draw, table)}")


@step(0.7)
def truncate(world, table):
    world.on_both(f"TRUNCATE {table.sql}")


@step(6)
def merge_into(world, table):
    draw = world.draw
    first_new = table.next_id
    start = draw.randint(0, first_new)
    existing = f"range({start}, {min(first_new, start + draw_row_count(draw))})"
    source = f"(FROM {existing} UNION ALL FROM {table.new_ids(draw_row_count(draw))}) AS source(key)"
    actions = []
    for remainder in range(1 if draw.cautious else draw.randint(1, 3)):
        match = "MATCHED" if draw.cautious or draw.chance(0.7) else "NOT MATCHED BY SOURCE"
        action = "DELETE" if draw.chance(0.4) else f"UPDATE SET {assignments(draw, table, 'id')}"
        actions.append(f"WHEN {match} AND id % 3 = {remainder} THEN {action}")
    # An id is never used again, or a row id could not be tied to it.
    values = ", ".join(column.values(draw, "key") for column in table.columns)
    actions.append(f"WHEN NOT MATCHED AND key >= {first_new} THEN INSERT VALUES (key, {values})")
    world.on_both(f"MERGE INTO {table.sql} USING {source} ON id = key {' '.join(actions)}")
