# make pdf builds the example; make pdf THESIS=path builds yours, into path/build.
THESIS ?= examples/thesis-en
PYTHON ?= python3
ARGS ?=

VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
RUNTIME := $(VENV)/.installed
DEVELOPMENT := $(VENV)/.installed-dev

.PHONY: pdf docx html latex check test test-live lint docs bench vsix setup

pdf docx html latex: $(RUNTIME)
	$(BIN)/thesis-cite build "$(THESIS)" --to $@ $(ARGS)

check: $(RUNTIME)
	$(BIN)/thesis-cite check "$(THESIS)" $(ARGS)

test: $(DEVELOPMENT)
	$(BIN)/python -m pytest -n auto $(ARGS)

# Asks the real services, so it needs a network and is no part of CI.
test-live: $(DEVELOPMENT)
	$(BIN)/python -m pytest tests/live/real_services.py $(ARGS)

lint: $(DEVELOPMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(RUNTIME)
	$(BIN)/python docs/generate.py

bench: $(RUNTIME)
	$(BIN)/python benchmarks/run.py $(ARGS)

# The VS Code extension, as editors/vscode/dist/thesis-cite.vsix. It needs Node.js 22 or later.
vsix:
	cd editors/vscode && npm install --ignore-scripts --no-audit --no-fund && npm run package

setup: $(DEVELOPMENT)

$(RUNTIME): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

$(DEVELOPMENT): $(RUNTIME)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@
