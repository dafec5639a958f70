"""Eight writers change one table at once, with default settings. No statement fails, and the result is exact."""

import pytest

from trust.crew import Crew, every_crew
from trust.sessions import check_no_stray_files
from trust.upkeep import maintain

WRITERS = 8
ROWS = 4000

pytestmark = [every_crew, pytest.mark.parametrize("is_maintained", [False, True], ids=["alone", "maintained"])]


@pytest.fixture
def rounds(size):
    return size(quick=12, full=200)


@pytest.fixture
def run(lake, host, sql, workers_are, is_maintained, record_figures):
    """Runs jobs, each a function and its arguments, until those that end by themselves have. Returns their results."""
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range({ROWS})")

    def run_jobs(jobs, endless=()):
        with Crew(lake, host, workers_are) as crew:
            started = [crew.start(*job) for job in jobs]
            background = [crew.start(*job) for job in endless]
            maintenance = crew.start(maintain) if is_maintained else None
            results = crew.wait_for(started)
            crew.stop()
            results += [job.result() for job in background]
            if maintenance:
                record_figures(maintenance.result())
        check_no_stray_files(lake, sql)
        return results

    return run_jobs


def change_own_rows(worker, rounds):
    """Every fourth transaction changes too many rows for them to be inlined."""
    for number in worker.rounds(rounds):
        last = ROWS if number % 4 == 3 else 2 * WRITERS
        worker.sql(f"BEGIN; UPDATE t SET n = n + 1 WHERE id % {WRITERS} = {worker.number} AND id < {last}; COMMIT")


