"""Hatchling's hook: builds the extension, and puts it into the wheel with the notices of what it links."""

from __future__ import annotations

import importlib.metadata
import os
import runpy
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

# Names a repository folder whose builds are packed as they are.
PREBUILT = "DUCKLAKE_RS_REPOSITORY"
# The platform tag of those builds, if they need less than this machine has.
PLATFORM = "DUCKLAKE_RS_PLATFORM"
NOTICES = "THIRD_PARTY_NOTICES.txt"


def platform_tag() -> str:
    """The extension needs a C library as new as this machine's, which a bare `linux_*` tag would not say."""
    tags = list(platform_tags())
    return next((tag for tag in tags if not tag.startswith("linux_")), tags[0])


def installed_duckdb() -> str | None:
    """In the environment that pip installs into, which it hides from a build by taking it off the path."""
    places = [sysconfig.get_path("platlib"), site.getusersitepackages()]
    return next((found.version for found in importlib.metadata.distributions(name="duckdb", path=places)), None)


class ExtensionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if missing := [tool for tool in ("cargo", "make") if not shutil.which(tool)]:
            sys.exit(f"Building ducklake-rs needs Rust, a C++ compiler and make. Install {' and '.join(missing)}")
        self.scratch = tempfile.TemporaryDirectory()
        repository = Path(os.environ[PREBUILT]) if PREBUILT in os.environ else self.make_extension()
        if version == "editable":  # the checkout links to its builds
            return
        builds = sorted(repository.glob("v*/*/ducklake.duckdb_extension"))
        if not builds:
            sys.exit(f"{repository} holds no v<version>/<platform>/ducklake.duckdb_extension. Run `make`")
        versions = sorted({path.parts[-3].removeprefix("v") for path in builds})
        notices = Path(self.scratch.name, NOTICES)
        subprocess.run([sys.executable, "-m", "scripts.notices", notices, *versions], cwd=self.root, check=True)
        build_data["dependencies"].append(self.versions_module()["requirement"](versions))

        served = [*builds, *repository.glob(".well-known/*.json")]
        files = {notices: NOTICES} | {path: f"repository/{path.relative_to(repository)}" for path in served}
        build_data["force_include"] |= {str(path.resolve()): f"ducklake_rs/{name}" for path, name in files.items()}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{os.environ.get(PLATFORM) or platform_tag()}"

    def versions_module(self) -> dict[str, Any]:
        """Hatchling loads this file by its path, from which the other scripts cannot be imported."""
        return runpy.run_path(str(Path(self.root, "scripts", "versions.py")))

    def make_extension(self) -> Path:
        command = ["make", "extension", f"PYTHON={sys.executable}"]
        if "DUCKDB" not in os.environ and (installed := installed_duckdb()) in self.versions_module()["SUPPORTED"]:
            command.append(f"DUCKDB={installed}")
        subprocess.run(command, cwd=self.root, check=True)
        return Path(self.root, "build", "release", "repository")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
