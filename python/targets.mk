# The Python package. The Makefile includes this file.

.PHONY: dist

dist: extension venv
	$(BIN)/python -m scripts.dist dist
