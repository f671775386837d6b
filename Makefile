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

# The peers. MXNet 1.9.1 needs an older NumPy than we do, and so Python 3.11 or earlier.
.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet mxnet==1.9.1 numpy==1.23.5 fithic==2.0.8
	touch $@

benchmark: install .venv-peers/installed
	$(BIN)/python benchmarks/predict.py .venv-peers/bin/python
	$(BIN)/python benchmarks/coarsen.py
	$(BIN)/python benchmarks/fithic.py .venv-peers/bin/fithic
	$(BIN)/python benchmarks/loop_recovery.py
	$(BIN)/python benchmarks/train.py
	$(BIN)/python benchmarks/evaluate.py
