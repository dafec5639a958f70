"""An owner, a writer that may only change rows, and a reader share a PostgreSQL catalog."""

import uuid
from contextlib import ExitStack

import duckdb
import pytest

from scripts.catalogs import postgres
from scripts.hosts import OURS, connect
from trust.sessions import check_sound, runner

pytestmark = pytest.mark.parametrize("kind", ["postgres"])

RIGHTS = {"writer": "SELECT, INSERT, UPDATE, DELETE", "reader": "SELECT"}
TOTALS = "SELECT count(*), sum(i) FROM t"


@pytest.fixture
def roles(lake):
    """Their names need quoting."""
    names = {role: f'"{role}-{uuid.uuid4().hex}"' for role in ["owner", *RIGHTS]}
    listed = ", ".join(names.values())
    with postgres(lake.database) as server:
        for name in names.values():
            server.execute(f"CREATE USER {name}")
        server.execute(f"REVOKE ALL ON SCHEMA public FROM PUBLIC; GRANT USAGE ON SCHEMA public TO {listed}")
        server.execute(f"GRANT CREATE ON SCHEMA public TO {names['owner']}")
        yield names
        server.execute(f"DROP OWNED BY {listed}; DROP ROLE {listed}")


@pytest.fixture
def attach(lake, roles):
    with ExitStack() as connections:

        def attach(role):
            run = runner(connections.enter_context(connect(OURS, lake.kind, threads="1")))
            user = roles[role].strip('"')
            run(f"ATTACH 'ducklake:{lake.target} user={user}' AS lake (DATA_PATH '{lake.data_url}'); USE lake")
            return run

        yield attach


@pytest.fixture
def grant(lake, roles):
    """Covers the tables that exist, and sets no default privileges."""

    def grant():
        for role, rights in RIGHTS.items():
            lake.catalog_sql(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {roles[role]}")

    return grant


@pytest.fixture
def owner(attach, grant):
    owner = attach("owner")
    owner("CREATE TABLE t AS SELECT range AS i FROM range(100)")
    grant()
    return owner


def catalog_tables(lake):
    return set(lake.catalog_sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))


def test_a_writer_does_everything_without_creating_a_table(lake, owner, attach, sql):
    writer, reader = attach("writer"), attach("reader")
    before = catalog_tables(lake)
    sql("CREATE TABLE t AS SELECT range AS i FROM range(100)")
    for statement in [
        "INSERT INTO t VALUES (100)",
        "DELETE FROM t WHERE i = 7",
        "UPDATE t SET i = 200 WHERE i = 8",
        "BEGIN; INSERT INTO t VALUES (101); ALTER TABLE t ADD j INTEGER DEFAULT 5; COMMIT",
        "INSERT INTO t VALUES (102, 6)",
        "CREATE TABLE u AS SELECT 1 AS i; INSERT INTO t (i) FROM u; DROP TABLE u",
    ]:
        writer(statement)
        sql(statement)
        assert reader("FROM t ORDER BY ALL") == owner("FROM t ORDER BY ALL") == sql("FROM t ORDER BY ALL"), statement
    writer("OPTIMIZE t; CALL create_tag('release'); DELETE FROM t WHERE i < 50")
    writer("RESTORE TABLE t TO VERSION AS OF 'release'; BEGIN; FROM claim_batch('job', 1); COMMIT")
    assert reader("SELECT operation FROM table_history('t') LIMIT 3") == [("RESTORE",), ("DELETE",), ("OPTIMIZE",)]
    writer("CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY); CHECKPOINT lake")
    assert reader(TOTALS) == owner(TOTALS) == sql(TOTALS)
    assert catalog_tables(lake) == before
    check_sound(reader, deep=True)


