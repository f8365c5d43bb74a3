PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PACKAGES := api attacker core course lab monitor node plant plc

.PHONY: demo test lint bench

demo: $(VENV)/.base
	$(BIN)/tanklab demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

# The folders install as tanklab.*, so mypy needs to find them under that name.
lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p $(VENV)/mypy && ln -sfn "$(CURDIR)" $(VENV)/mypy/tanklab
	cd $(VENV)/mypy && "$(abspath $(BIN))/mypy" --config-file "$(CURDIR)/pyproject.toml" $(PACKAGES:%=-p tanklab.%)
	$(BIN)/lint-imports

bench: $(VENV)/.all
	$(BIN)/python benchmarks/run.py

$(VENV)/.base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tanklab needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

# PyTorch is a large download, so `make test` does without, and skips what needs it.
$(VENV)/.all: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[ml,cluster]'
	touch $@