def test_transactions_on_their_own_rows(sql, run, rounds):
    run([(change_own_rows, rounds)] * WRITERS)
    counts = sql("SELECT n, count(*), count(DISTINCT id), count(*) FILTER (id = rowid) FROM t GROUP BY n ORDER BY n")
    assert counts == [(rounds // 4, *[ROWS - 2 * WRITERS] * 3), (rounds, *[2 * WRITERS] * 3)]


def count_up(worker, rounds):
    return [worker.sql("UPDATE t SET n = n + 1 WHERE id = 7 RETURNING n")[0][0] for _ in worker.rounds(rounds)]


def test_one_counter(sql, run, rounds):
    seen = run([(count_up, rounds)] * WRITERS)
    assert sorted(value for values in seen for value in values) == list(range(1, WRITERS * rounds + 1))
    assert sql("SELECT id, n FROM t WHERE n > 0") == [(7, WRITERS * rounds)]


def upsert(first, step, count):
    return (
        f"MERGE INTO t USING (SELECT {first} + range * {step} AS id FROM range({count})) s USING (id) "
        "WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 1)"
    )


def key_count(number):
    return 30 if number % 4 == 3 else 2


def upsert_shared_keys(worker, rounds):
    for number in worker.rounds(rounds):
        assert worker.sql(upsert(ROWS + 100 * number, 1, key_count(number))) == [(key_count(number),)]


def test_upserts_of_the_same_new_keys(sql, run, rounds):
    run([(upsert_shared_keys, rounds)] * WRITERS)
    keys = sum(map(key_count, range(rounds)))
    assert sql(f"SELECT n, count(*), count(DISTINCT id) FROM t WHERE id >= {ROWS} GROUP BY n") == [
        (WRITERS, keys, keys)
    ]


def upsert_own_keys(worker, rounds):
    for number in worker.rounds(rounds):
        statement = upsert(ROWS + 1000 * number + worker.number, WRITERS, key_count(number))
        worker.sql(f"BEGIN; {statement}; COMMIT; BEGIN; {statement}; COMMIT")


def test_transactions_that_upsert_interleaved_keys(sql, run, rounds):
    run([(upsert_own_keys, rounds)] * WRITERS)
    keys = WRITERS * sum(map(key_count, range(rounds)))
    assert sql(f"SELECT n, count(*), count(DISTINCT id) FROM t WHERE id >= {ROWS} GROUP BY n") == [(2, keys, keys)]


def upsert_overlapping_keys(worker, rounds):
    """Returns how many rows it has offered."""
    offered = 0
    for number in worker.rounds(rounds):
        keys = f"SELECT (range * 7 + {worker.number + 5 * number}) % 101 AS id FROM range({key_count(number)})"
        worker.sql(f"INSERT INTO keyed (id) {keys} ON CONFLICT (id) DO UPDATE SET n = n + 1")
        offered += key_count(number)
    return offered


def test_upserts_of_overlapping_primary_keys(sql, run, rounds):
    sql("CREATE SEQUENCE numbers")
    sql("CREATE TABLE keyed (id BIGINT PRIMARY KEY, n INT DEFAULT 1, number BIGINT UNIQUE DEFAULT nextval('numbers'))")
    offered = run([(upsert_overlapping_keys, rounds)] * WRITERS)
    counts = "count(*), count(DISTINCT id), count(DISTINCT number)"
    assert sql(f"SELECT sum(n), {counts} FROM keyed") == [(sum(offered), 101, 101, 101)]


def insert_events(worker, rounds=None):
    """Each has its round as `n`. Returns how many rows it has inserted."""
    inserted = 0
    for number in worker.rounds(rounds):
        worker.sql(f"BEGIN; INSERT INTO t SELECT -1, {number} FROM range({key_count(number)}); COMMIT")
        inserted += key_count(number)
    return inserted


def delete_old_events(worker, rounds):
    deleted = 0
    for number in worker.rounds(rounds):
        worker.sql("BEGIN")
        deleted += worker.sql(f"DELETE FROM t WHERE n < {number // 2}")[0][0]
        worker.sql("COMMIT")
    return deleted


def test_retention_beside_inserts(sql, run, rounds):
    deleted, *inserted = run([(delete_old_events, rounds), *[(insert_events, rounds)] * (WRITERS - 1)])
    assert sql("SELECT count(*) FROM t") == [(ROWS + sum(inserted) - deleted,)]
    young = (WRITERS - 1) * sum(map(key_count, range(rounds // 2, rounds)))
    assert sql(f"SELECT count(*) FROM t WHERE n >= {rounds // 2}") == [(young,)]


def stream(worker):
    """Inserts and updates rows of its own. Returns how many it has inserted."""
    inserted = 0
    for number in worker.rounds():
        worker.sql(f"INSERT INTO t SELECT -1 - {worker.number}, 0 FROM range({key_count(number)})")
        worker.sql(f"UPDATE t SET n = n + 1 WHERE id = {worker.number}")
        inserted += key_count(number)
    return inserted


def backfill(worker, rows):
    fill = f"INSERT INTO t SELECT {ROWS} + range, 1 FROM range({rows})"
    for _ in worker.rounds(2):
        worker.sql(f"BEGIN; DELETE FROM t WHERE id >= {ROWS}; {fill}; COMMIT")
        worker.sql("BEGIN; UPDATE t SET n = n + 1 WHERE id >= 100; COMMIT")
    # This one overlaps the streams, and must get its turn.
    for _ in worker.rounds(1):
        worker.sql("UPDATE t SET n = n + 1000000 WHERE id >= 0")


def test_a_backfill_beside_a_stream(sql, run, size):
    rows = size(quick=50_000, full=1_000_000)
    _, *inserted = run([(backfill, rows)], endless=[(stream,)] * (WRITERS - 1))
    assert sql("SELECT count(*) FROM t WHERE id < 0") == [(sum(inserted),)]
    assert sql("SELECT n, count(*) FROM t WHERE id >= 100 GROUP BY n") == [(1_000_002, ROWS - 100 + rows)]
    assert sql("SELECT count(*), min(n) FROM t WHERE id BETWEEN 0 AND 99") == [(100, 1_000_000)]
