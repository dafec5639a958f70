"""Obtains the PgBouncer of a Debian release, with its libraries, and installs nothing in the system."""

from __future__ import annotations

import fcntl
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.programs import install_prefix

# From 1.21 on, PgBouncer can track its clients' prepared statements.
RELEASES = {"1.18": "bookworm", "1.24": "trixie"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror() -> str | None:
    if not shutil.which("apt-get"):
        return None
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    return next((uri for uri in subprocess.check_output(query, text=True).split() if uri.endswith("/debian/")), None)


def unpack(mirror: str, release: str, folder: Path, target: Path) -> None:
    """Uses package lists of its own in `folder`."""
    folder.chmod(0o755)  # apt downloads as another user
    (folder / "lists" / "partial").mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {release} main\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": folder,
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "Acquire::Languages": "none",
    }
    options = [f"--option={name}={value}" for name, value in settings.items()]

    def apt(program: str, *arguments: str) -> str:
        return subprocess.check_output([program, *options, *arguments], cwd=folder, text=True)

    apt("apt-get", "update")
    packages: set[str] = set()
    new = {"pgbouncer"}
    while new:
        packages |= new
        new = set(re.findall(r"Depends: (z?lib\S+)", apt("apt-cache", "depends", *new))) - packages
    apt("apt-get", "download", *packages)
    for archive in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, target], check=True)


def pgbouncer_command(version: str) -> list[str]:
    """Where apt has no Debian mirror, the machine's own PgBouncer stands in for every version."""
    root = install_prefix(f"pgbouncer-{version}")
    root.parent.mkdir(parents=True, exist_ok=True)
    with (root.parent / "pgbouncer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        if not root.exists():
            if not (mirror := debian_mirror()):
                return [shutil.which("pgbouncer") or sys.exit("The tests need PgBouncer. Install it")]
            print(f"Unpacking PgBouncer {version} for the tests", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=root.parent) as folder:
                unpack(mirror, RELEASES[version], Path(folder), Path(folder) / "root")
                (Path(folder) / "root").rename(root)
    # Another release's program needs that release's C library, and so its loader.
    libraries = [*root.glob("lib/*-linux-gnu"), *root.glob("usr/lib/*-linux-gnu")]
    loader = next(path for folder in libraries for path in folder.glob("ld-linux*"))
    return [str(loader), "--library-path", ":".join(map(str, libraries)), str(root / "usr/sbin/pgbouncer")]
