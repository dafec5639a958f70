"""Random statements go to a lake and to plain DuckDB tables, which must agree at every snapshot."""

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
