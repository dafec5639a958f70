"""Packs the built extension as a wheel, and as a repository that a static web server can serve to INSTALL."""

from __future__ import annotations

import argparse
import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from scripts.signing import WELL_KNOWN, sign_repository
from scripts.wheel_hook import NOTICES, PLATFORM, PREBUILT

ROOT = Path(__file__).resolve().parents[1]
WHEELS = "ducklake_rs-*.whl"
MANYLINUX = f"manylinux_2_28_{platform.machine()}"


def build_wheel(builds: Path, directory: Path, platform_tag: str) -> Path:
    for old in directory.glob(WHEELS):
        old.unlink()
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(directory)]
    subprocess.run(command, cwd=ROOT, env=os.environ | {PREBUILT: str(builds), PLATFORM: platform_tag}, check=True)
    return next(directory.glob(WHEELS))


def require_manylinux(wheel: Path) -> None:
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel], text=True)
    needed = json.loads(report)["overall_tag"]
    glibc = re.match(r"manylinux_2_(\d+)_", needed)
    if not glibc or int(glibc[1]) > 28:
        wheel.unlink()
        sys.exit(f"The builds need {needed}, not {MANYLINUX}. Build each with `make MANYLINUX=yes`")


def build_repository(wheel: Path, directory: Path) -> None:
    """Takes its files from the wheel, so that the two cannot differ."""
    shutil.rmtree(directory, ignore_errors=True)
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith(".duckdb_extension"):
                # Over HTTP, DuckDB asks only for the compressed file.
                target = directory / f"{Path(name).relative_to('ducklake_rs/repository')}.gz"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(gzip.compress(archive.read(name), compresslevel=6, mtime=0))
            elif name.endswith(WELL_KNOWN):
                (directory / WELL_KNOWN).parent.mkdir(parents=True)
                (directory / WELL_KNOWN).write_bytes(archive.read(name))
        (directory / NOTICES).write_bytes(archive.read(f"ducklake_rs/{NOTICES}"))
    shutil.copy(ROOT / "LICENSE", directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="receives the wheel and repository/")
    parser.add_argument("--key", type=Path, help="signs every build with this private RSA key of 2048 bits, in PEM")
    parser.add_argument("--url", help="where a signed repository will be served")
    parser.add_argument("--manylinux", action="store_true", help=f"tags the wheel {MANYLINUX}, and checks that")
    args = parser.parse_args()
    directory = args.directory.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        builds = ROOT / "build/release/repository"
        if args.key:
            builds = shutil.copytree(builds, Path(scratch, "repository"))
            sign_repository(builds, args.key, args.url)
        wheel = build_wheel(builds, directory, MANYLINUX if args.manylinux else os.environ.get(PLATFORM, ""))
    if args.manylinux:
        require_manylinux(wheel)
    build_repository(wheel, directory / "repository")


if __name__ == "__main__":
    main()
