"""Turns Cargo's shared library into a file that DuckDB loads, and a repository that it installs from."""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

FILE_NAME = "ducklake.duckdb_extension"
FIELD_BYTES = 32
SIGNATURE_BYTES = 256


def duckdb_platform() -> str:
    system = {"linux": "linux", "darwin": "osx"}.get(sys.platform)
    machine = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}.get(platform.machine())
    if system is None or machine is None:
        sys.exit(f"Cannot package for {sys.platform} on {platform.machine()}")
    musl = system == "linux" and platform.libc_ver()[0] != "glibc"
    return f"{system}_{machine}" + ("_musl" if musl else "")


def extension_version() -> str:
    manifest = tomllib.loads((Path(__file__).parents[1] / "Cargo.toml").read_text())
    return f"v{manifest['workspace']['package']['version']}"


def footer(duckdb_version: str) -> bytes:
    # In DuckDB 1 the unstable tag pins the version. In DuckDB 2 it selects an entry that lacks the database, so there
    # the file names a version of the C API, and our entry refuses other hosts itself.
    abi, pinned = ("C_STRUCT_UNSTABLE", duckdb_version) if duckdb_version.startswith("1.") else ("C_STRUCT", "1.5.6")
    fields = ["", "", "", abi, extension_version(), f"v{pinned}", duckdb_platform(), "4"]
    return b"".join(field.encode().ljust(FIELD_BYTES, b"\0") for field in fields) + bytes(SIGNATURE_BYTES)


def is_current(target: Path, library: Path, ending: bytes) -> bool:
    # Another compiler's library may be the newer one, so a package has its library's time.
    if not target.exists() or target.stat().st_mtime_ns != library.stat().st_mtime_ns:
        return False
    with target.open("rb") as file:
        file.seek(-len(ending), os.SEEK_END)
        return file.read() == ending


def package(duckdb_version: str, library: Path, directory: Path, repository_only: bool) -> None:
    ending = footer(duckdb_version)
    targets = [directory / "repository" / f"v{duckdb_version}" / duckdb_platform() / FILE_NAME]
    if not repository_only:
        targets.append(directory / "extension" / "ducklake" / FILE_NAME)
    if all(is_current(target, library, ending) for target in targets):
        return
    directory.mkdir(parents=True, exist_ok=True)
    packaged = directory / f"packaged.{os.getpid()}"
    symbols = "-x" if sys.platform == "darwin" else "--strip-unneeded"
    subprocess.run([os.environ.get("STRIP", "strip"), symbols, "-o", packaged, library], check=True)
    with packaged.open("ab") as file:
        file.write(ending)
    for target in targets:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Writing in place would crash any process that has the old file mapped.
        partial = target.with_suffix(f".{os.getpid()}")
        shutil.copy(packaged, partial)
        os.utime(partial, ns=(library.stat().st_atime_ns, library.stat().st_mtime_ns))
        partial.replace(target)
    packaged.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="DuckDB's version, such as 1.5.5")
    parser.add_argument("library", type=Path, help="the shared library that Cargo built")
    parser.add_argument("directory", type=Path, help="receives extension/ and repository/")
    parser.add_argument("--repository-only", action="store_true", help="leave extension/ to another version's build")
    args = parser.parse_args()
    package(args.version, args.library, args.directory, args.repository_only)


if __name__ == "__main__":
    main()
