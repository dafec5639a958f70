"""What `make dist` signs loads into DuckDB 2 without allowing unsigned code."""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pytest

from scripts.demo import CLI, ROOT, WALKTHROUGH
from scripts.new_user import NewUser
from scripts.signing import WELL_KNOWN

pytestmark = pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1.5 trusts no third party's key")

NO_DOWNLOADS = "SET autoinstall_known_extensions = false;"


def make_dist(directory, bits):
    key = directory / "key.pem"
    subprocess.run(["openssl", "genrsa", "-out", key, str(bits)], check=True, capture_output=True)
    command = [sys.executable, "-m", "scripts.dist", directory, "--key", key, "--url", "https://example.com/lake"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("signed")
    finished = make_dist(directory, 2048)
    assert finished.returncode == 0, finished.stderr
    return directory


@pytest.fixture
def user(tmp_path):
    (tmp_path / "raw").mkdir()
    return NewUser(Path(sys.executable).parent, tmp_path)


def walkthrough():
    steps = [line for line in WALKTHROUGH.read_text().splitlines() if not line.startswith(("INSTALL", "LOAD"))]
    return "\n".join([NO_DOWNLOADS, (ROOT / "examples/orders.sql").read_text(), *steps])


def from_repository(prefix):
    return f"""
        SET allow_extension_repositories = 'allowed';
        CREATE EXTENSION REPOSITORY ducklake_rs WITH PREFIX '{prefix}';
        INSTALL ducklake FROM ducklake_rs;
        LOAD ducklake FROM ducklake_rs;
    """


def test_the_cli_runs_the_walkthrough_from_the_site(dist, user):
    assert json.loads((dist / "repository" / WELL_KNOWN).read_text())["repository_url"] == "https://example.com/lake"
    assert "842119" in user.run(CLI, "-bail", "-csv", typed=from_repository(dist / "repository") + walkthrough())


def test_a_tampered_file_is_refused(dist, user):
    site = user.home / "site"
    (site / WELL_KNOWN).parent.mkdir(parents=True)
    (site / WELL_KNOWN).write_bytes((dist / "repository" / WELL_KNOWN).read_bytes())
    (original,) = (dist / "repository").glob(f"v{duckdb.__version__}/*/*.gz")
    contents = bytearray(gzip.decompress(original.read_bytes()))
    contents[len(contents) // 2] ^= 1
    tampered = site / original.relative_to(dist / "repository")
    tampered.parent.mkdir(parents=True)
    tampered.write_bytes(gzip.compress(contents, compresslevel=1))
    finished = user.attempt(CLI, "-bail", typed=from_repository(site))
    assert finished.returncode != 0
    assert "signature" in finished.stdout


def test_connect_allows_no_unsigned_code(dist, user):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        wheel.extractall(user.home / "packages")
    path = os.pathsep.join([str(user.home / "packages"), str(Path(duckdb.__file__).parents[1])])
    script = """
import sys, ducklake_rs
connection = ducklake_rs.connect()
connection.execute(sys.stdin.read()).fetchall()
settings = "SELECT current_setting('allow_unsigned_extensions'), current_setting('allow_extension_repositories')"
print(connection.sql(settings).fetchall())
"""
    for typed in (walkthrough(), "FROM duckdb_settings()"):
        assert user.run("python", "-c", script, typed=typed, PYTHONPATH=path) == "[(False, 'hosts')]\n"


def test_a_key_of_another_size_is_refused(tmp_path):
    assert "RSA keys of 2048 bits" in make_dist(tmp_path, 1024).stderr
