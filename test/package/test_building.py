"""What builds the extension, apart from the compilers."""

import json
import os
import subprocess
import sys
from pathlib import Path

from scripts import versions
from scripts.build_core import into_units
from scripts.demo import ROOT
from scripts.programs import obtain

WORKFLOW = ROOT / ".github/workflows/release.yml"


def test_a_missing_compiler_is_named_before_any_download(tmp_path):
    command = [sys.executable, ROOT / "scripts/build_core.py", versions.DEFAULT, tmp_path / "core"]
    finished = subprocess.run(command, env=os.environ | {"CXX": "no-such-c++"}, capture_output=True, text=True)
    assert finished.returncode != 0
    assert "a C++ compiler (no-such-c++)" in finished.stderr
    assert not (tmp_path / "core").exists()


def test_the_core_leaves_out_what_is_unused_and_joins_what_is_small():
    sources = [
        "third_party/zstd/a.cpp",
        "src/parser/b.cpp",
        "ub_src_parser.cpp",
        "ub_src_main_capi.cpp",
        "ub_src_main.cpp",
    ]
    units = into_units([Path("duckdb", source) for source in sources])
    names = {unit: [source.name for source in members] for unit, members in units.items()}
    assert names == {"parser": ["ub_src_parser.cpp", "b.cpp"], "main": ["ub_src_main.cpp"]}


def test_the_workflow_is_valid_and_builds_every_version():
    subprocess.run([obtain("actionlint", "actionlint", in_debian=False), WORKFLOW], check=True)
    assert f"duckdb: {json.dumps(versions.SUPPORTED)}" in WORKFLOW.read_text()
