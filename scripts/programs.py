"""Installs the programs that tests and releases need and the machine lacks."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

RATTLER = "py-rattler==0.30.0"
THROUGH_RATTLER = """
import asyncio, sys, rattler
async def main(prefix, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(main(*sys.argv[1:]))
"""


def install_prefix(package: str) -> Path:
    # Under root PostgreSQL runs as another user, who cannot enter root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "ducklake-rs" / package


def install_through_rattler(prefix: Path, packages: list[str]) -> None:
    """`py-rattler` is a library that installs conda packages, and goes into a folder of its own."""
    library = install_prefix("py-rattler")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if not library.exists():
        subprocess.run([*pip, "--target", library, RATTLER], check=True)
    command = [sys.executable, "-c", THROUGH_RATTLER, str(prefix), *packages]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(library)}, check=True)


def install_from_conda_forge(prefix: Path, packages: list[str]) -> None:
    if micromamba := shutil.which("micromamba"):
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        subprocess.run([micromamba, "create", *options, "--prefix", prefix, *packages], check=True)
    else:
        install_through_rattler(prefix, packages)


def install(package: str, *, in_debian: bool) -> None:
    """Takes conda-forge's build, or Debian's where root has apt but no micromamba."""
    print(f"Installing {package} for the tests", file=sys.stderr)
    if in_debian and os.geteuid() == 0 and shutil.which("apt-get") and not shutil.which("micromamba"):
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", package], env=environment, check=True)
    else:
        install_from_conda_forge(install_prefix(package), [package])


def obtain(program: str, package: str, *, in_debian: bool) -> str:
    """The path of a program, which is installed first if need be."""
    path = os.pathsep.join([str(install_prefix(package) / "bin"), *os.get_exec_path()])
    if not shutil.which(program, path=path):
        install(package, in_debian=in_debian)
    return shutil.which(program, path=path) or sys.exit(f"No {program} found: install {package}")
