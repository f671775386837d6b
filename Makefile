PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install test lint benchmark

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all]'
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# MXNet 1.9.1 needs an older NumPy than we do, and so Python 3.11 or earlier.
.venv-mxnet/installed:
	$(PYTHON) -m venv .venv-mxnet
	.venv-mxnet/bin/pip install --quiet mxnet==1.9.1 numpy==1.23.5
	touch $@

benchmark: install .venv-mxnet/installed
	$(BIN)/python benchmarks/predict.py .venv-mxnet/bin/python
	$(BIN)/python benchmarks/coarsen.py
