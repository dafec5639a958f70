"""A full disk fails the statement and leaves the lake whole. The disk is a small tmpfs that only a child can see."""

import ctypes
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from trust import ledger
from trust.children import in_child
from trust.sessions import check_no_stray_files, session

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
PAGE = 4096


def mount_small_disk(directory):
    libc, user, group = ctypes.CDLL(None), os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0:
        return False
    with suppress(PermissionError):
        for name, text in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
            Path("/proc/self", name).write_text(text)
        return libc.mount(b"tmpfs", bytes(directory), b"tmpfs", 0, b"size=64m") == 0
    return False


def leave_free(ballast, pages):
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, (os.statvfs(ballast).f_bavail - pages) * PAGE)


def work_on_a_full_disk(lake, stride):
    """Leaves more and more room, until the work fits."""
    if not mount_small_disk(lake.directory):
        return None
    ballast, failures = lake.directory / "ballast", Counter()
    with session(lake) as sql:
        sql(ledger.CREATE)
    for work in ("transactions", "maintenance runs"):
        for pages in range(0, 1000, stride):
            with session(lake) as sql:
                last = ledger.advance(sql, ledger.PERIOD)
            with session(lake) as sql:
                files = lake.files()
                leave_free(ballast, pages)
                if work == "transactions":
                    error = ledger.attempt_step(sql, last + 1)
                    assert not error or lake.files() == files
                    last += not error
                else:
                    error = ledger.attempt(sql, "; ".join(ledger.MAINTENANCE.values()))
                assert ledger.check(sql) == last, error
            # The lake was closed with the disk still full.
            ballast.unlink()
            with session(lake) as sql:
                assert ledger.check(sql) == last, error
                ledger.tidy(sql)
            if not error:
                break
            assert "No space left" in str(error) or "disk is full" in str(error), error
            failures[f"failed {work}"] += 1
        assert not error and failures[f"failed {work}"]
    with session(lake) as sql:
        check_no_stray_files(lake, sql)
    return failures


def test_full_disk(lake, size, record_figures):
    failures = in_child(work_on_a_full_disk, lake, size(quick=45, full=3))
    if failures is None:
        pytest.skip("this machine allows no user namespaces; test_failed_calls.py still injects ENOSPC")
    record_figures(failures)
