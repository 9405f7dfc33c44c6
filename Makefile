PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed

.PHONY: demo serve test lint

demo: $(INSTALLED)
	$(BIN)/evidence demo demo --force

# The demo is made only once, so that what was changed in the workbench stays.
serve: $(INSTALLED)
	test -d demo || $(BIN)/evidence demo demo
	$(BIN)/evidence serve demo

test: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
