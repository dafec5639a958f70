"""Runs one statement in a child under strace, which lists its system calls and can make any of them fail."""

import ctypes
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.programs import obtain
from trust.children import CONTEXT
from trust.sessions import wait_until

PR_SET_PTRACER, ANY_PROCESS = 0x59616D61, ctypes.c_ulong(-1)
ENTERED, ATTACHED, LEFT, DETACHED = range(1, 5)


def is_traced(pid):
    try:
        statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    except (FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return False
    return all("TracerPid:\t0\n" not in status for status in statuses)


class Trace:
    """The child marks the part to trace with `window`, and the parent runs strace over it with `follow`."""

    def __init__(self, log, *options):
        self.log, self._options = log, options
        self._stage = CONTEXT.RawValue("b", 0)  # an Event has a lock, which a killed child could take with it

    @contextmanager
    def window(self):
        ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANY_PROCESS, 0, 0, 0)  # under Yama, only an ancestor could attach
        self._stage.value = ENTERED
        wait_until(lambda: self._stage.value == ATTACHED)
        try:
            yield
        finally:
            self._stage.value = LEFT
            wait_until(lambda: self._stage.value == DETACHED)

    def follow(self, child):
        wait_until(lambda: self._stage.value == ENTERED or child.done())
        assert self._stage.value == ENTERED, child.result()
        command = [obtain("strace", "strace", in_debian=True), "-qq", "-f", "-y", "-o", self.log, *self._options]
        with subprocess.Popen([*command, "-p", str(child.pid)], stderr=subprocess.PIPE, text=True) as strace:
            try:
                wait_until(lambda: strace.poll() is not None or is_traced(child.pid))
                assert strace.poll() is None, f"strace could not attach: {strace.stderr.read()}"
                self._stage.value = ATTACHED
                wait_until(lambda: self._stage.value == LEFT or strace.poll() is not None)
            finally:
                strace.send_signal(signal.SIGTERM)
        self._stage.value = DETACHED

    def calls(self):
        """The calls that returned, in the order of their start."""
        calls, unfinished = [], {}
        for position, line in enumerate(self.log.read_text().splitlines()):
            thread, text = line.split(maxsplit=1)
            if text.endswith("<unfinished ...>"):
                unfinished[thread] = position, text.removesuffix(" <unfinished ...>")
                continue
            start = position
            if text.startswith("<..."):
                start, head = unfinished.pop(thread, (position, ""))
                text = head + text.partition("resumed>")[2]
            if match := re.fullmatch(r"(\w+)\((.*)\)\s+= (.*)", text):
                calls.append(Call(start, position, *match.groups()))
        return sorted(calls, key=lambda call: call.start)


@dataclass
class Call:
    start: int
    end: int
    name: str
    arguments: str
    result: str

    @property
    def path(self):
        """The file that the call names, or else that of its descriptor."""
        if self.name.startswith(("open", "mkdir", "unlink")):
            return os.path.normpath(self.arguments.split('"')[1])
        return re.match(r"\d+<(.*?)>(,|$)", self.arguments)[1]
