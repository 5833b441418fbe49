PYTHON ?= python$(shell cat .python-version)
CORES ?= all
BIN := .venv/bin

.PHONY: run test lint install compiled

run: compiled
	$(BIN)/partwise run config/config.yaml --cores $(CORES)

# Threads that spin while they wait would take the cores from the other tests.
test: compiled
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

# Each job is a process, which would compile the package anew where Python may not cache that.
compiled: install
	$(BIN)/python -m compileall -q src

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,co2]"
	touch $@
