"""Every file of test/sql, on each catalog and in each format."""

from pathlib import Path

import pytest

from harness.sqllogic_runner import Runner
from scripts.catalogs import FORMATS
from scripts.hosts import OFFICIAL

ROOT = Path(__file__).parent / "sql"
OURS_ONLY_FOLDERS = {"faults", "beyond_official"}


def as_parameter(path):
    marks = [pytest.mark.ours_only] if path.parent.name in OURS_ONLY_FOLDERS else []
    return pytest.param(path, id=str(path.relative_to(ROOT)), marks=marks)


@pytest.mark.parametrize("path", [as_parameter(path) for path in sorted(ROOT.rglob("*.test"))])
@pytest.mark.parametrize("version", FORMATS)
def test_file(path, version, lake, host, extension):
    if version != FORMATS[0]:
        if extension == OFFICIAL:
            pytest.skip("the official extension for DuckDB 1.5 has one format")
        host.execute(f"SET GLOBAL ducklake_default_version = '{version}'")
    Runner(host, lake.directory, {"DUCKLAKE_CONNECTION": lake.target}).run_file(path)
