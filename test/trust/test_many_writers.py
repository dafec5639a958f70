"""Writers that do not conflict all commit, with default settings."""

import time

import duckdb
import pytest

from scripts.hosts import OFFICIAL
from trust.crew import PROCESSES, Crew, every_crew
from trust.sessions import check_no_stray_files, check_sound, session
from trust.upkeep import has_expired, maintain


@pytest.fixture
def crew(lake, host, sql, workers_are):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE events (writer INTEGER, batch INTEGER, item INTEGER)")
    with Crew(lake, host, workers_are) as crew:
        yield crew


def batch_size(batch):
    """Every fourth batch is too large to be inlined."""
    return 20 if batch % 4 == 3 else 1


def append(worker, count=None, may_fail=False):
    """Returns the batches that were acknowledged, as the rows of `stored_batches`."""
    acknowledged = []
    for batch in worker.rounds(count):
        try:
            worker.sql(f"INSERT INTO events SELECT {worker.number}, {batch}, range FROM range({batch_size(batch)})")
        except duckdb.Error:
            if not may_fail:
                raise
        else:
            acknowledged.append((worker.number, batch, list(range(batch_size(batch)))))
    return acknowledged


def stored_batches(sql):
    return sql("SELECT writer, batch, list(item ORDER BY item) FROM events GROUP BY ALL ORDER BY ALL")


def check_stored(lake, sql, batches_by_writer):
    assert stored_batches(sql) == sorted(batch for batches in batches_by_writer for batch in batches)
    assert sql("SELECT count(*) - count(DISTINCT rowid) FROM events") == [(0,)]
    check_sound(sql)
    check_no_stray_files(lake, sql)


def append_beside_maintenance(lake, sql, crew, writer_count, appends):
    began = time.monotonic()
    maintenance = crew.start(maintain)
    batches = crew.wait_for([crew.start(append, appends) for _ in range(writer_count)])
    seconds = round(time.monotonic() - began, 1)
    while not has_expired(sql):
        crew.wait_for_rounds([maintenance], 1)
    crew.wait_for_rounds([maintenance], 2)
    crew.stop()
    effects = maintenance.result()
    assert effects["flushes"] and effects["merges"] and effects["expiries"]
    assert sum(map(len, batches)) == writer_count * appends
    check_stored(lake, sql, batches)
    return {"writers": writer_count, "commits": writer_count * appends, "seconds": seconds, **effects}


@every_crew
def test_appends_beside_maintenance(lake, sql, crew, workers_are, size, record_figures):
    writer_count = size(quick=6, full=32 if (lake.kind, workers_are) == ("postgres", PROCESSES) else 16)
    record_figures(append_beside_maintenance(lake, sql, crew, writer_count, size(quick=20, full=200)))


@pytest.mark.parametrize(("kind", "storage", "workers_are"), [("postgres", "s3", PROCESSES)])
def test_appends_to_s3(lake, sql, crew, size, record_figures):
    record_figures(append_beside_maintenance(lake, sql, crew, size(quick=3, full=16), size(quick=12, full=100)))


@pytest.mark.parametrize(("kind", "workers_are"), [("postgres", PROCESSES)])
@pytest.mark.usefixtures("pooler")
def test_appends_behind_a_pooler(lake, sql, crew, size, record_figures):
    """The writers outnumber the pool's sessions."""
    record_figures(append_beside_maintenance(lake, sql, crew, size(quick=5, full=16), size(quick=12, full=100)))


@every_crew
def test_long_transactions_are_not_starved(lake, sql, crew):
    """The writers never pause, and stop only after each long transaction has committed."""
    writers = [crew.start(append) for _ in range(4)]
    crew.wait_for_rounds(writers, 8)
    for statement in [
        "INSERT INTO events SELECT -1, 0, range FROM range(1000)",
        "CALL lake.flush_inlined_data()",
        "CALL lake.merge_adjacent_files()",
    ]:
        sql("BEGIN")
        assert sql(statement)
        crew.wait_for_rounds(writers, 8)
        sql("COMMIT")
    crew.stop()
    check_stored(lake, sql, [[(-1, 0, list(range(1000)))], *crew.wait_for(writers)])


@pytest.mark.parametrize(("kind", "workers_are"), [("postgres", PROCESSES), ("sqlite", PROCESSES)])
def test_official_writers_in_the_mix(lake, sql, crew, size, record_figures):
    """The official extension may fail a commit, which must then be absent. Ours may not."""
    count, appends = size(quick=2, full=4), size(quick=8, full=100)
    theirs = [crew.start(append, None, True, extension=OFFICIAL)]
    crew.wait_for_rounds(theirs, 1)  # alone, so that it has one commit for certain
    theirs += [crew.start(append, None, True, extension=OFFICIAL) for _ in range(count - 1)]
    crew.wait_for_rounds(theirs, 1)
    maintenance = crew.start(maintain)
    our_batches = crew.wait_for([crew.start(append, appends) for _ in range(count)])
    crew.wait_for_rounds(theirs, 2)
    crew.stop()
    effects, *their_batches = crew.wait_for([maintenance, *theirs])
    assert any(their_batches)
    check_stored(lake, sql, our_batches + their_batches)
    attempts = sum(crew.board.progress[job.number] for job in theirs)
    their_commits = f"{sum(map(len, their_batches))} of {attempts}"
    record_figures({"our commits": count * appends, "official commits": their_commits, **effects})


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("rows", [5, 100], ids=["inlined", "in a file"])
def test_a_delete_shows_when_the_snapshot_last_read_has_expired(lake, rows):
    """Expiry removes the catalog rows from which a cache would learn of the delete."""
    with session(lake) as reader, session(lake) as writer:
        writer(f"CREATE TABLE t AS FROM range({rows}); INSERT INTO t FROM range(1000, 1100)")
        assert len(reader("FROM t")) == rows + 100
        writer("DELETE FROM t WHERE range < 1000; CALL lake.expire_snapshots(older_than => now())")
        assert len(reader("FROM t")) == 100
