"""Sets up a GCC whose output runs on any Linux that DuckDB's own wheel does: glibc 2.28, and the libstdc++ of GCC 7."""

from __future__ import annotations

import argparse
import platform
import shutil
import subprocess
from pathlib import Path

from scripts.programs import install_from_conda_forge

MACHINE = platform.machine()
SUBDIR = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
# From GCC 13 on, a program's standard streams need a newer libstdc++.
COMPILER = [f"gxx_impl_{SUBDIR}=12", f"sysroot_{SUBDIR}=2.28"]
OLD_LIBRARY = ["libstdcxx-ng=7.5"]
TOOLS = {"cc": "gcc", "c++": "g++", "ar": "ar"}


def library_file(compiler: Path, name: str) -> Path:
    return Path(subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip())


def set_up(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    install_from_conda_forge(directory / "gcc", COMPILER)
    install_from_conda_forge(directory / "old", OLD_LIBRARY)
    programs = {name: directory / f"gcc/bin/{MACHINE}-conda-linux-gnu-{tool}" for name, tool in TOOLS.items()}

    # Exceptions pass between us and the host, so both must use the system's libstdc++. Only what an old one lacks is
    # linked statically.
    shared, static = (library_file(programs["c++"], f"libstdc++.{suffix}") for suffix in ("so", "a"))
    shared.unlink()
    shared.write_text(f'GROUP("{directory}/old/lib/libstdc++.so.6" "{static}")\n')
    # These would make the output look for libraries in this folder.
    for specs in directory.glob("gcc/lib/gcc/*/*/specs"):
        specs.unlink()

    for name, program in programs.items():
        (directory / name).symlink_to(program)
    (directory / "ready").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="receives cc, c++ and ar")
    set_up(parser.parse_args().directory.resolve())


if __name__ == "__main__":
    main()
