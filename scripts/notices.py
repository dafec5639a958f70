"""Collects the copyright and licence notices of all that the extension links, from the sources that Cargo has."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.build_core import bundled_archive
from scripts.versions import DEFAULT, SUPPORTED

ROOT = Path(__file__).resolve().parents[1]
INTRODUCTION = """\
Third-party software in the ducklake-rs extension

The extension links the Rust crates and the parts of DuckDB that are listed here. It also links Rust's standard library
(MIT OR Apache-2.0, The Rust Project Developers) and SQLite, which is in the public domain. Each notice follows the
list, once, under the names of all that carry it. The text of any licence named by its SPDX identifier is also at
https://spdx.org/licenses/.
"""
# The bundled sources come without their licence files, and not every header names its licence. A folder that is missing
# here stops the build, so that someone looks at what a new DuckDB brings.
DUCKDB_LICENCES = {
    "Apache-2.0": ["fastpforlib", "mbedtls", "parquet", "tdigest", "thrift"],
    "Apache-2.0 OR MIT": ["pcg"],
    "BSD-2-Clause": ["lz4"],
    "BSD-2-Clause AND Zlib": ["concurrentqueue"],
    "BSD-3-Clause": ["hyperloglog", "re2", "snappy", "zstd"],
    "BSL-1.0": ["ska_sort"],
    "MIT": [
        "brotli",
        "fast_float",
        "fmt",
        "fsst",
        "httplib",
        "jaro_winkler",
        "miniz",
        "skiplist",
        "utf8proc",
        "vergesort",
        "yyjson",
    ],
    "PostgreSQL AND BSD-3-Clause": ["libpg_query"],
    "Zlib": ["pdqsort"],
}
LICENCE_FILE = re.compile(r"(un)?licen[sc]e|copying|copyright|notice", re.IGNORECASE)
COMMENT = re.compile(r"(?:^[ \t]*(?:/\*.*?\*/|//[^\n]*)\n?)+", re.DOTALL | re.MULTILINE)
LEGAL_WORDS = re.compile(r"copyright|licen[sc]e|permission is hereby", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments], cwd=ROOT, text=True)


def linked_crates() -> list[dict[str, Any]]:
    """Leaves out our own crates, and those that serve only the build, the tests or another platform."""
    host = next(line.removeprefix("host: ") for line in cargo("-vV").splitlines() if line.startswith("host: "))
    tree = cargo("tree", "--locked", "--package=ducklake", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))["packages"]
    return [crate for crate in packages if crate["source"] and (crate["name"], f"v{crate['version']}") in linked]


def licence_files(crate: dict[str, Any]) -> Iterator[str]:
    for path in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
        if LICENCE_FILE.match(path.name) and path.is_file() and path.suffix != ".rs":
            yield path.read_text("utf-8", "replace")


def legal_comments(archive: Path) -> Iterator[tuple[str | None, str]]:
    """For each file of DuckDB's sources: its folder under third_party, if any, and its comments on copyright."""
    with tarfile.open(archive) as sources:
        for member in sources:
            if file := sources.extractfile(member):
                folder = re.search(r"third_party/([^/]+)/", member.name)
                text = file.read().decode("utf-8", "replace")
                comments = "\n".join(filter(LEGAL_WORDS.search, COMMENT.findall(text)))
                yield folder[1] if folder else None, comments


def core_comments(versions: list[str], own_bundle: Path) -> Iterator[tuple[str | None, str]]:
    """The crate that the workspace links bundles the default version."""
    yield from legal_comments(own_bundle)
    for version in SUPPORTED:
        if version in versions and version != DEFAULT:
            with tempfile.TemporaryDirectory() as scratch:
                yield from legal_comments(bundled_archive(version, Path(scratch)))


def notices(versions: list[str]) -> str:
    components: dict[str, str] = {}
    carriers: defaultdict[str, set[str]] = defaultdict(set)
    crates = linked_crates()
    for crate in crates:
        name = f"{crate['name']} {crate['version']}"
        components[name] = crate["license"] or "see its notice"
        for text in licence_files(crate):
            carriers[text.strip("\n")].add(name)

    bundle = next(Path(crate["manifest_path"]) for crate in crates if crate["name"] == "libduckdb-sys")
    licence_of = {folder: licence for licence, folders in DUCKDB_LICENCES.items() for folder in folders}
    for folder, comments in core_comments(versions, bundle.with_name("duckdb.tar.gz")):
        if folder and folder not in licence_of:
            raise LookupError(f"DuckDB bundles third_party/{folder}: add its licence to DUCKDB_LICENCES in {__file__}")
        name = f"DuckDB's {folder}" if folder else "DuckDB"
        components[name] = licence_of[folder] if folder else "MIT"
        if comments:
            carriers[comments.strip("\n")].add(name)
    carriers[bundle.with_name("LICENSE").read_text("utf-8").strip("\n")].add("DuckDB")

    listing = "".join(f"{name}: {licence}\n" for name, licence in sorted(components.items()))
    sections = sorted((", ".join(sorted(names)), text) for text, names in carriers.items())
    return "\n".join([INTRODUCTION, listing, *(f"{'=' * 80}\n{names}\n\n{text}\n" for names, text in sections)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="receives the notices")
    parser.add_argument("versions", nargs="*", help="the versions of DuckDB that are linked")
    args = parser.parse_args()
    args.file.write_text(notices(args.versions), "utf-8")


if __name__ == "__main__":
    main()
