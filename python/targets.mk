# The Python package, and the tools that use it. The Makefile includes this file.

# The tools pin other versions of pandas and more, so they get an environment of their own.
TOOLS := build/ecosystem-venv

.PHONY: dist test-ecosystem

dist: extension venv
	$(BIN)/python -m scripts.dist dist $(if $(SIGNING_KEY),--key '$(SIGNING_KEY)') $(if $(REPOSITORY_URL),--url '$(REPOSITORY_URL)')

$(TOOLS)/requirements-ecosystem.txt: requirements-ecosystem.txt
	test -x $(TOOLS)/bin/pip || $(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

test-ecosystem: dist $(TOOLS)/requirements-ecosystem.txt
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-deps dist/ducklake_rs-*.whl
	$(WITH_POSTGRES) $(TOOLS)/bin/pytest --numprocesses auto test/ecosystem $(ARGS)
