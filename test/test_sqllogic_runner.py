"""The runner itself must notice when a file's expectation does not hold."""

import pytest

from harness.sqllogic_runner import Mismatch, Runner
from scripts.hosts import plain_connection


@pytest.mark.parametrize(
    "text",
    [
        "query I\nSELECT 1\n----\n2",
        "query I\nSELECT 1\n----",
        "query II\nSELECT 1 WHERE false\n----",
        "query I\nSELECT ''\n----\nNULL",
        "statement ok\nSELECT error('no')",
        "statement error\nSELECT 1\n----\nanything",
        "statement error\nSELECT error('one thing')\n----\nanother",
        "statement error\nSELECT missing, 'quoted back'\n----\nquoted back",
        "loop i 0 3\n\nquery I\nSELECT {i} < 2\n----\ntrue\n\nendloop",
        "mode skip",
    ],
)
def test_wrong_expectation_fails(text, tmp_path):
    path = tmp_path / "wrong.test"
    path.write_text(text)
    with plain_connection() as host, pytest.raises(Mismatch):
        Runner(host, tmp_path, {}).run_file(path)
