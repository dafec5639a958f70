INSTALL ducklake FROM 'build/release/repository';
LOAD ducklake;
ATTACH 'ducklake:sqlite:catalog.sqlite' AS lake (DATA_PATH 'lake_data/');
USE lake;
CREATE TABLE orders AS SELECT * FROM 'raw/orders.parquet';
FROM lake.snapshots();
FROM lake.table_info();
-- One row goes to the catalog, not to a new file.
INSERT INTO orders VALUES (842120, 7, DATE '2024-12-17', 19.99, 'placed');
SELECT file_count FROM lake.table_info();
-- A key, and an upsert.
ALTER TABLE orders ADD PRIMARY KEY (order_id);
INSERT INTO orders VALUES (842120, 7, DATE '2024-12-17', 19.99, 'shipped')
ON CONFLICT (order_id) DO UPDATE SET status = excluded.status;
-- A mistake, undone.
CALL lake.create_tag('checked');
DELETE FROM orders WHERE status = 'shipped';
RESTORE TABLE orders TO VERSION AS OF 'checked';
SELECT count(*) AS shipped FROM orders WHERE order_id = 842120 AND status = 'shipped';
SELECT count(*) AS rows_now FROM orders;
SELECT count(*) AS rows_before FROM orders AT (VERSION => 1);
