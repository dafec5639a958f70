"""Installs the programs that tests need and the machine lacks."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path


def install_prefix(package: str) -> Path:
    # Under root PostgreSQL runs as another user, who cannot enter root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "ducklake-rs" / package


def install(package: str, *, in_debian: bool) -> None:
    """Takes conda-forge's build, or Debian's where root has apt but no micromamba."""
    print(f"Installing {package} for the tests", file=sys.stderr)
    micromamba = shutil.which("micromamba")
    if in_debian and not micromamba and os.geteuid() == 0 and shutil.which("apt-get"):
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", package], env=environment, check=True)
        return
    if not micromamba:
        sys.exit(f"The tests need {package}. Install it, or install micromamba, with which they fetch it themselves")
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([micromamba, "create", *options, "--prefix", install_prefix(package), package], check=True)


def obtain(program: str, package: str, *, in_debian: bool) -> str:
    """The path of a program, which is installed first if need be."""
    path = os.pathsep.join([str(install_prefix(package) / "bin"), *os.get_exec_path()])
    if not shutil.which(program, path=path):
        install(package, in_debian=in_debian)
    return shutil.which(program, path=path) or sys.exit(f"No {program} found: install {package}")
