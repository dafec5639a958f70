"""Random statements go to a lake and to plain DuckDB tables, which must agree at every snapshot."""

from collections import Counter
from functools import partial

import pytest

from model.draw import Draw
from model.run import run
from model.world import World
from scripts.catalogs import S3
from scripts.hosts import OFFICIAL, official_extension, plain_connection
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
def run_seeds(seeds, lake, sql, pytestconfig, record_property):
    def run_all(hosts, cautious):
        operations, types = Counter(), Counter()
        sql("SET threads = 1")
        with plain_connection(threads="1") as plain:
            # DuckDB's own pruning loses the NULLs of IS DISTINCT FROM, which the model must not.
            plain.execute("SET disabled_optimizers = 'filter_pushdown,statistics_propagation'")
            for seed in seeds:
                plain.execute("USE memory.main; DROP SCHEMA IF EXISTS model CASCADE; CREATE SCHEMA model; USE model")
                world = World(Draw(seed, cautious, lake.kind), lake, hosts, partial(fetch, plain))
                try:
                    run(world, pytestconfig.option.steps)
                except Exception as error:
                    raise AssertionError(f"Seed {seed} on {lake.kind}. To replay:\n{world.replay_script()}") from error
                operations += world.draw.operations
                types += world.draw.types
                lake.empty()
        record_property("drawn", {"Operations": dict(operations), "Types": dict(types)})

    return run_all


def test_lake_agrees_with_plain_tables(run_seeds, sql, extension):
    run_seeds([sql], cautious=extension == OFFICIAL)


@pytest.mark.parametrize(("kind", "storage"), [("postgres", S3)])
def test_lake_on_s3(run_seeds, sql, extension):
    official_extension("httpfs")  # skips the test on a host that lacks it
    run_seeds([sql], cautious=extension == OFFICIAL)


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.usefixtures("pooler")
def test_lake_behind_a_pooler(run_seeds, sql, extension):
    run_seeds([sql], cautious=extension == OFFICIAL)


def test_both_extensions_take_turns(run_seeds, sql, official):
    run_seeds([sql, official], cautious=True)
