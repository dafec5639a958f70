import pytest

from scripts.hosts import OFFICIAL


@pytest.fixture(scope="session", autouse=True)
def ours_is_under_test(extension):
    if extension == OFFICIAL:
        pytest.skip("the package loads only our extension")
