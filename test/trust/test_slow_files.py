"""A commit that waits for a file keeps no other writer waiting, and their commits do not starve it."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import pytest

from trust.s3_proxy import Proxy
from trust.serving import serving
from trust.sessions import check_no_stray_files, session

pytestmark = [pytest.mark.parametrize("storage", ["s3"]), pytest.mark.parametrize("kind", ["sqlite", "postgres"])]

SETUP = """
CREATE TABLE unrelated (i BIGINT);
CREATE TABLE t AS SELECT range AS i FROM range(1000);
DELETE FROM t WHERE i < 100;
DELETE FROM t WHERE i = 100;
"""
INSERT = "INSERT INTO unrelated VALUES (1)"
# An inlined INSERT that takes this long is waiting for the write lock.
BLOCKED_SECONDS = 20


class Overtaking(Proxy):
    """Holds up each request until a rival has committed an INSERT that needs no file."""

    def __init__(self, upstream):
        super().__init__(upstream)
        self.start_insert = None
        self.inserts = []
        self.blocked = []

    def note(self, method, path):
        if self.start_insert and not self.blocked:
            self.inserts.append(self.start_insert())
            if wait(self.inserts, BLOCKED_SECONDS).not_done:
                self.blocked.append((method, path))
        return super().note(method, path)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("DELETE FROM t WHERE i < 500", INSERT),
        ("DELETE FROM t WHERE i < 500", "CALL lake.flush_inlined_data()"),
        ("DELETE FROM t WHERE i < 500; SET ducklake_isolation = 'serializable'", "CALL lake.flush_inlined_data()"),
    ],
    ids=["its snapshot is taken", "its delete file is replaced", "it is serializable"],
)
def test_a_rival_commits_during_each_request_of_a_delete(lake, ours, theirs):
    with (
        serving(Overtaking(lake.s3_endpoint)) as proxy,
        session(lake) as rival,
        session(replace(lake, s3_endpoint=proxy.endpoint)) as sql,
        ThreadPoolExecutor(1) as thread,
    ):
        rival(SETUP)
        sql(f"BEGIN; {ours}")
        rival(theirs)
        proxy.start_insert = lambda: thread.submit(rival, INSERT)
        with proxy.watching() as requests:
            sql("COMMIT")
        proxy.start_insert = None

        assert proxy.blocked == []
        assert {insert.result()[0] for insert in proxy.inserts} == {(1,)}
        assert [method for method, _ in requests].count("PUT") == 1
        assert rival("SELECT min(i), count(*) FROM t") == [(500, 500)]
        check_no_stray_files(lake, rival)


class OvertakingTwice(Proxy):
    """Lets a rival commit during each of the first two uploads."""

    def __init__(self, upstream):
        super().__init__(upstream)
        self.inserts = []

    def note(self, method, path):
        if method == "PUT" and self.inserts:
            self.inserts.pop()()
        return super().note(method, path)


@pytest.mark.parametrize(
    "ours",
    [
        "DELETE FROM t WHERE i < 500; CALL lake.flush_inlined_data()",
        "CALL lake.set_option('data_inlining_row_limit', 0, table_name => 't'); DELETE FROM t WHERE i < 500",
    ],
    ids=["it also flushes", "inlining is off"],
)
def test_a_delete_that_cannot_be_inlined_commits_with_its_third_rewrite(lake, ours):
    with (
        serving(OvertakingTwice(lake.s3_endpoint)) as proxy,
        session(lake) as rival,
        session(replace(lake, s3_endpoint=proxy.endpoint)) as sql,
    ):
        rival(SETUP)
        sql(f"BEGIN; {ours}")
        rival(INSERT)
        proxy.inserts = [lambda: rival(INSERT)] * 2
        with proxy.watching() as requests:
            sql("COMMIT")

        assert [method for method, _ in requests].count("PUT") == 3
        [(version,)] = rival("FROM lake.current_snapshot()")
        assert rival("SELECT min(i), count(*) FROM t") == [(500, 500)]
        assert rival(f"SELECT min(i) FROM t AT (VERSION => {version - 1})") == [(101,)]
        check_no_stray_files(lake, rival)
