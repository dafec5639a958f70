"""Random statements go to a lake and to plain DuckDB tables, which must agree at every snapshot.

The model is in `test/model/`. It checks that:

- all rows, two random filters, `count(*)`, and one column's bounds agree after each step, and at the end at every
  surviving snapshot;
- a row keeps its row id, and no row id is used twice;
- replaying the change feed between two snapshots gives the later one, for randomly drawn pairs with no expired
  snapshot between them;
- after a cleanup or a vacuum, the files on disk are those that the catalog names;
- upserts give the same rows, and both refuse a repeated key and a failed check;
- a restored table is as it was, and `verify(deep => true)` finds nothing at the end.

Half of the seeds begin in format 1.1, and the others may migrate at any step. In three seeds of five, transactions
overlap. Up to four are open at once, on two connections to each of two attachments (one, for a DuckDB catalog), with
changes and maintenance in between. Then:

- each transaction reads its own snapshot with its own changes;
- a commit that fails says `Transaction conflict`, has a rival, and leaves no snapshot, row or file;
- a commit that succeeds applies its changes to what its rivals left, and loses none of theirs (`commits.py`).

The model does not say which commits must succeed. `test/test_conflicts.py` does, in a table of every pair of changes,
and `test/conflicts/` by row, by key and for statements that run again.

A failure prints its seed and a script that repeats it, in which comments name the connection. The run ends with how
often each operation and type was drawn, and how many transactions overlapped, committed after a rival and conflicted.

In a second mode both extensions take turns at one lake. It is *cautious*: it leaves out the values, statements and
checks that the official extension gets wrong, and overlaps no transactions.

To add a step, write a function with `@step(weight)` in one of the `*_steps.py` files. It sends SQL through
`world.on_both` or `world.on_lake`, alters a plain table through `world.alter_plain`, and calls `require(…)` first if
it does not always apply.
"""

from collections import Counter
from contextlib import ExitStack
from functools import partial

import pytest

from model.draw import Draw
from model.run import run
from model.sessions import Session
from model.world import COMMITTED, World
from scripts.catalogs import S3
from scripts.hosts import OFFICIAL, connect, official_extension, plain_connection
from scripts.other_process import fetch

# Seeds share their connections and their PostgreSQL database, which are slow to open.
SEEDS_PER_TEST = 10
# The official extension is much slower, so it gets a tenth of the seeds, and no more than this.
MOST_INTERCHANGE_SEEDS = 20


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    seeds = range(option.first_seed, option.first_seed + option.seeds)
    if "official" in metafunc.fixturenames:
        seeds = seeds[: min(1 + len(seeds) // 10, MOST_INTERCHANGE_SEEDS)]
    elif metafunc.function is test_lake_on_s3:  # slower too
        seeds = seeds[: 1 + len(seeds) // 10]
    elif "pooler" in metafunc.fixturenames:
        seeds = seeds[: 1 + len(seeds) // 25]
    batches = [seeds[start : start + SEEDS_PER_TEST] for start in range(0, len(seeds), SEEDS_PER_TEST)]
    metafunc.parametrize("seeds", batches, ids=lambda batch: f"{batch[0]}..{batch[-1]}")


@pytest.fixture
def sessions(host, extension, lake):
    """Connections for overlapping transactions: two to the host, and two to a second one if the catalog allows it."""
    if extension == OFFICIAL:
        yield [Session("only", 1, partial(fetch, host))]
        return
    with ExitStack() as stack:
        hosts = {"first": host}
        if lake.kind != "duckdb":
            hosts["second"] = stack.enter_context(connect(extension, lake.kind, threads="1"))
        connections = []
        for name, connection in hosts.items():
            cursor = stack.enter_context(connection.cursor())
            cursor.execute("SET enable_progress_bar = false")
            connections += [Session(name, 1, partial(fetch, connection)), Session(name, 2, partial(fetch, cursor))]
        yield connections


@pytest.fixture
def run_seeds(seeds, lake, sql, pytestconfig, record_property):
    def run_all(sessions, cautious):
        operations, types, transactions = Counter(), Counter(), Counter()
        sql("SET threads = 1")
        with plain_connection(threads="1") as plain:
            # DuckDB's own pruning loses the NULLs of IS DISTINCT FROM, which the model must not.
            plain.execute("SET disabled_optimizers = 'filter_pushdown,statistics_propagation'")
            for seed in seeds:
                plain.execute(f"USE memory.main; DROP SCHEMA IF EXISTS {COMMITTED} CASCADE; CREATE SCHEMA {COMMITTED}")
                world = World(Draw(seed, cautious, lake.kind), lake, sessions, partial(fetch, plain))
                try:
                    run(world, pytestconfig.option.steps)
                except Exception as error:
                    raise AssertionError(f"Seed {seed} on {lake.kind}. To replay:\n{world.replay_script()}") from error
                operations += world.draw.operations
                types += world.draw.types
                transactions += world.draw.transactions
                lake.empty()
        drawn = {"Operations": dict(operations), "Types": dict(types), "Transactions": dict(transactions)}
        record_property("drawn", drawn)

    return run_all


def test_lake_agrees_with_plain_tables(run_seeds, sessions, extension):
    run_seeds(sessions, cautious=extension == OFFICIAL)


@pytest.mark.parametrize(("kind", "storage"), [("postgres", S3)])
def test_lake_on_s3(run_seeds, sessions, extension):
    official_extension("httpfs")  # skips the test on a host that lacks it
    run_seeds(sessions, cautious=extension == OFFICIAL)


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.usefixtures("pooler")
def test_lake_behind_a_pooler(run_seeds, sessions, extension):
    run_seeds(sessions, cautious=extension == OFFICIAL)


def test_both_extensions_take_turns(run_seeds, sql, official):
    run_seeds([Session("tested", 1, sql), Session("official", 1, official)], cautious=True)
