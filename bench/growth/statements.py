"""What each case runs. The cases of one lake share a copy, so none may rely on another having run."""

from __future__ import annotations

from collections.abc import Callable

from bench.growth.lakes import WIDTH, incoming_folder
from bench.growth.probe import Probe, Rows, while_patient
from bench.multiplying import ROWS_PER_FILE
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

FIRST_NEW_ID = 10**12
WARM_SAMPLES, COLD_SAMPLES = 20, 5
# More than are inlined, so that a file is written.
BATCH = 20


def lookup(id_: int) -> tuple[str, Rows]:
    return f"SELECT id, name FROM lake.t WHERE id = {id_}", [(id_, f"name {id_ % 100}")]


def insert(first: int, count: int = 1) -> tuple[str, Rows]:
    values = ", ".join(f"({id_}, 'name {id_ % 100}')" for id_ in range(first, first + count))
    return f"INSERT INTO lake.t (id, name) VALUES {values}", [(count,)]


def unused_id(probe: Probe) -> int:
    """Later ids are unused too. It goes by the snapshot, since a query of `t` would warm the cache."""
    [(snapshot,)] = probe.run("FROM lake.current_snapshot()").fetchall()
    return FIRST_NEW_ID + int(snapshot) * 1000


def warm_up(probe: Probe) -> None:
    """A large table is cached by its second read."""
    probe.run(probe.lake.attach())
    for id_ in probe.ids[:2]:
        probe.check(*lookup(id_))


def from_attach(probe: Probe, statements: list[tuple[str, Rows]]) -> None:
    """An attachment shares no cache or connection with the one before it."""
    for sql, expected in while_patient(statements):
        probe.time(f"{probe.lake.attach()}; {sql}", expected)
        probe.run("DETACH lake")


def cold_query(probe: Probe) -> None:
    from_attach(probe, [lookup(id_) for id_ in probe.ids[-COLD_SAMPLES:]])


def second_query(probe: Probe) -> None:
    probe.run(probe.lake.attach())
    probe.check(*lookup(probe.ids[0]))
    probe.time(*lookup(probe.ids[1]))


def warm_query(probe: Probe) -> None:
    warm_up(probe)
    for id_ in while_patient(probe.ids[2:]):
        probe.time(*lookup(id_))


def cold_commit(probe: Probe) -> None:
    probe.run(probe.lake.attach())
    first = unused_id(probe)
    probe.run("DETACH lake")
    from_attach(probe, [insert(first + number) for number in range(COLD_SAMPLES)])
    probe.run(probe.lake.attach())
    probe.check(*lookup(first))


def warm_commit(probe: Probe) -> None:
    probe.run(probe.lake.attach())
    first = unused_id(probe)
    probe.check(*insert(first))
    for number in while_patient(range(1, WARM_SAMPLES)):
        probe.time(*insert(first + number))
    probe.check(*lookup(first + 1))


def query_after_own_commit(probe: Probe) -> None:
    warm_up(probe)
    first = unused_id(probe)
    for id_ in while_patient(range(first, first + WARM_SAMPLES)):
        probe.check(*insert(id_))
        probe.time(*lookup(id_))


def query_after(probe: Probe, commit: Callable[[OtherProcess, int, int], tuple[str, Rows]]) -> None:
    """`commit` gets the other process, an id in a file and an unused one. It returns the query that shows its work."""
    with OtherProcess(OURS, probe.lake.kind) as other:
        other(probe.lake.attach())
        warm_up(probe)
        for id_ in while_patient(probe.ids[:COLD_SAMPLES]):
            probe.time(*commit(other, id_, unused_id(probe)))


def query_after_insert(probe: Probe) -> None:
    def commit(other: OtherProcess, _old_id: int, new_id: int) -> tuple[str, Rows]:
        other(insert(new_id, BATCH)[0])
        return lookup(new_id)

    query_after(probe, commit)


def query_after_delete(probe: Probe) -> None:
    def commit(other: OtherProcess, old_id: int, _new_id: int) -> tuple[str, Rows]:
        other(f"DELETE FROM lake.t WHERE id BETWEEN {old_id + 1} AND {old_id + BATCH}")
        return f"SELECT id FROM lake.t WHERE id BETWEEN {old_id} AND {old_id + BATCH}", [(old_id,)]

    query_after(probe, commit)


def query_after_ddl(probe: Probe) -> None:
    def commit(other: OtherProcess, old_id: int, new_id: int) -> tuple[str, Rows]:
        other(f"CREATE TABLE lake.other{new_id} (id BIGINT)")
        return lookup(old_id)

    query_after(probe, commit)


def query_after_flush(probe: Probe) -> None:
    def commit(other: OtherProcess, _old_id: int, new_id: int) -> tuple[str, Rows]:
        other(f"{insert(new_id)[0]}; CALL ducklake_flush_inlined_data('lake')")
        return lookup(new_id)

    query_after(probe, commit)


def show_all_tables(probe: Probe) -> None:
    listed = "SELECT count(*), sum(len(column_names)) FROM (SHOW ALL TABLES) WHERE database = 'lake'"
    from_attach(probe, [(listed, [(probe.size, probe.size * WIDTH)])] * COLD_SAMPLES)


def list_columns(probe: Probe) -> None:
    listed = "SELECT count(DISTINCT table_name), count(*) FROM information_schema.columns WHERE table_catalog = 'lake'"
    from_attach(probe, [(listed, [(probe.size, probe.size * WIDTH)])] * COLD_SAMPLES)


def add_files(probe: Probe) -> None:
    probe.run(probe.lake.attach())
    probe.time(f"CALL ducklake_add_data_files('lake', 't', '{incoming_folder(probe.lake)}/*.parquet')", [])
    expected = [(probe.size * ROWS_PER_FILE, probe.size * sum(range(ROWS_PER_FILE)))]
    probe.check("SELECT count(*), sum(id) FROM lake.t", expected)


def expire_snapshots(probe: Probe) -> None:
    probe.run(probe.lake.attach())
    [(snapshots,)] = probe.run("SELECT count(*) FROM lake.snapshots()").fetchall()
    probe.time("SELECT count(*) FROM ducklake_expire_snapshots('lake', older_than => now())", [(snapshots - 1,)])
    probe.check("SELECT count(*) FROM lake.snapshots()", [(1,)])
    probe.check(*lookup(probe.ids[0]))
    probe.run("DETACH lake")
    [(scheduled,)] = probe.lake.catalog_sql("SELECT count(*) FROM ducklake_files_scheduled_for_deletion")
    # The first three snapshots and the last added no file that was deleted.
    if scheduled != probe.size - 4:
        raise AssertionError(f"On {probe.lake.kind}, expiry of {probe.size} snapshots scheduled {scheduled} files")


def delete_rows(probe: Probe, first: int, count: int) -> None:
    probe.run(probe.lake.attach())
    [(left,)] = probe.run("SELECT count(*) FROM lake.t").fetchall()
    for start in while_patient(range(first, first + 2 * count * COLD_SAMPLES, 2 * count)):
        probe.time(f"DELETE FROM lake.t WHERE id >= {start} AND id < {start + 2 * count}", [(count,)])
        left -= count
    probe.check("SELECT count(*) FROM lake.t WHERE id % 2 = 0", [(left,)])


def delete_row(probe: Probe) -> None:
    delete_rows(probe, 0, 1)


def delete_batch(probe: Probe) -> None:
    delete_rows(probe, 2 * COLD_SAMPLES, BATCH)
