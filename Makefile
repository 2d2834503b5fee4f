# Needs only Python 3.11+ and make. uv goes into .uv/, and the locked dependencies into .venv/.
PYTHON ?= python3
UV := .uv/bin/uv
RUN := $(UV) run --locked

.PHONY: demo install test lint docs wheel

demo: $(UV)  ## Write a simulated project in data/demo, and run it
	$(RUN) --no-default-groups biobank demo

install: $(UV)  ## Put the `biobank` command in .venv/bin
	$(UV) sync --locked

test: $(UV)
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

docs: $(UV)  ## Regenerate the data dictionary and the JSON Schema
	$(RUN) python -m biobank_assets.pipeline.dictionary > docs/tables.md

$(UV):
	$(PYTHON) -m pip install --quiet --target .uv "uv>=0.14,<0.15"
