"""A lake whose files are in an object store."""

from collections import Counter
from dataclasses import replace
from itertools import count

import duckdb
import pytest

from scripts.catalogs import use_s3
from scripts.s3 import BUCKET, scratch_bucket
from trust import ledger
from trust.s3_proxy import DROPPED, REFUSED, UNANSWERED, Proxy
from trust.serving import serving
from trust.sessions import check_no_stray_files, check_sound, session

pytestmark = pytest.mark.parametrize("storage", ["s3"])
one_catalog = pytest.mark.parametrize("kind", ["sqlite"])


def contents(key):
    return scratch_bucket().request("GET", str(key))


@pytest.mark.parametrize(
    ("kind", "options"), [("postgres", []), ("postgres", ["ENCRYPTED"]), ("sqlite", []), ("duckdb", [])], ids=str
)
def test_writes_and_all_maintenance(lake, official, options):
    with session(lake, *options) as sql:
        sql(ledger.CREATE)
        ledger.advance(sql, 3)
        sql(ledger.MAINTENANCE["flush"])  # so that the next flush leaves two files to merge
        last = ledger.advance(sql, 3)
        [(version,)] = sql("FROM lake.current_snapshot()")
        past = sql("FROM items ORDER BY ALL")
        assert {file.suffix for file in lake.files()} == ({".parquet"} if options else {".parquet", ".puffin"})
        sql("MERGE INTO items USING (VALUES (6, 0)) AS s(step, item) USING (step, item) WHEN MATCHED THEN UPDATE")
        assert sql(f"SELECT count(*) FROM lake.table_changes('items', {version + 1}, {version + 1})") == [(2,)]
        for name in ("flush", "merge", "rewrite"):
            assert sql(ledger.MAINTENANCE[name]), name
            assert ledger.check(sql) == last
            assert sql(f"FROM items AT (VERSION => {version}) ORDER BY ALL") == past
        assert sql(ledger.MAINTENANCE["expire"]) and sql(ledger.MAINTENANCE["cleanup"])
        assert sql(ledger.MAINTENANCE["sweep"]) == []
        sql("CHECKPOINT lake")
        last = ledger.advance(sql, 3)
        check_no_stray_files(lake, sql)
        expected = {name: sql(f"FROM {name} ORDER BY ALL") for name in ("journal", "items", "parts")}
    magic = {contents(file)[-4:] for file in lake.files() if file.suffix == ".parquet"}
    assert magic == {b"PARE" if options else b"PAR1"}
    assert not lake.data_path.exists()

    official(f"{lake.attach()}; USE lake")
    assert {name: official(f"FROM {name} ORDER BY ALL") for name in expected} == expected
    official("INSERT INTO items SELECT -1, range FROM range(100); DELETE FROM items WHERE step = -1 AND item < 50")
    official("USE memory; DETACH lake")
    with session(lake) as sql:
        assert sql("SELECT min(item), count(*) FROM items WHERE step = -1") == [(50, 50)]


@one_catalog
def test_partition_values_that_need_escaping(lake, official):
    values = ["a b", "a/b", "a+b", "100%", "a%20b", "é?#&=", "*", "", None]
    rows = " UNION ALL ".join(f"SELECT {'NULL' if v is None else repr(v)}, range FROM range(30)" for v in values)
    totals = "SELECT k, sum(i) FROM lake.t GROUP BY k"
    with session(lake) as sql:
        sql(f"CREATE TABLE t (k VARCHAR, i BIGINT) PARTITIONED BY (k); INSERT INTO t {rows}; INSERT INTO t {rows}")
        assert sql(ledger.MAINTENANCE["sweep"]) == []
        ledger.tidy(sql)
        check_no_stray_files(lake, sql)
        assert len(lake.files()) == len(values)
        assert dict(sql(totals)) == dict.fromkeys(values, 870)
    assert dict(official(f"{lake.attach()}; {totals}")) == dict.fromkeys(values, 870)


@one_catalog
def test_a_file_of_several_parts(lake):
    with session(lake) as sql:
        sql("SET s3_uploader_max_filesize = '1GB'")  # makes a part 5 MiB, the least that S3 takes
        sql("CREATE TABLE t AS SELECT hash(range) AS h FROM range(1500000)")
        assert sql("SELECT file_size_bytes > 10 * 2^20 FROM lake.table_info()") == [(True,)]
        assert sql("SELECT bit_xor(h) FROM t") == sql("SELECT bit_xor(hash(range)) FROM range(1500000)")
        check_sound(sql)


