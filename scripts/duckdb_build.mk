# DuckDB's own build of the extension, and its test program. The Makefile includes this file.

# A checkout of DuckDB, at the tag v1.5.5.
DUCKDB_TREE ?=
CMAKE_FLAGS ?=
IN_TREE := build/duckdb

.PHONY: duckdb-build test-duckdb-build

# Parquet is always built in. The SQL tests also need ICU and JSON. Our usual core has no jemalloc either.
duckdb-build:
	$(if $(DUCKDB_TREE),,$(error Name a checkout of DuckDB, as in `make $@ DUCKDB_TREE=../duckdb`))
	cmake -G Ninja -S '$(DUCKDB_TREE)' -B $(IN_TREE) -DDUCKDB_EXTENSION_CONFIGS='$(CURDIR)/extension_config.cmake' \
		-DBUILD_EXTENSIONS='icu;json' -DENABLE_UNITTEST_CPP_TESTS=OFF -DENABLE_JEMALLOC=OFF $(CMAKE_FLAGS)
	cmake --build $(IN_TREE) --target unittest ducklake_loadable_extension

test-duckdb-build: duckdb-build venv
	$(WITH_POSTGRES) $(BIN)/pytest --numprocesses auto test/under_unittest.py $(ARGS)
