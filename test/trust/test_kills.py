"""`kill -9` at random moments of writes and maintenance."""

import random
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from trust import ledger
from trust.children import CONTEXT, Child
from trust.sessions import check_no_stray_files, session, write_lock
from trust.upkeep import automatic_rounds, come_of_age


class Report:
    """Shared memory, which outlives the victim."""

    def __init__(self, last_step):
        self.acknowledged = CONTEXT.RawValue("q", last_step)
        self.activity = CONTEXT.RawArray("c", 16)
        self.begun = CONTEXT.RawValue("q", 0)

    def begin(self, activity):
        self.activity.value = activity.encode()
        self.begun.value += 1


def work_until_killed(lake, report, seed):
    draw = random.Random(seed)
    while True:
        report.begin("attach")
        with session(lake) as sql:
            for _ in range(draw.randint(1, 5)):
                if draw.random() < 0.5:
                    report.begin("write")
                    sql("; ".join(ledger.statements(report.acknowledged.value + 1)))
                    report.begin("commit")
                    sql("COMMIT")
                    report.acknowledged.value += 1
                else:
                    name = draw.choice(list(ledger.MAINTENANCE))
                    report.begin(name)
                    sql(ledger.MAINTENANCE[name])
            report.begin("close")


def kill_a_writer(lake, last_step, seed):
    draw, report = random.Random(f"kill {seed}"), Report(last_step)
    # Counting activities spreads the kills alike on a fast machine and a slow one.
    activities = draw.randint(2, 5)
    with Child(work_until_killed, lake, report, seed) as victim:
        while report.begun.value < activities and not victim.done():
            time.sleep(0.0005)
        time.sleep(draw.expovariate(1 / 0.005))
        assert not victim.done(), victim.result()
    if lake.kind == "postgres":
        with write_lock(lake):  # waits for the server to finish a commit that was on its way
            pass
    return report.acknowledged.value, report.activity.value.decode()


def kill_repeatedly(lake, kills):
    with session(lake) as sql:
        sql(ledger.CREATE)
    last_step, figures = 0, Counter(kills=kills)
    for seed in range(kills):
        with ExitStack() as stack:
            # The check comes in turn from a new attachment, which recovers the catalog, and from a survivor.
            survivor = stack.enter_context(session(lake)) if seed % 2 and lake.kind != "duckdb" else None
            if survivor:
                last_step = ledger.advance(survivor, 1)
            acknowledged, activity = kill_a_writer(lake, last_step, seed)
            last_step = ledger.check(survivor or stack.enter_context(session(lake)))
        assert last_step - acknowledged in ((0, 1) if activity == "commit" else (0,)), f"kill {seed}, in {activity}"
        figures[f"in {activity}"] += 1
        figures["landed unacknowledged"] += last_step - acknowledged
    with session(lake) as sql:
        check_no_stray_files(lake, sql)
        assert ledger.advance(sql, 1) == ledger.check(sql)
    return {**figures, "commits": last_step}


def test_kills(lake, size, record_figures):
    record_figures(kill_repeatedly(lake, size(quick=6, full=500)))


@pytest.mark.parametrize(("kind", "storage"), [("postgres", "s3")])
def test_kills_on_s3(lake, size, record_figures):
    record_figures(kill_repeatedly(lake, size(quick=2, full=100)))


def start_rounds_until_killed(lake, report):
    """Each commit leaves enough files for a round."""
    with session(lake) as sql:
        while True:
            step = report.acknowledged.value + 1
            sql("; ".join(["BEGIN", *[f"INSERT INTO t SELECT {step} FROM range(20)"] * 45, "COMMIT"]))
            report.acknowledged.value = step


def test_kills_during_automatic_maintenance(lake, size, record_figures):
    with session(lake) as sql:
        come_of_age(sql)
        sql("CREATE TABLE t (step INTEGER); CALL lake.set_option('delete_older_than', '0 seconds')")
    last_step, figures = 0, Counter()
    for seed in range(size(quick=2, full=60)):
        report = Report(last_step)
        with Child(start_rounds_until_killed, lake, report) as victim:
            while report.acknowledged.value == last_step and not victim.done():
                time.sleep(0.0005)
            time.sleep(random.Random(seed).uniform(0, 0.03))
            assert not victim.done(), victim.result()
        if lake.kind == "postgres":
            with write_lock(lake):
                pass
        with session(lake) as sql:
            steps = sql("SELECT step, count(*) FROM t GROUP BY ALL ORDER BY ALL")
            last_step = len(steps)
            assert steps == [(step + 1, 900) for step in range(last_step)], f"kill {seed}"
            assert last_step - report.acknowledged.value in (0, 1), f"kill {seed}"
            # This waits for the victim's turn to lapse.
            check_no_stray_files(lake, sql)
            figures["kills before the round's commit"] += bool(sql("FROM lake.maintain()"))
            assert sql("SELECT file_count < 45 FROM lake.health('t')") == [(True,)]
            figures["rounds"] = automatic_rounds(sql)
    record_figures(figures)
