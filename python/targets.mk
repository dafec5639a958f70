# The Python package, and the tools that use it. The Makefile includes this file.

# The tools pin other versions of pandas and more, so they get an environment of their own.
TOOLS := build/ecosystem-venv

.PHONY: dist test-ecosystem

# A release is portable, unless the command line says MANYLINUX=no.
DIST_MANYLINUX := $(if $(filter Linux,$(shell uname -s)),$(if $(filter file,$(origin MANYLINUX)),yes,$(MANYLINUX)),no)
BUILT_VERSIONS = $(filter $(VERSIONS),$(patsubst build/release/repository/v%,%,$(wildcard build/release/repository/v*)))
# A core that the caller names is that of one version, so the other builds are then packed as they are.
NAMED_CORE := $(if $(filter file,$(origin DUCKDB_STATIC_LIB)),,DUCKDB_STATIC_LIB='$(DUCKDB_STATIC_LIB)' DUCKDB_SOURCE_DIR='$(DUCKDB_SOURCE_DIR)')

dist: venv
	for version in $(sort $(DUCKDB) $(if $(NAMED_CORE),,$(BUILT_VERSIONS))); do \
		$(MAKE) extension DUCKDB=$$version MANYLINUX=$(DIST_MANYLINUX) $(NAMED_CORE) || exit; done
	$(BIN)/python -m scripts.dist dist $(if $(filter yes,$(DIST_MANYLINUX)),--manylinux) \
		$(if $(SIGNING_KEY),--key '$(SIGNING_KEY)') $(if $(REPOSITORY_URL),--url '$(REPOSITORY_URL)')

$(TOOLS)/requirements-ecosystem.txt: requirements-ecosystem.txt
	test -x $(TOOLS)/bin/pip || $(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

test-ecosystem: dist $(TOOLS)/requirements-ecosystem.txt
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-deps dist/ducklake_rs-*.whl
	$(WITH_POSTGRES) $(TOOLS)/bin/pytest --numprocesses auto test/ecosystem $(ARGS)
