# Every target sets up what it needs in $(VENV), or $(LOWEST) for `test-lowest`.
# Choose the interpreter with `make test PYTHON=python3.13`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .venv-lowest

.PHONY: demo test test-slow test-lowest lint bench studies

$(VENV)/.ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.txt -e ".[dev]"
	touch $@

$(LOWEST)/.ready: pyproject.toml tests/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python tests/lowest_versions.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet -c $(LOWEST)/constraints.txt -e ".[dev]"
	touch $@

demo: $(VENV)/.ready
	mkdir -p runs
	$(BIN)/fpinn example slab > runs/slab.toml
	$(BIN)/fpinn solve runs/slab.toml --out runs/demo --overwrite
	@echo "Open runs/demo/report.html"

test: $(VENV)/.ready
	$(BIN)/python -m pytest -n 2 --dist worksteal -q -m "not slow"

test-slow: $(VENV)/.ready
	$(BIN)/python -m pytest -n 2 --dist worksteal -q -m slow

test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/python -m pytest -n 2 --dist worksteal -q

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.ready
	$(BIN)/python scripts/benchmarks/bench.py

studies: $(VENV)/.ready
	$(BIN)/python scripts/studies
