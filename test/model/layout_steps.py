"""Steps that change how rows are stored, and so reach the lake alone."""

from model.schema_steps import require_ddl
from model.steps import step

OPTIONS = {
    "data_inlining_row_limit": ["0", "3", "10", "30"],
    "write_deletion_vectors": ["true", "false"],
    "hive_file_pattern": ["true", "false"],
    "sort_on_insert": ["true", "false"],
    "per_thread_output": ["true", "false"],
    "parquet_version": ["1", "2"],
    "parquet_compression": ["'zstd'", "'uncompressed'"],
}
# The official extension loses the history of deletion vectors, and cannot merge across folders.
RISKY_OPTIONS = {"write_deletion_vectors", "hive_file_pattern"}


def draw_keys(draw, table):
    columns = [column for column in table.columns if column.ordered]
    return draw.sample(columns, min(len(columns), draw.choice([0, 1, 1, 1, 2])))


def draw_partition_key(world, column):
    draw = world.draw
    # The official extension prunes old files by the newest bucket count.
    transforms = ["identity"] if draw.cautious else ["identity", "bucket"]
    if column.type.sql.startswith(("DATE", "TIMESTAMP")):
        transforms += ["year", "month", "day", "hour"]
        if world.format != "1.0":
            transforms += ["epoch_year", "epoch_month", "epoch_day", "epoch_hour"]
    transform = draw.choice(transforms)
    draw.operations[f"partition by {transform}"] += 1
    if transform == "bucket":
        return f"bucket({draw.randint(1, 4)}, {column.sql})"
    return column.sql if transform == "identity" else f"{transform}({column.sql})"


def set_layout(world, table, clause, keys):
    change = f"SET {clause} ({', '.join(keys)})" if keys else f"RESET {clause}"
    world.on_lake(f"ALTER TABLE {table.sql} {change}")


@step(3)
def set_partitioning(world, table):
    require_ddl(world)
    table.partitioned_by = draw_keys(world.draw, table)
    set_layout(world, table, "PARTITIONED BY", [draw_partition_key(world, c) for c in table.partitioned_by])


@step(2)
def set_sorting(world, table):
    require_ddl(world)
    table.sorted_by = draw_keys(world.draw, table)
    orders = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS FIRST"]
    set_layout(world, table, "SORTED BY", [f"{column.sql} {world.draw.choice(orders)}" for column in table.sorted_by])


@step(4, in_transaction=False)
def set_option(world, _table):
    draw = world.draw
    names = [name for name in OPTIONS if not (draw.cautious and name in RISKY_OPTIONS)]
    name = draw.choice(names[:2] if draw.chance(0.6) else names)  # the first two matter most
    value = draw.choice(OPTIONS[name])
    if draw.cautious and value == "0":  # the official extension cannot inline again after an ALTER with inlining off
        value = "1"
    world.on_lake(f"CALL lake.set_option('{name}', {value})")
