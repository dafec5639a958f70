"""Compiles DuckDB's core into a static library, once per version, in the user's cache directory.

Cargo would repeat this long build whenever a profile or feature changed, so it stays outside the
workspace. The sources are those that the `libduckdb-sys` crate bundles.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# NDEBUG and the absence of DEBUG give the class layouts of the official hosts.
FLAGS = ["-O2", "-DNDEBUG", "-fPIC", "-w", "-ffunction-sections", "-fdata-sections"]
DEFINES = ["-DDUCKDB_EXTENSION_AUTOINSTALL_DEFAULT=1", "-DDUCKDB_EXTENSION_AUTOLOAD_DEFAULT=1"]
PRELUDE = "prelude.hpp"
# These name sources by how their `subject` begins.
# The extension reaches none of these but through the host's own copy. If that changes, it fails to link.
UNUSED = (
    "common_adbc",
    "common_arrow_appender",
    "main_capi",
    "main_chunk_scan_state",
    "main_relation",
    "storage_compression_",
    "third_party_fastpforlib",
    "third_party_fsst",
    "third_party_zstd",
)
# Each unit instantiates the same templates again, which is most of a small one's time. So each of these is one unit.
JOINED = (
    "catalog",
    "execution_operator_csv_scanner",
    "main_extension",
    "optimizer_",
    "parser_transform",
    "parser",
    "planner_binder",
    "planner_expression",
    "verification",
)


def crate_version(duckdb_version: str) -> str:
    major, minor, patch = (int(part) for part in duckdb_version.split("."))
    return f"1.{major}{minor:02}{patch:02}.0"


def language_standard(duckdb_version: str) -> str:
    return "-std=c++11" if duckdb_version.startswith("1.") else "-std=c++17"


def bundled_archive(duckdb_version: str, directory: Path) -> Path:
    """Has Cargo download the crate, through whichever registry it is set up for."""
    package = directory / "fetch"
    package.mkdir(exist_ok=True)
    (package / "lib.rs").touch()
    # Cargo also downloads the crate's dependencies. This keeps them at the versions that the project has locked.
    shutil.copy(Path(__file__).parent.parent / "Cargo.lock", package)
    (package / "Cargo.toml").write_text(
        '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n[dependencies]\n'
        f'libduckdb-sys = {{ version = "={crate_version(duckdb_version)}", default-features = false }}\n'
    )
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=package))
    manifest = next(entry["manifest_path"] for entry in metadata["packages"] if entry["name"] == "libduckdb-sys")
    return Path(manifest).with_name("duckdb.tar.gz")


def compile_file(source: Path, target: Path, options: list[str]) -> None:
    partial = target.with_suffix(".partial")
    command = [os.environ.get("CXX", "c++"), *FLAGS, *DEFINES, *options, "-c", str(source), "-o", str(partial)]
    subprocess.run(command, cwd=target.parent.parent, check=True)
    partial.rename(target)


def precompile_prelude(objects: Path, options: list[str]) -> None:
    """DuckDB's headers take half of a small file's time."""
    (objects / PRELUDE).write_text('#include "duckdb.hpp"\n')
    compile_file(objects / PRELUDE, objects / f"{PRELUDE}.gch", [*options, "-x", "c++-header"])


def subject(source: Path) -> str:
    """The same for a plain source and for a unity file, as in `main_capi`."""
    return "_".join(source.with_suffix("").parts[1:]).removeprefix("ub_").removeprefix("src_")


def into_units(sources: list[Path]) -> dict[str, list[Path]]:
    """The large ones come first, so that no core idles at the end."""
    units = defaultdict(list)
    for source in sorted(sources, key=lambda path: not path.name.startswith("ub_")):
        name = subject(source)
        if not name.startswith(UNUSED):
            units[next(filter(name.startswith, JOINED), name)].append(source)
    return units


def compile_unit(name: str, sources: list[Path], objects: Path, options: list[str]) -> Path:
    target = objects / f"{name}.o"
    if not target.exists():  # an interrupted build resumes
        unit = objects / f"{name}.cpp"
        unit.write_text("".join(f'#include "../{source}"\n' for source in sources))
        prelude = [] if name.startswith("third_party") else ["-include", str(objects / PRELUDE)]
        compile_file(unit, target, [*options, *prelude])
    return target


def build(duckdb_version: str, directory: Path) -> None:
    with tarfile.open(bundled_archive(duckdb_version, directory)) as archive:
        archive.extractall(directory, filter="data")
    base = json.loads((directory / "duckdb" / "manifest.json").read_text())["base"]
    options = [language_standard(duckdb_version), "-Iduckdb", *(f"-Iduckdb/{path}" for path in base["include_dirs"])]
    units = into_units([Path(path) for path in base["cpp_files"]])
    objects = directory / "objects"
    objects.mkdir(exist_ok=True)
    precompile_prelude(objects, options)
    built = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for target in pool.map(lambda name: compile_unit(name, units[name], objects, options), units):
            built.append(target)
            print(f"DuckDB core: {len(built)} of {len(units)} units", file=sys.stderr, flush=True)
    partial = directory / "libduckdb_static.partial"
    partial.unlink(missing_ok=True)
    subprocess.run([os.environ.get("AR", "ar"), "rcs", partial, *built], check=True)
    partial.rename(directory / "libduckdb_static.a")
    shutil.rmtree(objects)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="DuckDB's version, such as 1.5.5")
    parser.add_argument("directory", type=Path, help="receives libduckdb_static.a and the sources")
    args = parser.parse_args()
    tools = {"a C++ compiler": os.environ.get("CXX", "c++"), "an archiver": os.environ.get("AR", "ar"), "Rust": "cargo"}
    if missing := [f"{name} ({command})" for name, command in tools.items() if not shutil.which(command)]:
        sys.exit(f"The build needs {' and '.join(missing)}. Install what is missing, or name yours in CXX or AR")
    args.directory.mkdir(parents=True, exist_ok=True)
    with (args.directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (args.directory / "libduckdb_static.a").exists():
            build(args.version, args.directory.resolve())


if __name__ == "__main__":
    main()
