PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: run test lint install

run: install
	$(BIN)/partwise run config/config.yaml --cores $(CORES)

test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,co2]"
	touch $@
