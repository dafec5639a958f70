"""A maintenance loop for a busy lake."""

import time
from collections import Counter

KEPT_SNAPSHOTS = 8
COMPACTION = {
    "flushes": "CALL lake.flush_inlined_data()",
    "merges": "CALL lake.merge_adjacent_files()",
    "rewrites": "CALL lake.rewrite_data_files(delete_threshold => 0.01)",
}


class Mark:
    """A moment. Where a user would allow days for the transactions of that time to end, the loop watches them do so."""

    def __init__(self, worker):
        [(newest, self.time)] = worker.sql("SELECT id, now()::VARCHAR FROM lake.current_snapshot()")
        self.board = worker.board
        self.oldest_kept = self.board.oldest_kept_snapshot.value = max(0, newest - KEPT_SNAPSHOTS)
        self.progress = list(self.board.progress)

    def is_past(self):
        workers = zip(self.progress, self.board.progress, self.board.is_busy, strict=True)
        return all(now > then or not is_busy for then, now, is_busy in workers)

    def removal(self):
        return {
            "expiries": f"CALL lake.expire_snapshots(versions => range({self.oldest_kept}))",
            "cleanups": f"CALL lake.cleanup_old_files(older_than => TIMESTAMPTZ '{self.time}')",
            # An object store rounds its times down to seconds.
            "sweeps": f"CALL lake.delete_orphaned_files(older_than => TIMESTAMPTZ '{self.time}' - INTERVAL 2 SECONDS)",
        }


def maintain(worker):
    """Returns how many calls of each kind had an effect."""
    effects, marks = Counter(), [Mark(worker), Mark(worker)]
    for _ in worker.rounds():
        statements = dict(COMPACTION)
        # Two marks, since a commit under way at the first can schedule a file that later readers still need.
        if marks[1].is_past():
            statements |= marks[0].removal()
            marks = [marks[1], Mark(worker)]
        for name, statement in statements.items():
            effects[name] += bool(worker.sql(statement))
        time.sleep(0.05)
    return effects


def has_expired(sql):
    return sql("FROM lake.snapshots() WHERE snapshot_id = 0") == []


def come_of_age(sql):
    """Gives the lake as many snapshots as automatic maintenance waits for."""
    sql("CREATE TABLE age (n INTEGER); " + "INSERT INTO age VALUES (1);" * 128)


def automatic_rounds(sql):
    return sql("SELECT count(*) FROM lake.snapshots() WHERE commit_message = 'Automatic maintenance'")[0][0]
