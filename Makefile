PYTHON := .venv/bin/python
READY := .venv/.ready
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all quick test setup bytecode

all: bytecode
	$(PYTHON) -m snakemake

quick: bytecode
	$(PYTHON) -m snakemake --configfile config/quick.yaml

test: bytecode
	ruff check .
	ruff format --check .
	$(PYTHON) -m mypy
	$(PYTHON) .venv/bin/lint-imports --no-cache
	$(PYTHON) -m pytest

setup: $(READY)

# Every job starts Python afresh, and some machines never write bytecode on their own.
bytecode: $(READY)
	@$(PYTHON) -m compileall -q src

$(READY): environment.yml pyproject.toml
	@sh scripts/setup.sh
	@touch $@
