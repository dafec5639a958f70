"""What `make dist` leaves works for a user who has no checkout."""

import functools
import http.server
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import threading
import venv
import zipfile
from pathlib import Path

import duckdb
import pytest
from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from scripts import versions
from scripts.demo import CLI, ROOT, WALKTHROUGH
from scripts.hosts import OUR_EXTENSION, official_extension
from scripts.new_user import NewUser
from scripts.wheel_hook import NOTICES, PREBUILT

NO_DOWNLOADS = "SET autoinstall_known_extensions = false;"
IS_OURS = "SELECT count(*) FROM duckdb_settings() WHERE name = 'ducklake_metadata_cache_size';"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "scripts.dist", directory], cwd=ROOT, check=True)
    return directory


@pytest.fixture(scope="session")
def wheel(dist):
    (only,) = dist.glob("*.whl")
    return only


@pytest.fixture(scope="session")
def environment(wheel, tmp_path_factory):
    """A virtual environment with the wheel. Its dependencies are links to ours, which saves downloading them."""
    directory = tmp_path_factory.mktemp("venv")
    venv.create(directory, symlinks=True)
    (packages,) = directory.glob("lib/*/site-packages")
    for dependency in map(importlib.metadata.distribution, ["duckdb", "pytz"]):
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(dependency.locate_file(name))
    subprocess.run([*PIP, "--python", directory / "bin/python", "install", "--no-index", wheel], check=True)
    return directory


@pytest.fixture
def user(environment, tmp_path):
    return NewUser(environment / "bin", tmp_path)


def cli(user, sql, *flags):
    return user.run(CLI, "-bail", "-csv", "-noheader", "-cmd", NO_DOWNLOADS, *flags, typed=sql).split()


def accepted(requirements):
    releases = {*versions.SUPPORTED, "1.4.4", "1.5.4", "1.5.7", "2.0.0", "2.0.2", "2.1.0"}
    return {release for release in releases if all(release in Requirement(text).specifier for text in requirements)}


def walkthrough():
    """Without its INSTALL, which names a folder of the checkout."""
    return (ROOT / "examples/orders.sql").read_text() + re.sub(r"^INSTALL .*", "", WALKTHROUGH.read_text())


def test_the_wheel_is_small_typed_and_for_this_platform(wheel):
    (tag,) = parse_wheel_filename(wheel.name)[3]
    assert tag in set(sys_tags())
    assert tag.platform != "any"
    with zipfile.ZipFile(wheel) as archive:
        sizes = {file.filename: file.file_size for file in archive.infolist()}
    assert {"py.typed", "LICENSE", NOTICES} <= {Path(name).name for name in sizes}
    (own_build,) = (name for name in sizes if f"/v{duckdb.__version__}/" in name)
    assert sizes[own_build] < (40_000_000 if duckdb.__version__ < "2" else 60_000_000)


def test_the_wheel_accepts_the_versions_that_it_carries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        carried = {name.split("/")[2][1:] for name in archive.namelist() if name.endswith(OUR_EXTENSION.name)}
        (metadata,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA"))
    assert duckdb.__version__ in carried
    assert accepted(re.findall(r"^Requires-Dist: (duckdb.*)", metadata, re.MULTILINE)) == carried


@pytest.mark.parametrize("built", [{"1.5.6"}, {"1.5.5", "2.0.1"}, set(versions.SUPPORTED)])
def test_a_requirement_names_only_what_is_built(built):
    assert accepted([versions.requirement(built)]) == built


def test_the_notices_cover_what_is_linked_and_not_what_only_tests_use(dist):
    notices = (dist / "repository" / NOTICES).read_text()
    listed = set(re.findall(r"^(DuckDB's \w+|[\w-]+)(?: \d\S*)?: ", notices, re.MULTILINE))
    assert {
        "DuckDB",
        "DuckDB's zstd",
        "DuckDB's re2",
        "cxx",
        "libsqlite3-sys",
        "parquet",
        "rustls",
        "tokio-postgres",
    } <= listed
    assert not {"proptest", "cxx-build", "lake"} & listed
    for holder in ("Stichting DuckDB Foundation", "Victor Zverovich", "The RE2 Authors", "The rusqlite developers"):
        assert holder in notices


def test_the_walkthrough_runs_in_python(user):
    (user.home / "raw").mkdir()
    script = "import sys, ducklake_rs; print(ducklake_rs.connect().execute(sys.stdin.read()).fetchall())"
    assert user.run("python", "-c", script, typed=NO_DOWNLOADS + walkthrough()) == "[(842119,)]\n"
    assert not (user.home / ".duckdb").exists()


def test_the_walkthrough_runs_in_the_cli_after_install(user):
    (user.home / "raw").mkdir()
    assert f"Installed at {user.home}/.duckdb/extensions/" in user.run("ducklake-rs", "install")
    assert cli(user, walkthrough(), "-unsigned")[-3:] == ["1", "842120", "842119"]
    assert "Already installed" in user.run("ducklake-rs", "install")


def test_the_cli_loads_the_printed_path(user, environment):
    path = Path(user.run("ducklake-rs", "path").strip())
    assert path.is_relative_to(environment.resolve())
    assert cli(user, f"LOAD '{path}'; {IS_OURS}", "-unsigned") == ["1"]


@pytest.mark.parametrize(
    ("flags", "typed", "replaces"), [([], "", False), ([], "\n", False), ([], "y\n", True), (["--yes"], "", True)]
)
def test_install_asks_before_it_replaces_the_official_extension(user, flags, typed, replaces):
    cli(user, f"INSTALL '{official_extension('ducklake')}'")
    finished = user.attempt("ducklake-rs", "install", *flags, typed=typed)
    assert ("Replace it?" in finished.stdout) == (not flags)
    assert (finished.returncode == 0) == replaces
    assert cli(user, f"LOAD ducklake; {IS_OURS}", "-unsigned") == [str(int(replaces))]


def test_install_into_another_directory(user):
    user.run("python", "-m", "ducklake_rs", "install", "--extension-directory", "it's here")
    assert cli(user, f"SET extension_directories = ['it''s here']; LOAD ducklake; {IS_OURS}", "-unsigned") == ["1"]
    assert not (user.home / ".duckdb").exists()


def test_install_reports_a_directory_that_cannot_be_made(user):
    (user.home / "file").touch()
    finished = user.attempt("ducklake-rs", "install", "--extension-directory", "file/extensions")
    assert finished.returncode == 1
    assert finished.stdout.startswith("ducklake-rs: IO Error")


def test_load_refuses_a_database_that_has_the_official_extension(user):
    script = f"""
import duckdb, ducklake_rs
connection = duckdb.connect(config={{"allow_unsigned_extensions": True}})
connection.load_extension("{official_extension("ducklake")}")
ducklake_rs.load(connection)
"""
    assert "already loaded another ducklake extension" in user.attempt("python", "-c", script).stdout


def test_a_static_web_server_serves_the_repository(dist, user):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=dist / "repository")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        install = f"SET http_proxy = ''; INSTALL ducklake FROM 'http://127.0.0.1:{server.server_port}';"
        try:
            assert cli(user, f"{install} LOAD ducklake; {IS_OURS}", "-unsigned") == ["1"]
        finally:
            server.shutdown()


def test_pip_builds_from_source_through_make_and_packs_every_version(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path], cwd=ROOT, check=True)
    (sources,) = tmp_path.glob("*.tar.gz")
    builds = [f"repository/v{version}/here/{OUR_EXTENSION.name}" for version in (duckdb.__version__, "9.9.9")]
    # The real build takes many minutes, so this stands in for it.
    make = tmp_path / "make"
    make.write_text(
        f'#!/bin/sh -e\ntest "$1" = extension\n{shutil.which("make")} --dry-run "$@" | grep -q "cargo build"\n'
        + "".join(f"mkdir -p build/release/{Path(path).parent}; echo built > build/release/{path}\n" for path in builds)
    )
    make.chmod(0o755)
    variables = {name: value for name, value in os.environ.items() if name != PREBUILT}
    subprocess.run(
        [*PIP, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, sources],
        env=variables | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as archive:
        assert [archive.read(f"ducklake_rs/{path}") for path in builds] == [b"built\n"] * 2
