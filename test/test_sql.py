"""Every file of test/sql, on each catalog."""

from pathlib import Path

import pytest

from harness.sqllogic_runner import Runner

ROOT = Path(__file__).parent / "sql"
OURS_ONLY_FOLDERS = {"faults", "beyond_official"}


def as_parameter(path):
    marks = [pytest.mark.ours_only] if path.parent.name in OURS_ONLY_FOLDERS else []
    return pytest.param(path, id=str(path.relative_to(ROOT)), marks=marks)


@pytest.mark.parametrize("path", [as_parameter(path) for path in sorted(ROOT.rglob("*.test"))])
def test_file(path, lake, host):
    Runner(host, lake.directory, {"DUCKLAKE_CONNECTION": lake.target}).run_file(path)
