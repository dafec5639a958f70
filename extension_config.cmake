# For DuckDB's own build: pass this file as DUCKDB_EXTENSION_CONFIGS.
duckdb_extension_load(ducklake SOURCE_DIR ${CMAKE_CURRENT_LIST_DIR} DONT_LINK LOAD_TESTS)
