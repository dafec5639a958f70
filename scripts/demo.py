"""Runs examples/walkthrough.sql in the official DuckDB CLI, in a folder of its own."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from scripts.versions import DEFAULT, HOSTS

ROOT = Path(__file__).resolve().parents[1]
VERSION = importlib.metadata.version("duckdb")
CLI = (Path(sysconfig.get_path("scripts")) if VERSION == DEFAULT else HOSTS / VERSION / "duckdb_cli") / "duckdb"
WALKTHROUGH = ROOT / "examples" / "walkthrough.sql"
# An extension directory of its own leaves the user's installed ducklake as it is.
SETTINGS = "SET extension_directories = ['extensions']; SET autoinstall_known_extensions = false;"


def run_cli(directory: Path, sql: str, *flags: str) -> str:
    command = [str(CLI), "-unsigned", "-bail", "-init", os.devnull, "-cmd", SETTINGS, *flags]
    return subprocess.run(command, input=sql, cwd=directory, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare(directory: Path) -> None:
    """Gives an empty folder what the walkthrough's relative paths name."""
    (directory / "raw").mkdir(parents=True)
    (directory / "build").mkdir()
    (directory / "build" / "release").symlink_to(ROOT / "build" / "release")
    run_cli(directory, (ROOT / "examples" / "orders.sql").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="receives the lake; an earlier demo there is replaced")
    directory = parser.parse_args().directory
    if (directory / "build" / "release").is_symlink():
        shutil.rmtree(directory)
    prepare(directory)
    print(run_cli(directory, WALKTHROUGH.read_text(), "-echo"))
    print(f"The lake is in {directory}")


if __name__ == "__main__":
    main()
