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
SELECT count(*) AS rows_now FROM orders;
SELECT count(*) AS rows_before FROM orders AT (VERSION => 1);
