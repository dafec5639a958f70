"""Each script goes to a lake and to a plain database, which must give the same rows and the same kinds of error."""

import duckdb
import pytest

from scripts.hosts import plain_connection

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("either_storage")]

SCRIPTS = {
    "primary key": """
        CREATE TABLE t (a INTEGER, b VARCHAR, n INTEGER, PRIMARY KEY (a, b))
        INSERT INTO t VALUES (1, 'x', 0), (1, 'y', 0), (2, 'x', 0)
        INSERT INTO t VALUES (3, 'x', 0), (1, 'y', 0)
        INSERT INTO t VALUES (4, 'x', 0), (4, 'x', 1)
        INSERT INTO t VALUES (NULL, 'x', 0)
        UPDATE t SET a = 1 WHERE a = 2
        UPDATE t SET a = a + 1
        BEGIN; DELETE FROM t WHERE a = 3; INSERT INTO t VALUES (3, 'x', 7); COMMIT
        INSERT INTO t SELECT range, 'many', 0 FROM range(5000)
        INSERT INTO t VALUES (4999, 'many', 1)
        SELECT n FROM t WHERE a = 3 AND b = 'x'
        MERGE INTO t USING (VALUES (9), (9)) s(a) ON false WHEN NOT MATCHED THEN INSERT VALUES (s.a, 'z', 0)
        SELECT count(*), sum(a), sum(n) FROM t
    """,
    "unique": """
        CREATE TABLE t (f DOUBLE UNIQUE, i INTERVAL UNIQUE, d DECIMAL(20, 2) UNIQUE, s VARCHAR UNIQUE)
        INSERT INTO t VALUES (0.0, '1 day', 1.5, ''), ('nan', NULL, NULL, NULL), (NULL, NULL, NULL, NULL)
        INSERT INTO t (f) VALUES ('-0.0'::DOUBLE)
        INSERT INTO t (f) VALUES ('nan')
        INSERT INTO t (d) VALUES (1.50)
        INSERT INTO t (s) VALUES ('')
        INSERT INTO t (s) VALUES (NULL), (NULL), (' ')
        SELECT count(*) FROM t WHERE f = '-0.0'::DOUBLE
        SELECT count(*) FROM t
    """,
    "upserts": """
        CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER DEFAULT 5 CHECK (n < 100), note VARCHAR)
        INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')
        INSERT INTO t VALUES (2, 10, 'c'), (3, 3, 'd') ON CONFLICT DO UPDATE SET n = n + excluded.n RETURNING *
        INSERT OR IGNORE INTO t VALUES (3, 0, 'e'), (4, 4, 'f'), (4, 4, 'f')
        INSERT OR REPLACE INTO t (id, note) VALUES (1, 'g'), (5, 'h')
        INSERT INTO t VALUES (1, 0, 'i'), (2, 0, 'i') ON CONFLICT (id) DO UPDATE SET note = excluded.note WHERE n > 1
        INSERT INTO t VALUES (1, 0, 'j') ON CONFLICT (id) DO UPDATE SET n = 100
        INSERT INTO t VALUES (1, 0, 'k') ON CONFLICT (n) DO NOTHING
        FROM t
    """,
    "indexes": """
        CREATE TABLE t (id INTEGER, mail VARCHAR)
        INSERT INTO t VALUES (1, 'a'), (1, 'B')
        ALTER TABLE t ADD PRIMARY KEY (id)
        CREATE UNIQUE INDEX by_id ON t (id)
        CREATE UNIQUE INDEX by_mail ON t (lower(mail))
        CREATE INDEX plain ON t (id)
        CREATE INDEX plain ON t (mail)
        INSERT INTO t VALUES (2, 'b')
        SELECT index_name, table_name, is_unique FROM duckdb_indexes() WHERE database_name = current_database()
        DROP INDEX by_mail
        INSERT INTO t VALUES (2, 'b')
        FROM t
    """,
    "foreign keys": """
        CREATE TABLE parent (id INTEGER PRIMARY KEY, name VARCHAR)
        CREATE TABLE child (parent INTEGER REFERENCES parent (id))
        INSERT INTO child VALUES (1)
        INSERT INTO parent VALUES (1, 'a'), (2, 'b')
        INSERT INTO child VALUES (1), (NULL)
        UPDATE child SET parent = 3
        DELETE FROM parent WHERE id = 1
        UPDATE parent SET id = 5 WHERE id = 1
        UPDATE parent SET name = 'c'
        TRUNCATE parent
        DROP TABLE parent
        DELETE FROM parent WHERE id = 2
        FROM parent, child
        DROP TABLE child
        DROP TABLE parent
    """,
    "checks and generated columns": """
        CREATE TABLE t (a INTEGER CHECK (a > 0), twice AS (a * 2), b INTEGER, total AS (twice + b), CHECK (a < b))
        INSERT INTO t VALUES (1, 2), (NULL, 0)
        INSERT INTO t VALUES (0, 2)
        INSERT INTO t (a, twice) VALUES (1, 2)
        UPDATE t SET b = 1
        UPDATE t SET b = b + 10
        UPDATE t SET twice = 1
        ALTER TABLE t RENAME a TO first
        INSERT INTO t VALUES (5, 4)
        INSERT INTO t VALUES (4, 5) RETURNING total
        SELECT * FROM t WHERE total > 13 OR twice IS NULL
        SELECT column_name, column_type, "default" FROM (DESCRIBE t)
    """,
    "sequences": """
        CREATE SEQUENCE ids START 10 INCREMENT 5
        CREATE SEQUENCE few MAXVALUE 2
        CREATE SEQUENCE round MAXVALUE 3 CYCLE
        CREATE TABLE t (id BIGINT PRIMARY KEY DEFAULT nextval('ids'), n INTEGER)
        SELECT currval('ids')
        INSERT INTO t (n) SELECT range FROM range(3000)
        SELECT currval('ids'), min(id), max(id) FROM t
        BEGIN; INSERT INTO t (n) VALUES (0); ROLLBACK
        INSERT INTO t DEFAULT VALUES RETURNING id
        SELECT nextval('few') FROM range(3)
        SELECT list(nextval('round')) FROM range(7)
        DROP SEQUENCE ids
        DROP TABLE t
        DROP SEQUENCE ids
    """,
    "macros": """
        CREATE MACRO twice(x) AS x * 2
        CREATE TABLE t (a INTEGER CHECK (twice(a) < 10), b AS (twice(a)))
        INSERT INTO t VALUES (4)
        DROP MACRO twice
        CREATE OR REPLACE MACRO twice(x) AS x * 3
        FROM t
        DROP MACRO twice CASCADE
        FROM t
    """,
    "types": """
        CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy')
        CREATE TABLE t (m mood, v FLOAT[2], u UNION(n INTEGER, s VARCHAR), b BIT, big BIGNUM, s VARCHAR COLLATE NOCASE)
        INSERT INTO t VALUES ('sad', [1, 2], 1, '10', '9', 'a')
        INSERT INTO t VALUES ('happy', NULL, 'x', '011', '10', 'B'), (NULL, [NULL, 0], NULL, NULL, NULL, NULL)
        INSERT INTO t (m) VALUES ('angry')
        INSERT INTO t (v) VALUES ([1, 2, 3])
        SELECT t::VARCHAR, typeof(t) FROM t
        SELECT min(m)::VARCHAR, max(m)::VARCHAR, max(big)::VARCHAR, max(b)::VARCHAR, max(s) FROM t
        SELECT s FROM t WHERE m > 'ok'::mood AND big > 9::BIGNUM AND s = 'b' AND s > 'A'
        SELECT array_distance(v, [1, 0]::FLOAT[2]), union_tag(u)::VARCHAR FROM t WHERE m = 'sad'
        UPDATE t SET m = 'ok', v = [3, 4], u = 'y' WHERE s = 'A'
        SELECT t::VARCHAR FROM t
    """,
    "changed types": """
        CREATE TABLE t (id INTEGER PRIMARY KEY, s VARCHAR, l INTEGER[] DEFAULT [1, 2], n BIGINT)
        INSERT INTO t (id, s, n) VALUES (1, '7', 5000000000), (2, 'x', 1)
        ALTER TABLE t ALTER s TYPE INTEGER
        ALTER TABLE t ALTER n TYPE INTEGER
        ALTER TABLE t ALTER s TYPE INTEGER USING try_cast(s AS INTEGER) + id
        ALTER TABLE t ALTER n TYPE VARCHAR
        ALTER TABLE t ADD COLUMN p STRUCT(x INTEGER) DEFAULT {'x': 1}
        INSERT INTO t (id) VALUES (3)
        INSERT INTO t (id) VALUES (1)
        ANALYZE t
        VACUUM t
        FROM t
    """,
    "listings": """
        CREATE TABLE p (a INTEGER PRIMARY KEY, b INTEGER UNIQUE CHECK (b > 0), g AS (a + 1))
        CREATE TABLE c (x INTEGER NOT NULL REFERENCES p (a), y INTEGER, UNIQUE (x, y))
        DESCRIBE p
        SELECT table_name, constraint_type, constraint_text, constraint_column_names \
            FROM duckdb_constraints() WHERE database_name = current_database()
        SELECT table_name, constraint_type FROM information_schema.table_constraints \
            WHERE table_catalog = current_database()
        SELECT sql FROM duckdb_tables() WHERE database_name = current_database()
    """,
}


def outcome(connection, statement):
    try:
        return sorted(connection.execute(statement).fetchall(), key=repr)
    except duckdb.Error as error:
        return type(error)


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.parametrize("is_cached", [True, False], ids=["cached", "from the catalog"])
def test_script(name, is_cached, host):
    if not is_cached:
        host.execute("SET ducklake_metadata_cache_size = '1B'")
    with plain_connection() as plain:
        for statement in SCRIPTS[name].strip().splitlines():
            assert outcome(host, statement) == outcome(plain, statement), statement
