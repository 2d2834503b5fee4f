# Needs only make and Python 3.11 to 3.14. uv goes into .uv/, and the locked dependencies into .venv/.
PYTHON ?= python3
UV := .uv/bin/uv
RUN := $(UV) run --locked
# One thread for each worker, since the workers already fill the cores.
PYTEST := OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo install test test-quick lint wheel docs

demo: $(UV)
	$(RUN) --no-default-groups biobank demo
	@echo "For those commands, first: . .venv/bin/activate"

install: $(UV)
	$(UV) sync --locked

test: $(UV)
	$(PYTEST)

test-quick: $(UV)
	$(PYTEST) -m "not whole"

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

wheel: $(UV)
	$(UV) build --wheel --clear
	$(RUN) python .ci/check_install.py $(UV) dist/*.whl "git+file://$(CURDIR)"

docs: $(UV)
	$(RUN) python -m docs.generate

$(UV):
	$(PYTHON) -m pip install --quiet --target .uv "uv>=0.14,<0.15"
