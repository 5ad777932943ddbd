PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test lint docs chaos calibration studies cluster bench lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q pipeline
	touch $@

demo: install
	$(BIN)/matchrep run study=lab

# Three workers keep two cores busy while tests wait. tests/conftest.py makes the groups.
test: install
	$(BIN)/pytest -q -n 3 --dist loadgroup --no-loadscope-reorder

lint: install docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict

chaos: install
	$(BIN)/python -m benchmarks.chaos

calibration: install
	$(BIN)/python -m benchmarks.calibration $(if $(VERDICTS),--verdicts "$(VERDICTS)")
	$(BIN)/python -m benchmarks.sharing

studies: install
	$(BIN)/python -m benchmarks.studies

cluster: install
	$(BIN)/python -m benchmarks.cluster

bench: install
	$(BIN)/python -m benchmarks.speed

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock
