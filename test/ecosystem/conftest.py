"""These tests run in the environment of `make test-ecosystem`, which has the tools and our wheel."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from scripts.demo import ROOT
from scripts.new_user import NewUser


@pytest.fixture
def user(lake):
    variables = {
        "PYTHONPATH": str(Path(__file__).with_name("startup")),
        "DLT_DATA_DIR": str(lake.directory / ".dlt"),  # under root, dlt ignores HOME
    }
    return NewUser(Path(sysconfig.get_path("scripts")), lake.directory, variables)


@pytest.fixture
def catalog_url(lake):
    """The catalog as SQLAlchemy would name it."""
    if lake.kind == "postgres":
        return "postgresql://{PGUSER}@{PGHOST}:{PGPORT}/".format_map(os.environ) + lake.database
    return f"{lake.kind}:///{lake.catalog_file}"


@pytest.fixture
def copy_example(user):
    return lambda name: shutil.copytree(ROOT / "examples" / name, user.home, dirs_exist_ok=True)


@pytest.fixture
def look(lake, sql, monkeypatch):
    """Queries the lake that a tool wrote, and lets go of it, since a DuckDB catalog admits one process."""
    monkeypatch.chdir(lake.directory)  # the examples' data path is relative

    def look(query, *options):
        sql(f"ATTACH 'ducklake:{lake.target}' AS lake ({', '.join(['READ_ONLY', *options])}); USE lake")
        try:
            return sql(query)
        finally:
            sql("USE memory; DETACH lake")

    return look
