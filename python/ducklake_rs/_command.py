"""The `ducklake-rs` command."""

from __future__ import annotations

import argparse
import filecmp
import sys
from pathlib import Path

import duckdb

from ducklake_rs._extension import extension_path


def installed_file(connection: duckdb.DuckDBPyConnection) -> Path | None:
    query = "SELECT install_path FROM duckdb_extensions() WHERE extension_name = 'ducklake' AND installed"
    return next((Path(path) for (path,) in connection.execute(query).fetchall()), None)


def agrees_to_replace(other: Path) -> bool:
    print(f"Another ducklake extension is installed at {other}.")
    print("Once it is replaced, only sessions that allow unsigned extensions can load ducklake.")
    print("`FORCE INSTALL ducklake FROM core` brings the official one back.")
    try:
        return input("Replace it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False


def install(extension_directory: str | None, replace: bool) -> None:
    ours = extension_path()
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        if extension_directory:
            connection.execute("SET extension_directories = ?", [[extension_directory]])
        other = installed_file(connection)
        if other and filecmp.cmp(other, ours, shallow=False):
            print(f"Already installed at {other}")
            return
        if other and not replace and not agrees_to_replace(other):
            sys.exit("Nothing was changed. Pass --yes to replace it without being asked.")
        connection.install_extension(str(ours), force_install=True)
        print(f"Installed at {installed_file(connection)}")
    print(f"Start DuckDB {duckdb.__version__} as `duckdb -unsigned`, or with allow_unsigned_extensions, to load it.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="ducklake-rs", description="Makes the extension available to DuckDB.")
    commands = parser.add_subparsers(dest="command", required=True)
    installer = commands.add_parser("install", help="copy the extension to where `LOAD ducklake` finds it")
    installer.add_argument("-y", "--yes", action="store_true", help="replace another ducklake without asking")
    installer.add_argument("--extension-directory", metavar="DIR", help="default: ~/.duckdb/extensions")
    commands.add_parser("path", help="print the path of the extension's file")
    args = parser.parse_args()
    try:
        if args.command == "install":
            install(args.extension_directory, args.yes)
        else:
            print(extension_path())
    except (ImportError, OSError, duckdb.Error) as error:
        sys.exit(f"ducklake-rs: {error}")
