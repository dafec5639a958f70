"""A statement outside a transaction that loses a conflict runs again, with the effect and the result of one run."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from trust.sessions import check_no_stray_files, wait_until, write_lock

pytestmark = pytest.mark.ours_only

RIVAL = "UPDATE t SET n = n + 10 WHERE id = 1; INSERT INTO t (id, n) VALUES (200, 10)"
UPSERT = """
MERGE INTO t USING ({}) s ON t.id = s.id + overtaken(0)
WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, 1)
RETURNING merge_action, id, n
"""
UPSERTED = [("INSERT", 300, 1), ("UPDATE", 1, 11), ("UPDATE", 200, 11)]


@pytest.fixture(autouse=True)
def table(attached, sql):
    sql("CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range(100)")


@pytest.fixture
def overtake(host, rival):
    """Has a rival commit when a statement first evaluates `overtaken(x)`, which is x."""
    pending = []

    def overtaken(value):
        while pending:
            rival(pending.pop())
        return value

    host.create_function("overtaken", overtaken, ["BIGINT"], "BIGINT", side_effects=True)
    return pending.append


@pytest.mark.parametrize(
    "script",
    [
        "SELECT 1; {}; FROM t VERSION AS OF 1",
        "FROM t VERSION AS OF 1; {}; SELECT 1",
        "SELECT 1;\n\n    SELECT 2;\n\n    {};\n    OPTIMIZE t;",
        "SHOW PARTITIONS t;    SELECT 1;    {}",
    ],
)
def test_a_script_with_a_statement_of_ours_repeats_the_right_one(script, sql, overtake):
    overtake("UPDATE t SET n = n + 10 WHERE id = 25")
    sql(script.format("UPDATE t SET n = overtaken(n) + 1 WHERE id = 25"))
    assert sql("FROM t WHERE n > 0") == [(25, 11)]


@pytest.mark.parametrize(
    ("statement", "parameters", "result"),
    [
        ("UPDATE t SET n = overtaken(n) + 1 WHERE id = 1 RETURNING n", None, [(11,)]),
        ("UPDATE t SET n = overtaken(n) + ? WHERE id = ? RETURNING n", [1, 1], [(11,)]),
        ("UPDATE t SET n = overtaken(n) + $by WHERE id > $low", {"by": 1, "low": 0}, [(100,)]),
        ("DELETE FROM t WHERE overtaken(n) = 0 AND id < 5", None, [(4,)]),
        ("PREPARE p AS UPDATE t SET n = overtaken(n) + $1 WHERE id = 1 RETURNING n; EXECUTE p(2)", None, [(12,)]),
        (
            "SET VARIABLE v = 3; UPDATE t SET n = overtaken(n) + getvariable('v') WHERE id = 1 RETURNING n",
            None,
            [(13,)],
        ),
        ("UPDATE t SET n = overtaken(n) + (SELECT max(id) FROM t) WHERE id = 1 RETURNING n", None, [(210,)]),
        (
            "UPDATE t SET n = overtaken(n) + (SELECT max(id) FROM t AT (VERSION => 1)) WHERE id = 1 RETURNING n",
            None,
            [(109,)],
        ),
        (
            "DELETE FROM t WHERE id IN (SELECT overtaken(id) FROM t AT (VERSION => 1) WHERE id = 1) RETURNING n",
            None,
            [(10,)],
        ),
        (f"CREATE TEMP TABLE keys AS SELECT unnest([1, 200, 300]) AS id; {UPSERT.format('FROM keys')}", None, UPSERTED),
        (UPSERT.format("SELECT unnest(?) AS id"), [[1, 200, 300]], UPSERTED),
    ],
)
@pytest.mark.parametrize("rival_alters", [False, True])
def test_the_result_is_that_of_the_run_that_commits(
    lake, host, sql, overtake, statement, parameters, result, rival_alters
):
    overtake(f"ALTER TABLE t ADD c INT; UPDATE t SET c = 7 WHERE id = 1; {RIVAL}" if rival_alters else RIVAL)
    assert sorted(host.execute(statement, parameters).fetchall()) == result
    assert sql("SELECT count(*) - count(DISTINCT id) FROM t") == [(0,)]
    assert not rival_alters or sql("FROM t WHERE id = 1 AND c IS DISTINCT FROM 7") == []
    check_no_stray_files(lake, sql)


def stream_of(ids):
    batches = (pa.record_batch({"id": [id_], "unused": ["x"]}) for id_ in ids)
    return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64(), "unused": pa.string()}), batches)


@pytest.mark.parametrize(
    "make", [stream_of, lambda ids: pd.DataFrame({"id": ids}), None], ids=["stream", "frame", "relation"]
)
def test_a_source_of_the_program_is_read_once(host, sql, overtake, make):
    ids = [1, 200, 300, -1]
    source = make(ids) if make else host.sql(f"SELECT unnest({ids}) AS id")  # noqa: F841 (the statement names it)
    overtake(RIVAL)
    assert sorted(host.execute(UPSERT.format("FROM source WHERE id > 0")).fetchall()) == UPSERTED
    assert sql("SELECT id, n FROM t WHERE n > 0 ORDER BY id") == [(1, 11), (200, 11), (300, 1)]


@pytest.mark.parametrize("is_pipe", [False, True])
def test_a_csv_source(lake, sql, overtake, is_pipe):
    path = lake.directory / "keys.csv"
    if is_pipe:
        os.mkfifo(path)
    writer = threading.Thread(target=path.write_text, args=["id\n1\n200\n300\n"])
    writer.start()
    if not is_pipe:
        writer.join()
    overtake(RIVAL)
    assert sorted(sql(UPSERT.format(f"FROM read_csv('{path}')"))) == UPSERTED


@pytest.mark.parametrize("obstacle", ["ALTER TABLE t ADD c INT", "SET GLOBAL disabled_optimizers = 'extension'"])
def test_a_stream_is_never_taken_for_empty(host, sql, overtake, obstacle):
    source = stream_of([1])  # noqa: F841 (the statement names it)
    if obstacle.startswith("SET"):
        sql(obstacle)
    overtake(f"{obstacle}; {RIVAL}")
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict.*can be read only once"):
        host.execute(UPSERT.format("FROM source"))
    assert sql("SELECT n FROM t WHERE id = 1") == [(10,)]


@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ALTER n TYPE BIGINT",
        "ALTER TABLE t SET PARTITIONED BY (n)",
        "ALTER TABLE t ALTER n SET NOT NULL",
        "CREATE OR REPLACE TABLE t AS FROM t",
    ],
)
def test_an_insert_gets_past_a_new_definition(sql, overtake, change, count):
    overtake(change)
    assert sql(f"INSERT INTO t SELECT overtaken(1000 + range), 1 FROM range({count})") == [(count,)]
    assert sql("SELECT count(*), max(id) FROM t") == [(100 + count, 999 + count)]
    assert sql("FROM lake.verify(deep => true)") == []


def test_a_pipe_is_not_copied_twice(lake, sql, rival):
    path = lake.directory / "rows.csv"
    os.mkfifo(path)

    def feed():
        with path.open("w") as pipe:
            # The pipe takes this much only once the statement is reading.
            pipe.write("1,1\n" * 100_000)
            rival("ALTER TABLE t ALTER n SET NOT NULL")

    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql(f"COPY t FROM '{path}' (HEADER false, AUTO_DETECT false)")


@pytest.mark.parametrize(
    ("definition", "source"), [("VIEW v AS SELECT {} AS step", "v"), ("MACRO m() AS TABLE SELECT {} AS step", "m()")]
)
def test_a_second_run_uses_the_new_definitions(sql, overtake, definition, source):
    sql(f"CREATE {definition.format(1)}")
    overtake(f"BEGIN; CREATE OR REPLACE {definition.format(500)}; {RIVAL}; COMMIT")
    assert sql(f"UPDATE t SET n = overtaken(n) + step FROM {source} WHERE id = 1 RETURNING n") == [(510,)]


@pytest.mark.parametrize("verb", ["CALL", "FROM"] if duckdb.__version__ < "2" else ["CALL"])
def test_a_function_runs_again_under_either_spelling(sql, overtake, verb):
    sql("CREATE TEMP VIEW source AS SELECT overtaken(500) AS id, 1 AS extra")
    overtake("ALTER TABLE t ADD c INT")
    sql(f"{verb} lake.append('t', 'source', merge_schema => true)")
    assert sql("SELECT extra, c FROM t WHERE id = 500") == [(1, None)]


def test_a_sequence_does_not_keep_a_statement_from_running_again(sql, overtake):
    sql("CREATE TEMP SEQUENCE s")
    overtake(RIVAL)
    assert sql("UPDATE t SET n = overtaken(n) + 1 WHERE id = 1 AND nextval('s') > 0 RETURNING n") == [(11,)]


def test_a_statement_without_parameters_can_be_prepared(host, sql):
    host.executemany("UPDATE t SET n = n + 1 WHERE id = 1", [[], []])
    assert sql("SELECT sum(n) FROM t") == [(2,)]


def test_no_file_gets_the_values_of_a_column_that_is_dropped_meanwhile(lake, sql, overtake):
    overtake("ALTER TABLE t DROP n")
    before = lake.files()
    with pytest.raises(duckdb.BinderException, match="columns"):
        sql("INSERT INTO t SELECT overtaken(1000 + range), 1 FROM range(50)")
    assert lake.files() == before


def test_an_error_of_the_second_run_is_the_statement_s(sql, overtake):
    overtake("ALTER TABLE t ALTER n SET NOT NULL")
    with pytest.raises(duckdb.ConstraintException, match="NOT NULL"):
        sql("INSERT INTO t SELECT overtaken(1000), NULL")
    assert sql("SELECT count(*) FROM t") == [(100,)]


def test_an_error_in_the_result_commits_nothing(sql):
    with pytest.raises(duckdb.InvalidInputException, match="no"):
        sql("UPDATE t SET n = 1 WHERE id = 1 RETURNING error('no')")
    assert sql("SELECT sum(n) FROM t") == [(0,)]


def test_a_serializable_insert_reads_again(sql, overtake):
    sql("SET ducklake_isolation = 'serializable'")
    overtake(RIVAL)
    assert sql("INSERT INTO t SELECT overtaken(max(id)) + 1, 0 FROM t RETURNING id") == [(201,)]


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE IF NOT EXISTS u (i INT)",
        "CREATE OR REPLACE TABLE u AS SELECT count(*) AS i FROM t",
        "CREATE OR REPLACE VIEW v AS FROM t",
        "CREATE SCHEMA IF NOT EXISTS s",
        "ALTER TABLE t ADD c{number} INT",
        "ALTER TABLE t ADD COLUMNS (c{number} INT, d{number} INT)",
        "COMMENT ON TABLE t IS '{number}'",
        "DROP TABLE IF EXISTS t",
        "RESTORE TABLE t TO VERSION AS OF 1",
        "CALL lake.flush_inlined_data()",
        "CALL lake.merge_adjacent_files()",
        "OPTIMIZE t",
        "CHECKPOINT",
    ],
)
def test_statements_that_race_all_succeed(lake, host, sql, statement):
    sql("INSERT INTO t SELECT range, 0 FROM range(100, 200); INSERT INTO t VALUES (200, 0)")
    start = threading.Barrier(6)

    def run(number):
        with host.cursor() as cursor:
            cursor.execute("USE lake")
            start.wait()
            cursor.execute(statement.format(number=number)).fetchall()

    with ThreadPoolExecutor(start.parties) as threads:
        list(threads.map(run, range(start.parties)))
    check_no_stray_files(lake, sql)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_an_interrupt_ends_a_second_run(lake, host, sql, rival):
    calls = []

    def slow(value):
        calls.append(value)
        if len(calls) == 1:
            rival(RIVAL)
        return value

    host.create_function("slow", slow, ["BIGINT"], "BIGINT", side_effects=True)
    endless = "(SELECT count(*) FROM range(CASE WHEN n > 0 THEN 1e15::BIGINT ELSE 1 END))"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sql, f"UPDATE t SET n = {endless} WHERE id = 1 AND slow(n) >= 0")
        wait_until(lambda: 10 in calls or running.done())
        host.interrupt()
        with pytest.raises(duckdb.InterruptException):
            running.result()
    with write_lock(lake):
        assert sql("SELECT n FROM t WHERE id = 1") == [(10,)]
