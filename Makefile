# Each target first installs what it needs into .venv. That takes Python 3.15 or later and a C++ compiler, for kenlm.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo install test slurm-demo lint format docs

demo: install
	$(BIN)/mtpipe demo
	@echo "For the mtpipe command: source $(BIN)/activate"

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Needs Slurm's programs: see cluster/with-slurm.
slurm-demo: install
	PATH="$(abspath $(BIN)):$$PATH" cluster/with-slurm .ci/slurm-demo

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: install
	$(BIN)/python docs/make_settings.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "mtpipe needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[dev,chinese]'
	touch $@ $(VENV)/.installed
