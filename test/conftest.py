from collections import Counter, defaultdict

import pytest

from scripts.catalogs import KINDS, LOCAL, scratch_lake
from scripts.hosts import OFFICIAL, OURS, NotAtHand, connect
from scripts.other_process import OtherProcess
from scripts.pgbouncer_binaries import RELEASES
from scripts.scratch_pooler import scratch_pooler

pytest.register_assert_rewrite("trust")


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
    parser.addoption("--soak", action="store_true", help="run the tests in test/trust at their full size")


def pytest_configure(config):
    config.addinivalue_line("markers", "ours_only: expects something that the official extension may not do")


def pytest_ignore_collect(collection_path, config):
    # These load our extension themselves, and the official one does not give their guarantees.
    return (config.option.extension == OFFICIAL and collection_path.name == "trust") or None


def pytest_collection_modifyitems(config, items):
    if config.option.extension == OFFICIAL:
        for item in items:
            if item.get_closest_marker("ours_only"):
                item.add_marker(pytest.mark.xfail(reason="the official extension differs"))


def skip_if_not_at_hand():
    try:
        return (yield)
    except NotAtHand as missing:
        pytest.skip(str(missing))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from skip_if_not_at_hand())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from skip_if_not_at_hand())


def pytest_terminal_summary(terminalreporter):
    report_draws(terminalreporter)
    if terminalreporter.config.option.soak:
        report_figures(terminalreporter)


def report_figures(terminalreporter):
    terminalreporter.section("figures")
    for report in terminalreporter.getreports("passed"):
        if figures := dict(report.user_properties).get("figures"):
            listed = ", ".join(f"{name} {value}" for name, value in figures.items())
            terminalreporter.line(f"{report.head_line}: {listed}")


def report_draws(terminalreporter):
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


@pytest.fixture(scope="session")
def size(pytestconfig):
    """Picks between a test's two sizes, as in `size(quick=10, full=500)`."""
    return lambda quick, full: full if pytestconfig.option.soak else quick


@pytest.fixture
def record_figures(record_property):
    """Takes a mapping of what a test has counted, which a soak run prints."""
    return lambda figures: record_property("figures", dict(figures))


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


@pytest.fixture(params=RELEASES, ids="PgBouncer {}".format)
def pooler(request, lake, monkeypatch):
    """Leads all later connections to the lake's PostgreSQL catalog through a pooler in transaction mode."""
    with scratch_pooler(request.param) as port, monkeypatch.context() as patch:
        patch.setenv("PGPORT", str(port))
        yield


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
