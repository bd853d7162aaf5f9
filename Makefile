# Each target makes the private environment in .venv first, if it has to.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# Tests start hundreds of programs, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench chaos reference

demo: .venv/installed
	@$(BIN)/zoomies demo $(ARGS)

# The end-to-end tests go last and alone: a real agent holds back on a machine that is saturated.
test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder --ignore tests/e2e $(ARGS)
	$(BIN)/pytest -q -n 2 --dist loadfile tests/e2e $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench $(ARGS)

chaos: .venv/installed-dev
	$(BIN)/python -m tests.faults.chaos $(ARGS)

reference: .venv/installed-dev
	$(BIN)/python -m tests.reference

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/installed