@one_catalog
def test_added_files(lake):
    with session(lake) as sql:
        sql("CREATE TABLE t (i BIGINT, part BIGINT) PARTITIONED BY (part)")
        rows = "SELECT range AS i, range % 2 AS part FROM range(100)"
        sql(f"COPY ({rows}) TO '{lake.data_url}landing' (FORMAT parquet, PARTITION_BY part)")
        sql(f"CALL lake.add_data_files('t', '{lake.data_url}landing/*/*.parquet')")
        assert sql(ledger.MAINTENANCE["sweep"]) == []
        sql("DELETE FROM t WHERE i >= 50")
        assert sql("SELECT part, sum(i) FROM t GROUP BY ALL ORDER BY ALL") == [(0, 600), (1, 625)]
        check_sound(sql, deep=True)
        sql("DROP TABLE t")
        ledger.tidy(sql)
    assert lake.files() == set()


@one_catalog
def test_the_sweep_takes_only_old_orphans_of_its_own_lake(lake):
    bucket = scratch_bucket()
    orphan, notes, neighbour = (f"{lake.database}{name}" for name in ("/main/b.parquet", "/notes.txt", "2/c.parquet"))
    for key in (orphan, notes, neighbour):
        bucket.request("PUT", key, b"bytes")
    with session(lake) as sql:
        sql("CREATE TABLE t AS FROM range(100)")
        assert sql("CALL lake.delete_orphaned_files()") == []
        swept = sql("CALL lake.delete_orphaned_files(older_than => now() + INTERVAL 1 HOUR)")
        assert swept == [(f"s3://{BUCKET}/{orphan}",)]
        assert sql("SELECT sum(range) FROM t") == [(4950,)]
    assert len(lake.files()) == 2
    assert contents(notes) == contents(neighbour) == b"bytes"


@one_catalog
def test_a_rollback_removes_its_objects(lake):
    with session(lake) as sql:
        sql("BEGIN; CREATE TABLE t AS FROM range(100); DELETE FROM t WHERE range % 2 = 0")
        assert lake.files()
        sql("ROLLBACK")
    assert lake.files() == set()


@one_catalog
def test_a_missing_object_is_named(lake):
    with session(lake) as sql:
        sql("CREATE TABLE t AS FROM range(100)")
        [file] = lake.files()
        lake.remove_objects()
        with pytest.raises(duckdb.Error, match=file.name):
            sql("FROM t")
        assert file.name in str(sql("FROM lake.verify()"))


@pytest.fixture
def proxy(lake):
    with serving(Proxy(lake.s3_endpoint)) as proxy:
        yield proxy


@one_catalog
@pytest.mark.parametrize("table", ["items", "parts"], ids=["delete files", "deletion vectors"])
def test_reading_costs_no_head_request(lake, proxy, table):
    """The catalog has each file's size, and a file never changes."""
    with session(lake) as sql:
        sql(ledger.CREATE)
        ledger.advance(sql, 6)
        [files] = sql(f"SELECT data_file, delete_file FROM lake.list_files('{table}') WHERE delete_file NOT NULL")[:1]
    for query in [f"FROM {table}", f"FROM lake.table_changes('{table}', 1, 7)"]:
        with session(replace(lake, s3_endpoint=proxy.endpoint)) as sql, proxy.watching() as requests:
            sql(query)
        assert {url.rpartition("/")[2] for url in files} <= {path.rpartition("/")[2] for _, path in requests}
        assert [request for request in requests if request[0] != "GET"] == [], query


@one_catalog
@pytest.mark.parametrize("fault", [REFUSED, DROPPED, UNANSWERED])
@pytest.mark.parametrize("work", ["transaction", "maintenance"])
def test_failing_store(lake, proxy, fault, work, size, record_figures):
    """The store goes down after each number of requests in turn."""
    figures = Counter()
    with session(lake) as sql:
        sql(f"{use_s3(proxy.endpoint)}; SET GLOBAL http_retries = 0; {ledger.CREATE}")
        last = ledger.advance(sql, 1)
        for healthy in size(quick=[2], full=count()):
            last = ledger.advance(sql, (1 - last) % ledger.PERIOD or ledger.PERIOD)
            with proxy.watching(fault, after=healthy) as requests:
                if work == "transaction":
                    error = ledger.attempt_step(sql, last + 1)
                    last += not error
                else:
                    error = ledger.attempt(sql, "; ".join(ledger.MAINTENANCE.values()))
            assert ledger.check(sql) == last, (healthy, error)
            ledger.tidy(sql)
            if len(requests) <= healthy:
                assert not error
                break
            figures.update({"outages": 1, "failed statements": bool(error)})
        assert figures["failed statements"]
        check_no_stray_files(lake, sql)
    record_figures(figures)
