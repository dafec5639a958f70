"""The lakes that workloads start from. The official extension writes each once; every contender gets a copy."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.catalogs import Lake, scratch_lake
from scripts.hosts import BUILD

CACHE = BUILD / "bench" / "fixtures"
DUMP = "catalog.sql"

Fixture = Callable[[Lake, float], None]


def postgres_client(program: str, lake: Lake, *arguments: str | Path) -> None:
    command = [Path(os.environ["PG_BIN"], program), "--dbname", lake.database, *arguments]
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)


def cached(fixture: Fixture, kind: str, scale: float) -> Path:
    directory = CACHE / f"{fixture.__name__}-{kind}-{scale:g}"
    if not directory.exists():
        partial = CACHE / f"partial-{directory.name}"
        shutil.rmtree(partial, ignore_errors=True)
        with scratch_lake(kind, partial) as lake:
            lake.data_path.mkdir()
            fixture(lake, scale)
            if kind == "postgres":
                postgres_client("pg_dump", lake, "--file", partial / DUMP)
        partial.rename(directory)
    return directory


@contextmanager
def copy_of(fixture: Fixture, kind: str, scale: float) -> Iterator[Lake]:
    source = cached(fixture, kind, scale)
    # Not in the system's temporary folder, which may be in memory and so make every sync free.
    with TemporaryDirectory(dir=CACHE.parent) as directory, scratch_lake(kind, Path(directory)) as lake:
        shutil.copytree(source / lake.data_path.name, lake.data_path, copy_function=os.link)
        if kind == "postgres":
            postgres_client("psql", lake, "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--file", source / DUMP)
            lake.catalog_sql("VACUUM ANALYZE")
        else:
            shutil.copy(source / lake.catalog_file.name, lake.catalog_file)
        lake.catalog_sql(f"UPDATE ducklake_metadata SET value = '{lake.data_path}/' WHERE key = 'data_path'")
        yield lake
