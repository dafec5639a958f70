# The first is the default, as in scripts/versions.py.
VERSIONS := 1.5.5 1.5.6 2.0.1
DUCKDB ?= $(firstword $(VERSIONS))
PYTHON ?= python3
SEEDS ?= 1000
STEPS ?= 40
SIMULATION_SEEDS ?= 20000
# Passed on to pytest or to the benchmark, as in `make test-python ARGS='-k sqlite'`.
ARGS ?=

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ducklake-rs
# `yes` builds with the compiler of scripts/manylinux.py, for any Linux since glibc 2.28.
MANYLINUX ?= no
ifeq ($(MANYLINUX),yes)
TOOLCHAIN := $(CACHE)/manylinux
TARGET := $(or $(CARGO_TARGET_DIR),target)/manylinux
WITH_COMPILER := CC='$(TOOLCHAIN)/cc' CXX='$(TOOLCHAIN)/c++' AR='$(TOOLCHAIN)/ar' CARGO_TARGET_DIR='$(TARGET)' \
	RUSTFLAGS='-Clinker=$(TOOLCHAIN)/cc'
else
TOOLCHAIN :=
TARGET := $(or $(CARGO_TARGET_DIR),target)
WITH_COMPILER :=
endif

CORE := $(or $(TOOLCHAIN),$(CACHE))/duckdb-$(DUCKDB)
DUCKDB_STATIC_LIB ?= $(CORE)/libduckdb_static.a
DUCKDB_SOURCE_DIR ?= $(CORE)/duckdb
# Only the extension's own build sees these: without them build.rs skips the C++.
unexport DUCKDB_STATIC_LIB DUCKDB_SOURCE_DIR

LIBRARY := $(TARGET)/release/libducklake.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
VENV := build/venv
BIN := $(VENV)/bin
ifeq ($(filter $(DUCKDB),$(VERSIONS)),)
$(error DuckDB $(DUCKDB) is not supported. Set DUCKDB to one of $(VERSIONS))
endif
# Any host but the default has a folder of its own, which hides the virtual environment's `duckdb`.
HOST := $(if $(filter $(DUCKDB),$(firstword $(VERSIONS))),,build/hosts/$(DUCKDB))
IN_HOST := $(if $(HOST),PYTHONPATH='$(abspath $(HOST))' )
WITH_POSTGRES := $(IN_HOST)$(PYTHON) -m scripts.scratch_postgres
WITH_S3 := $(PYTHON) -m scripts.scratch_s3
PYTEST := $(WITH_POSTGRES) $(WITH_S3) $(BIN)/pytest --numprocesses auto
CPP_FILES = $(shell find extension -name '*.cpp' -o -name '*.hpp')

.PHONY: extension all-versions demo test test-rust test-python model simulation soak bench growth lint format venv clean
.NOTPARALLEL:

extension: $(DUCKDB_STATIC_LIB) | $(TOOLCHAIN:=/ready)
	DUCKDB_STATIC_LIB='$(abspath $(DUCKDB_STATIC_LIB))' DUCKDB_SOURCE_DIR='$(abspath $(DUCKDB_SOURCE_DIR))' \
		$(WITH_COMPILER) cargo build --release --locked
	$(PYTHON) scripts/package_extension.py $(DUCKDB) $(LIBRARY) build/release $(if $(HOST),--repository-only)

$(CORE)/libduckdb_static.a: | $(TOOLCHAIN:=/ready)
	$(WITH_COMPILER) $(PYTHON) scripts/build_core.py $(DUCKDB) $(CORE)

$(CACHE)/manylinux/ready:
	$(PYTHON) -m scripts.manylinux $(@D)

# The demo needs the hosts alone, so it does not wait for the test tools to download.
$(VENV)/requirements.txt $(VENV)/requirements-dev.txt: $(VENV)/%: % requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

build/hosts/%: | $(VENV)/requirements.txt
	rm -rf $@.partial
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $@.partial duckdb==$* duckdb-cli==$*
	mv $@.partial $@

venv: $(VENV)/requirements-dev.txt $(HOST)

all-versions:
	for version in $(VERSIONS); do $(MAKE) extension venv DUCKDB=$$version || exit; done

demo: extension $(VENV)/requirements.txt $(HOST)
	$(IN_HOST)$(BIN)/python -m scripts.demo build/demo

test: extension test-rust test-python

test-rust:
	$(WITH_POSTGRES) cargo test --release --locked -p lake -p catalog_backends

test-python: extension venv
	$(PYTEST) $(ARGS)

model: extension venv
	$(PYTEST) test/test_model.py --seeds $(SEEDS) --steps $(STEPS) $(ARGS)

simulation:
	SIMULATION_SEEDS=$(SIMULATION_SEEDS) cargo test --release --locked -p lake -p catalog_backends --test simulation -- --nocapture

soak: extension venv simulation
	FUZZ_CASES=1000000 cargo test --release --locked -p lake fuzz
	$(PYTEST) test/trust --soak --timeout 3600 $(ARGS)

bench: extension venv
	$(WITH_POSTGRES) $(BIN)/python -m bench $(ARGS)

growth: extension venv
	$(WITH_POSTGRES) $(BIN)/python -m bench.growth $(ARGS)

lint: venv
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES) </dev/null
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: venv
	cargo fmt --all
	$(if $(CPP_FILES),$(BIN)/clang-format -i $(CPP_FILES))
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

# DuckDB's core stays in the cache directory, since it takes longest to build again.
clean:
	rm -rf build $(TARGET)

include python/targets.mk
include scripts/duckdb_build.mk
include scripts/targets.mk
