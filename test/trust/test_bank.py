"""Money moves between tables while maintenance runs. No snapshot may show a transfer in part."""

import random
import time
from collections import Counter

import duckdb
import pytest

from trust.crew import PROCESSES, Crew, every_crew
from trust.sessions import check_no_stray_files, roll_back
from trust.upkeep import automatic_rounds, come_of_age, has_expired, maintain

ACCOUNTS, OPENING_BALANCE = 60, 1000
TOTAL = 2 * ACCOUNTS * OPENING_BALANCE
OPEN_BANK = f"""
    BEGIN;
    CREATE TABLE checking AS SELECT range AS account, {OPENING_BALANCE} AS balance FROM range({ACCOUNTS});
    CREATE TABLE savings (account BIGINT, branch BIGINT, balance INTEGER) PARTITIONED BY (branch);
    INSERT INTO savings SELECT account, account % 2, balance FROM checking;
    CREATE TABLE transfers (teller INTEGER, serial INTEGER, account BIGINT, amount INTEGER);
    COMMIT;
    CALL lake.set_option('write_deletion_vectors', true, table_name => 'savings');
"""


def transfer(sql, teller, serial, draw):
    # One account makes inlined changes, and 25 make data and delete files.
    width = draw.choice([1, 1, 25])
    first, amount = draw.randrange(ACCOUNTS - width + 1), draw.randint(-50, 50)
    chosen = f"account >= {first} AND account < {first + width}"
    sql("BEGIN")
    # The new balance is computed here, so that a missed conflict would lose an update.
    balances = sql(f"SELECT account, balance - {amount} FROM checking WHERE {chosen}")
    values = ", ".join(map(str, balances))
    sql(f"UPDATE checking SET balance = new FROM (VALUES {values}) AS v(id, new) WHERE account = id")
    sql(
        f"MERGE INTO savings USING (SELECT range AS account FROM range({first}, {first + width})) USING (account) "
        f"WHEN MATCHED THEN UPDATE SET balance = balance + {amount}"
    )
    sql(f"INSERT INTO transfers SELECT {teller}, {serial}, range, {amount} FROM range({first}, {first + width})")
    sql("COMMIT")
    return width


def serve_customers(teller, count):
    """Returns the number of conflicts, and the size of each acknowledged transfer."""
    draw, acknowledged, conflicts = random.Random(teller.number), [], 0
    for _ in teller.rounds():
        serial = len(acknowledged)
        try:
            acknowledged.append((teller.number, serial, transfer(teller.sql, teller.number, serial, draw)))
        except duckdb.TransactionException as error:
            assert "Transaction conflict" in str(error), error
            roll_back(teller.sql)
            conflicts += 1
        if len(acknowledged) == count:
            break
    return conflicts, acknowledged


def audit(sql, at=""):
    """Each table is read by a statement of its own, so only the snapshot holds them together."""
    checking, savings = (
        sql(f"SELECT account, balance FROM {name} {at} ORDER BY 1") for name in ("checking", "savings")
    )
    moved, copies = Counter(), Counter()
    for teller, serial, account, amount in sql(f"FROM transfers {at}"):
        moved[account] += amount
        copies[teller, serial, account] += 1
    assert [entry for entry, count in copies.items() if count > 1] == [], at
    assert sum(balance for _, balance in checking + savings) == TOTAL, at
    assert checking == [(account, OPENING_BALANCE - moved[account]) for account in range(ACCOUNTS)], at
    assert savings == [(account, OPENING_BALANCE + moved[account]) for account in range(ACCOUNTS)], at
    return checking


def keep_auditing(auditor):
    sql, draw, seen, audits = auditor.sql, random.Random(0), {}, 0
    for _ in auditor.rounds():
        oldest = max(1, auditor.board.oldest_kept_snapshot.value)
        sql("BEGIN")
        [(present,)] = sql("FROM lake.current_snapshot()")
        found = {present: audit(sql)}
        sql("COMMIT")
        past = draw.randint(oldest, present)
        for version, balances in [*found.items(), (past, audit(sql, f"AT (VERSION => {past})"))]:
            assert seen.setdefault(version, balances) == balances, f"snapshot {version} has changed"
            audits += 1
        time.sleep(0.03)
    return audits


def run_bank(lake, host, sql, workers_are, teller_count, transfers_each):
    sql(f"{lake.attach()}; USE lake; {OPEN_BANK}")
    with Crew(lake, host, workers_are) as crew:
        maintenance, auditor = crew.start(maintain), crew.start(keep_auditing)
        tellers = crew.wait_for([crew.start(serve_customers, transfers_each) for _ in range(teller_count)])
        while not has_expired(sql):  # so that even a short run is audited after that
            crew.wait_for_rounds([maintenance], 1)
        crew.wait_for_rounds([maintenance, auditor], 2)
        crew.stop()
        effects, audits = crew.wait_for([maintenance, auditor])
    assert effects["flushes"] and effects["rewrites"] and effects["expiries"]
    acknowledged = sorted(entry for _, entries in tellers for entry in entries)
    assert sql("SELECT teller, serial, count(*) FROM transfers GROUP BY ALL ORDER BY ALL") == acknowledged
    check_no_stray_files(lake, sql)
    for (version,) in sql("SELECT snapshot_id FROM lake.snapshots() WHERE snapshot_id > 0"):
        audit(sql, f"AT (VERSION => {version})")
    conflicts = sum(conflicts for conflicts, _ in tellers)
    return {"transfers": len(acknowledged), "conflicts": conflicts, "audits": audits, **effects}


@every_crew
def test_total_never_moves(lake, host, sql, workers_are, size, record_figures):
    record_figures(run_bank(lake, host, sql, workers_are, size(quick=3, full=4), size(quick=5, full=60)))


@pytest.mark.parametrize(("kind", "storage"), [("postgres", "s3")])
def test_total_never_moves_on_s3(lake, host, sql, size, record_figures):
    record_figures(run_bank(lake, host, sql, PROCESSES, size(quick=2, full=4), size(quick=6, full=25)))


@every_crew
def test_total_never_moves_under_automatic_maintenance(lake, host, sql, workers_are, size, record_figures):
    sql(f"{lake.attach()}; USE lake; {OPEN_BANK}")
    come_of_age(sql)
    # Without inlining, each transfer leaves files.
    sql("CALL lake.set_option('data_inlining_row_limit', 0, table_name => 'transfers')")
    with Crew(lake, host, workers_are) as crew:
        auditor = crew.start(keep_auditing)
        tellers = crew.wait_for([crew.start(serve_customers, size(quick=35, full=300)) for _ in range(2)])
        crew.stop()
        [audits] = crew.wait_for([auditor])
    acknowledged = sorted(entry for _, entries in tellers for entry in entries)
    assert sql("SELECT teller, serial, count(*) FROM transfers GROUP BY ALL ORDER BY ALL") == acknowledged
    check_no_stray_files(lake, sql)
    audit(sql)
    assert automatic_rounds(sql) > 0
    record_figures({"transfers": len(acknowledged), "audits": audits, "rounds": automatic_rounds(sql)})
