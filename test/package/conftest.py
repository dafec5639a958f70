import pytest

from scripts.hosts import OFFICIAL


@pytest.fixture(scope="session", autouse=True)
def ours_is_under_test(extension):
    if extension == OFFICIAL:
        pytest.skip("the package loads only our extension")


@pytest.fixture
def empty_home(tmp_path_factory, monkeypatch):
    """The package's connections would otherwise see the user's extensions and secrets."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
