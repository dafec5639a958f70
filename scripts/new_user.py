"""Runs programs as a user would who has an empty home directory, for the tests of the wheel and of other tools."""

from __future__ import annotations

import os
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}


@dataclass(frozen=True)
class NewUser:
    programs: Path  # the `bin` of a virtual environment
    home: Path
    variables: dict[str, str] = field(default_factory=dict)

    def attempt(self, *command: str | Path, typed: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        """Runs a command in the home directory. `stdout` of the result includes the errors."""
        server = {name: value for name, value in os.environ.items() if name.startswith("PG")}
        own = {"HOME": str(self.home), "PATH": f"{self.programs}{os.pathsep}{os.defpath}", "LANG": "C.UTF-8"}
        # Any download goes to a proxy that refuses it: a port that we hold without listening.
        with socket.socket() as refuser:
            refuser.bind(("127.0.0.1", 0))
            no_downloads = dict.fromkeys(PROXY_VARIABLES, f"http://127.0.0.1:{refuser.getsockname()[1]}")
            return subprocess.run(
                command,
                cwd=self.home,
                env=server | own | no_downloads | NO_TELEMETRY | self.variables | variables,
                input=typed,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )

    def run(self, *command: str | Path, typed: str = "", **variables: str) -> str:
        finished = self.attempt(*command, typed=typed, **variables)
        if finished.returncode != 0:
            raise RuntimeError(f"{command} ended with {finished.returncode}:\n{finished.stdout}")
        return finished.stdout
