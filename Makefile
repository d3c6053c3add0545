PYTHON ?= python3
BIN := .venv/bin
# Tests mostly wait on a cluster, so more workers than cores pay off.
PYTEST := $(BIN)/pytest -n 4 --dist worksteal
# A worker takes a whole file, in the order that tests/support/schedule.py sets, so it sets up a file's fixtures once.
BY_FILE := --dist loadfile --no-loadscope-reorder
# Without cached bytecode, each of the many processes that a run starts would compile its imports for a second.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-all test-exhaustive durations lint format generate snapshots

setup: .venv/installed

.venv/installed: pyproject.toml ci/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint ci/constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/gpusteward demo $(ARGS)

# With Go's default, Helm spends half its time collecting garbage.
test test-all test-exhaustive: export GOGC = 400

test: setup
	$(PYTEST) $(BY_FILE) -m 'not slow and not exhaustive' $(ARGS)

test-all: setup
	$(PYTEST) $(BY_FILE) -m 'not exhaustive' $(ARGS)

test-exhaustive: setup
	$(PYTEST) -m exhaustive $(ARGS)

# After .ci/run, which writes that file.
durations:
	cp build/durations.json tests/durations.json

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	for helm in helm3 helm4; do \
	  $(BIN)/python -m gpusteward_sandbox.tools $$helm lint --quiet --strict charts/gpusteward crds-chart || exit 1; \
	done

format: setup
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .

generate: setup
	$(BIN)/python -m gpusteward_render.generate

snapshots: generate
	rm -rf tests/manifests/snapshots
	$(BIN)/pytest --quiet --snapshot-update tests/manifests/test_snapshots.py

# Each longer job keeps its target beside its code.
include $(wildcard ci/*/targets.mk)
