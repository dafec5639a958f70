from collections import Counter, defaultdict

import pytest

from scripts.catalogs import KINDS, LOCAL, scratch_lake
from scripts.hosts import OFFICIAL, OURS, connect
from scripts.other_process import OtherProcess


def pytest_addoption(parser):
    parser.addoption(
        "--extension",
        choices=[OURS, OFFICIAL],
        default=OURS,
        help="the extension under test; the official one checks the tests themselves",
    )
    parser.addoption("--seeds", type=int, default=20, help="how many seeds the model test runs on each catalog")
    parser.addoption("--first-seed", type=int, default=0)
    parser.addoption("--steps", type=int, default=40, help="steps of the model test for each seed")


def pytest_configure(config):
    config.addinivalue_line("markers", "ours_only: expects something that the official extension may not do")


def pytest_collection_modifyitems(config, items):
    if config.option.extension == OFFICIAL:
        for item in items:
            if item.get_closest_marker("ours_only"):
                item.add_marker(pytest.mark.xfail(reason="the official extension differs"))


def pytest_terminal_summary(terminalreporter):
    """Adds up the counters that tests recorded as `drawn`."""
    totals = defaultdict(Counter)
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for title, counts in dict(report.user_properties).get("drawn", {}).items():
            totals[title].update(counts)
    for title, counts in totals.items():
        terminalreporter.section(f"{title} drawn by the model test")
        terminalreporter.line(", ".join(f"{name} {count}" for name, count in counts.most_common()))


@pytest.fixture(scope="session")
def extension(pytestconfig):
    return pytestconfig.option.extension


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def storage():
    """Where the data files go. For the object store, parametrize it with "s3"."""
    return LOCAL


@pytest.fixture
def lake(kind, storage, tmp_path):
    with scratch_lake(kind, tmp_path, storage) as lake:
        yield lake


@pytest.fixture
def host(extension, lake):
    """A connection with the extension under test, and nothing attached."""
    with connect(extension, lake.kind, threads="2") as connection:
        yield connection


@pytest.fixture
def sql(host):
    """Runs SQL in `host` and returns the rows."""
    return lambda text: host.execute(text).fetchall()


@pytest.fixture
def official(lake):
    """The same for the official extension, in a process of its own."""
    with OtherProcess(OFFICIAL, lake.kind, threads="1") as process:
        yield process
