"""A run of numbered transactions over several tables. The number of the last one tells what every table must hold."""

import duckdb

from trust.sessions import check_sound, roll_back

# The rows of a step are halved by the next one, and deleted this many steps later.
LIFETIME = 6
# Steps of the same shape are this far apart.
PERIOD = 3
CREATE = """
    BEGIN;
    CREATE TABLE journal (step INTEGER);
    CREATE TABLE counter AS SELECT 0 AS steps;
    CREATE TABLE items (step INTEGER, item INTEGER);
    CREATE TABLE parts (step INTEGER, item INTEGER) PARTITIONED BY (step);
    CREATE TABLE latest AS SELECT 0 AS step;
    COMMIT;
    CALL lake.set_option('write_deletion_vectors', true, table_name => 'parts');
"""
MAINTENANCE = {
    "flush": "CALL lake.flush_inlined_data()",
    "merge": "CALL lake.merge_adjacent_files()",
    "rewrite": "CALL lake.rewrite_data_files(delete_threshold => 0.1)",
    "expire": "CALL lake.expire_snapshots(older_than => now())",
    "cleanup": "CALL lake.cleanup_old_files(cleanup_all => true)",
    "sweep": "CALL lake.delete_orphaned_files(cleanup_all => true)",
}


def row_count(step):
    """Rows and their deletes go to the catalog, to a file and the catalog, or to files."""
    return [4, 14, 40][step % PERIOD]


def statements(step):
    """All of a step but its COMMIT."""
    yield f"BEGIN; INSERT INTO journal VALUES ({step}); UPDATE counter SET steps = steps + 1"
    for table in ("items", "parts"):
        yield f"INSERT INTO {table} SELECT {step}, range FROM range({row_count(step)})"
        yield f"DELETE FROM {table} WHERE step = {step - 1} AND item % 2 = 1 OR step = {step - LIFETIME}"
    if step % PERIOD == 0:
        yield f"CREATE OR REPLACE TABLE latest AS SELECT {step} AS step"


def write(sql, step):
    sql("; ".join([*statements(step), "COMMIT"]))


def attempt(sql, text):
    """Returns the error, if there is one, and leaves no transaction open."""
    try:
        sql(text)
    except duckdb.Error as error:
        assert not isinstance(error, duckdb.InternalException | duckdb.FatalException), error
        roll_back(sql)
        return error
    return None


def attempt_step(sql, step):
    return attempt(sql, "; ".join([*statements(step), "COMMIT"]))


def advance(sql, count):
    """Writes the next steps, and returns the last."""
    [(last,)] = sql("FROM counter")
    for step in range(last + 1, last + count + 1):
        write(sql, step)
    return last + count


def tidy(sql):
    sql("; ".join(MAINTENANCE.values()))


def check(sql):
    """Returns the last step, having checked that it and all before it are there, whole and once."""
    [(last,)] = sql("FROM counter")
    assert sql("FROM journal ORDER BY step") == [(step,) for step in range(1, last + 1)]
    alive = range(max(1, last - LIFETIME + 1), last + 1)
    expected = [(step, item) for step in alive for item in range(0, row_count(step), 1 if step == last else 2)]
    assert sql("FROM items ORDER BY ALL") == expected
    assert sql("FROM parts ORDER BY ALL") == expected
    assert sql("FROM latest") == [(last - last % PERIOD,)]
    check_sound(sql)
    return last
