-- Uses everything that a lake can store. `python -m scripts.store_fixtures` runs it in a release's build.
CREATE SCHEMA sales;
CREATE TABLE sales.orders (id BIGINT NOT NULL, region VARCHAR DEFAULT 'eu', amount DECIMAL(9, 2), note VARCHAR);
ALTER TABLE sales.orders SET PARTITIONED BY (region);
ALTER TABLE sales.orders SET SORTED BY (id DESC);
COMMENT ON TABLE sales.orders IS 'one row an order';
COMMENT ON COLUMN sales.orders.amount IS 'net';
INSERT INTO sales.orders SELECT range, ['eu', 'a/b', NULL][range % 3 + 1], range / 4, 'first' FROM range(90);
INSERT INTO sales.orders SELECT range, 'eu', range / 4, 'second' FROM range(90, 120);
CALL lake.merge_adjacent_files('orders', schema => 'sales');
CALL lake.create_tag('loaded');
-- A delete file, one that replaces it, and inlined deletions, updates and rows.
DELETE FROM sales.orders WHERE id < 40;
DELETE FROM sales.orders WHERE id BETWEEN 95 AND 110;
DELETE FROM sales.orders WHERE id = 50;
UPDATE sales.orders SET amount = -1 WHERE id = 51;
ALTER TABLE sales.orders DROP note;
ALTER TABLE sales.orders ADD priority INTEGER DEFAULT 3;
ALTER TABLE sales.orders ALTER priority TYPE BIGINT;
ALTER TABLE sales.orders RENAME amount TO net;
BEGIN;
CALL lake.set_commit_message('ann', 'a late order', extra_info => '{"run": 7}');
CALL lake.claim_batch('loader', 7);
INSERT INTO sales.orders (id, net) VALUES (1000, 0.01);
COMMIT;

CREATE TABLE vectors AS SELECT range AS id FROM range(100);
CALL lake.set_option('write_deletion_vectors', true, table_name => 'vectors');
DELETE FROM vectors WHERE id % 4 = 0;
DELETE FROM vectors WHERE id % 5 = 0;

-- Files hold some of these as text. The first row ends up in a file, and the last stays inlined.
CREATE TABLE exact AS SELECT
    170141183460469231731687303715884105727 AS huge, 340282366920938463463374607431768211455::UHUGEINT AS unsigned,
    INTERVAL '-1 month 2 days -3 microseconds' AS span, TIMETZ '01:02:03+04' AS zoned, 0.1::DOUBLE + 0.2 AS inexact,
    'nan'::FLOAT AS nan, 'it''s "é"' || chr(0) AS words, '\x00\xFF'::BLOB AS bytes, DATE '0044-03-15 (BC)' AS ides,
    TIMESTAMP_NS '2024-01-01 00:00:00.123456789' AS instant, '550e8400-e29b-41d4-a716-446655440000'::UUID AS id,
    '{"a": 1}'::JSON AS document, [{'x': 'a, ''b', 'y': NULL::INT}] AS nested, MAP {'k': [1.5]} AS pairs;
CALL lake.flush_inlined_data(table_name => 'exact');
INSERT INTO exact SELECT exact.* FROM exact, range(12);
INSERT INTO exact FROM exact LIMIT 1;
CREATE TABLE shapes AS
    SELECT range AS id, format('POINT({} 1)', range)::GEOMETRY AS spot, {'n': range}::VARIANT AS body FROM range(20);

COPY (SELECT range AS ID FROM range(30)) TO 'archive/outside.parquet';
COPY (SELECT range::INTEGER AS id, 'x' AS label FROM range(30, 60)) TO 'data/inside.parquet';
CREATE TABLE added (id BIGINT, label VARCHAR);
CALL lake.add_data_files('added', ['archive/outside.parquet', 'data/inside.parquet'], allow_missing => true);
DELETE FROM added WHERE id % 2 = 0;

CREATE TABLE restored AS SELECT range AS id FROM range(50);
CALL lake.create_tag('before the mistake');
DELETE FROM restored WHERE id > 9;
CALL lake.restore_table('restored', snapshot_version => 'before the mistake');
DELETE FROM restored WHERE id < 20;
CALL lake.optimize('restored');
CREATE TABLE dropped AS SELECT range AS id FROM range(20);
DROP TABLE dropped;

CREATE MACRO twice(x, factor := 2) AS x * factor;
CREATE MACRO large(least) AS TABLE FROM sales.orders WHERE id >= least;
CREATE VIEW totals AS SELECT region, twice(sum(net)) AS total FROM lake.sales.orders GROUP BY region;
CALL lake.set_option('parquet_compression', 'zstd', schema => 'sales');
CALL lake.expire_snapshots(versions => [1]);