def test_the_others_can_use_the_tables_that_the_owner_adds(lake, owner, attach):
    writer, reader = attach("writer"), attach("reader")
    owner("DELETE FROM t WHERE i = 0; CREATE TABLE u AS SELECT 1 AS i")
    files = lake.files()
    writer("DELETE FROM t WHERE i = 1; INSERT INTO u VALUES (2)")
    assert lake.files() == files
    assert reader("SELECT count(*), (SELECT sum(i) FROM u) FROM t") == [(98, 3)]
    with pytest.raises(duckdb.Error, match="permission denied"):
        reader("INSERT INTO u VALUES (3)")

    writer("DROP TABLE u; CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)")
    assert lake.catalog_sql("SELECT * FROM ducklake_inlined_data_2_2") == []
    owner("CHECKPOINT lake")
    assert ("ducklake_inlined_data_2_2",) not in catalog_tables(lake)


def test_a_lake_of_the_official_extension(lake, roles, attach, grant, official):
    """It has none of our own tables, and it inserts by position into the newest inlined table."""
    user = roles["owner"].strip('"')
    attach_official = f"ATTACH 'ducklake:{lake.target} user={user}' AS lake (DATA_PATH '{lake.data_url}')"
    official(f"{attach_official}; CREATE TABLE lake.t AS SELECT range AS i, 0 AS old FROM range(100)")
    official("INSERT INTO lake.t VALUES (100, 0)")
    grant()
    owner, writer, reader = attach("owner"), attach("writer"), attach("reader")
    writer("DELETE FROM t WHERE i = 1; OPTIMIZE t")
    with pytest.raises(duckdb.Error, match="ducklake_rs_snapshot_tag.*may create tables"):
        writer("CALL create_tag('first')")

    owner("DELETE FROM t WHERE i = 2; OPTIMIZE t; CALL create_tag('first')")
    writer("CALL create_tag('second')")
    assert reader("SELECT operation FROM table_history('t') LIMIT 1") == [("OPTIMIZE",)]
    assert reader("SELECT count(*) FROM t AT (VERSION => 'second')") == [(99,)]

    writer("INSERT INTO t VALUES (101, 1); ALTER TABLE t DROP old; ALTER TABLE t ADD new INTEGER")
    official("INSERT INTO lake.t VALUES (102, 2)")
    recent = "FROM lake.t WHERE i >= 100 ORDER BY i"
    assert official(recent) == owner(recent) == [(100, None), (101, None), (102, 2)]


def test_history_is_readable_without_the_right_to_our_table_of_operations(lake, roles, owner, attach):
    owner("DELETE FROM t WHERE i < 50; OPTIMIZE t")
    lake.catalog_sql(f"REVOKE ALL ON ducklake_rs_operation FROM {roles['reader']}, {roles['writer']}")
    attach("writer")("DELETE FROM t WHERE i < 75; OPTIMIZE t")
    reader = attach("reader")
    assert reader("SELECT operation FROM table_history('t') ORDER BY ALL LIMIT 2") == [("CREATE",), ("DELETE",)]
    assert reader("SELECT count(*) FROM table_changes('t', 2, 2)") == [(50,)]


def test_a_rival_insert_keeps_a_writer_from_giving_up_the_inlined_table(owner, attach):
    writer = attach("writer")
    writer("BEGIN; ALTER TABLE t ADD j INTEGER")
    owner("INSERT INTO t VALUES (100)")
    with pytest.raises(duckdb.TransactionException, match="inlined rows into it"):
        writer("COMMIT")
    writer("ALTER TABLE t ADD j INTEGER")
    assert owner("SELECT count(i), count(j) FROM t") == [(101, 0)]


def test_a_role_that_loses_a_right_fails_once(lake, roles, owner):
    lake.catalog_sql(f"REVOKE CREATE ON SCHEMA public FROM {roles['owner']}")
    with pytest.raises(duckdb.Error, match="permission denied"):
        owner("DELETE FROM t WHERE i = 1")
    assert owner("DELETE FROM t WHERE i = 1") == [(1,)]
