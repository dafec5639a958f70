"""A PostgreSQL connection that breaks, at any message or in a restart, ends in the true outcome."""

import re
from collections import Counter

import duckdb
import pytest

from scripts.catalogs import Lake, postgres
from scripts.scratch_postgres import scratch_server
from trust import ledger
from trust.crew import THREADS, Crew
from trust.postgres_proxy import LATE, REPLY, REQUEST, Cut, Proxy
from trust.serving import serving
from trust.sessions import check_no_stray_files, session

pytestmark = pytest.mark.parametrize("kind", ["postgres"])
every_direction = pytest.mark.parametrize("where", [REQUEST, LATE, REPLY])
# After this many inserts a connection has prepared their statements, and each further one takes the same messages.
WARM_UP = 3


@pytest.fixture
def proxy(lake, sql):
    with serving(Proxy()) as proxy:
        target = f"{lake.target} port={proxy.server_address[1]} sslmode=disable"
        sql(f"ATTACH 'ducklake:{target}' AS lake (DATA_PATH '{lake.data_url}'); USE lake; {ledger.CREATE}")
        yield proxy


def cuts(where, stride):
    """Moves through the messages until the work ends before the cut."""
    cut = Cut(where, 0)
    while True:
        yield cut
        if not cut.has_struck:
            return
        cut = Cut(where, cut.messages_before + stride)


@every_direction
def test_commit_lands_once(lake, sql, proxy, where, size, record_figures):
    last, struck = ledger.advance(sql, ledger.LIFETIME + 1), 0
    for cut in cuts(where, size(quick=41, full=1)):
        sql("; ".join(ledger.statements(last + 1)))
        with proxy.watching(cut):
            sql("COMMIT")
        assert ledger.check(sql) == last + 1, cut
        last = ledger.advance(sql, ledger.PERIOD - 1)
        if cut.messages_before % 10 == 9:
            ledger.tidy(sql)
        struck += cut.has_struck
    assert struck > 1
    check_no_stray_files(lake, sql)
    record_figures({"cuts": struck})


@every_direction
def test_the_last_messages_of_a_commit(lake, sql, proxy, where):
    """These decide whether the server has committed."""
    for _ in range(WARM_UP + 1):
        with proxy.watching():
            sql("INSERT INTO items SELECT -1, range FROM range(20)")
    total = proxy.counts[REPLY if where == REPLY else REQUEST]
    for batch in range(1, 7):
        sql("INSERT INTO items SELECT -1, range FROM range(20);" * WARM_UP)
        with proxy.watching(cut := Cut(where, total - batch)):
            sql(f"INSERT INTO items SELECT {batch}, range FROM range(20)")
        assert cut.has_struck
        assert sql(f"SELECT sum(item) FROM items WHERE step = {batch}") == [(190,)]
    check_no_stray_files(lake, sql)


@every_direction
def test_statements_before_the_commit(lake, sql, proxy, where, size, record_figures):
    """A read that was cut short may fail its transaction."""
    last, figures = ledger.advance(sql, ledger.LIFETIME + 1), Counter()
    for cut in cuts(where, size(quick=61, full=3)):
        with proxy.watching(cut):
            error = ledger.attempt(sql, "; ".join(ledger.statements(last + 1)))
        assert cut.has_struck or not error
        if error:
            assert ledger.check(sql) == last, cut
            ledger.write(sql, last + 1)
        else:
            sql("COMMIT")
        assert ledger.check(sql) == last + 1, cut
        last = ledger.advance(sql, ledger.PERIOD - 1)
        if cut.messages_before % 10 == 9:
            ledger.tidy(sql)
        figures.update({"cuts": cut.has_struck, "failed statements": bool(error)})
    assert figures["cuts"]
    check_no_stray_files(lake, sql)
    record_figures(figures)


@every_direction
def test_maintenance_deletes_no_live_file(lake, sql, proxy, where, size, record_figures):
    figures = Counter()
    for cut in cuts(where, size(quick=401, full=17)):
        last = ledger.advance(sql, ledger.PERIOD)
        with proxy.watching(cut):
            error = ledger.attempt(sql, "; ".join(ledger.MAINTENANCE.values()))
        assert cut.has_struck or not error
        assert ledger.check(sql) == last, cut
        ledger.tidy(sql)
        figures.update({"cuts": cut.has_struck, "failed statements": bool(error)})
    assert figures["cuts"] > 1
    check_no_stray_files(lake, sql)
    record_figures(figures)


def test_unknown_outcome_is_admitted_and_keeps_the_files(lake, sql, proxy):
    def allow_connections(value):
        with postgres() as server:
            server.execute(f"ALTER DATABASE {lake.database} ALLOW_CONNECTIONS {value}")

    insert = "INSERT INTO items SELECT 1, range FROM range(20)"
    for _ in range(WARM_UP + 1):
        with proxy.watching():
            sql(insert)
    cut = Cut(REPLY, proxy.counts[REPLY] - 1, afterwards=lambda: allow_connections(False))
    with proxy.watching(cut), pytest.raises(duckdb.Error, match="outcome of the commit is unknown") as raised:
        sql(insert)
    allow_connections(True)
    snapshot = int(re.search(r"snapshot (\d+)", str(raised.value))[1])
    assert sql(f"SELECT sum(item) FROM items AT (VERSION => {snapshot})") == [((WARM_UP + 2) * 190,)]
    check_no_stray_files(lake, sql)


def keep_writing(worker):
    acknowledged = []
    for batch in worker.rounds():
        insert = f"INSERT INTO {{}} SELECT {worker.number}, {batch} FROM range({{}})"
        text = f"BEGIN; {insert.format('inlined', 1)}; {insert.format('filed', 20)}"
        if not ledger.attempt(worker.sql, text):  # a read that was cut short may fail, but a COMMIT may not
            worker.sql("COMMIT")
            acknowledged.append((worker.number, batch))
    return acknowledged


def test_server_restarts(kind, host, sql, tmp_path, monkeypatch, size, record_figures):
    with scratch_server() as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        lake = Lake(kind, tmp_path, "postgres")
        # With these, a crash would lose the latest commits if the driver did not ask for synchronous ones.
        lake.catalog_sql("ALTER SYSTEM SET synchronous_commit = off")
        lake.catalog_sql("ALTER SYSTEM SET wal_writer_delay = '10s'")
        server.stop("fast")
        server.start()
        sql(f"{lake.attach()}; USE lake")
        sql("CREATE TABLE inlined (writer INTEGER, batch INTEGER); CREATE TABLE filed AS FROM inlined")
        modes = ["immediate", "fast"] * size(quick=1, full=10)
        with Crew(lake, host, THREADS) as crew:
            writers = [crew.start(keep_writing) for _ in range(3)]
            for mode in modes:
                crew.wait_for_rounds(writers, 3)
                server.stop(mode)
                server.start()
            crew.wait_for_rounds(writers, 3)
            crew.stop()
            acknowledged = sorted(batch for batches in crew.wait_for(writers) for batch in batches)
        with session(lake) as afresh:
            assert afresh("FROM inlined ORDER BY ALL") == acknowledged
            assert afresh("FROM filed ORDER BY ALL") == sorted(acknowledged * 20)
            check_no_stray_files(lake, afresh)
    record_figures({"restarts": len(modes), "commits": len(acknowledged)})
