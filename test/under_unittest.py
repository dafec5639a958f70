"""Every file of test/sql, on each catalog, in DuckDB's `unittest` program. `make test-duckdb-build` names this file."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from scripts.hosts import BUILD, official_extension

ROOT = Path(__file__).resolve().parent / "sql"
IN_TREE = BUILD / "duckdb"


@pytest.fixture(scope="session")
def extensions(tmp_path_factory):
    """Our build, and the official httpfs, whose source is not in DuckDB's tree."""
    directory, repository = tmp_path_factory.mktemp("extensions"), IN_TREE / "repository"
    (ours,) = repository.glob("*/*/ducklake.duckdb_extension")
    folder = directory / ours.parent.relative_to(repository)
    folder.mkdir(parents=True)
    for file in (ours, official_extension("httpfs")):
        (folder / file.name).symlink_to(file)
    return directory


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.test")), ids=lambda path: str(path.relative_to(ROOT)))
def test_file(path, lake, extensions):
    settings = {"extension_directory": str(extensions), "autoload_known_extensions": "false"}
    config = {
        # Otherwise `require` knows only the extensions that are built in.
        "autoloading": "available",
        "settings": [{"name": name, "value": value} for name, value in settings.items()],
        "test_env": [{"env_name": "DUCKLAKE_CONNECTION", "env_value": lake.target}],
        # By default, an error that looks like a network's ends the file as a pass.
        "skip_error_messages": "[]",
    }
    (lake.directory / "config.json").write_text(json.dumps(config))
    command = [IN_TREE / "test" / "unittest", path, "--test-config", lake.directory / "config.json"]
    command += ["--test-dir", lake.directory, "--test-temp-dir", lake.directory / "scratch"]
    for name in re.findall(r"^require (\S+)", path.read_text(), re.MULTILINE):
        command += ["--require", name]  # fails where it would skip
    finished = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    assert finished.returncode == 0, finished.stdout
    passed = re.search(r"All tests passed \((\d+) assertions? in 1 test case\)", finished.stdout)
    assert passed, finished.stdout
    # Each statement counts as an assertion, and so does each value that a query returns.
    records = re.findall(r"^statement |^query .*\n(?:.+\n)+?----\n.", path.read_text(), re.MULTILINE)
    assert int(passed[1]) >= len(records) > 0
