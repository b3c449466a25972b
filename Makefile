# Each target works alone on a fresh clone: scripts/prepare.py installs what it needs.

PYTHON ?= python3
PREPARE := $(PYTHON) scripts/prepare.py
BIN := .venv/bin

.PHONY: demo test conformance lint bench
# The targets share one virtual environment.
.NOTPARALLEL:

demo:
	@$(PREPARE) demo
	$(BIN)/clweave synth examples/saxpy/saxpy.cl -o build/demo
	$(BIN)/python examples/saxpy/host.py

test:
	@$(PREPARE) test
	$(BIN)/pytest -n 2 --dist worksteal

conformance:
	@$(PREPARE) conformance
	$(BIN)/pytest -m conformance -n 2

lint:
	@$(PREPARE) lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench:
	@$(PREPARE) bench
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.growth
