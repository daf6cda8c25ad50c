PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench calibration latency crashes clean

demo: .venv/.installed
	$(BIN)/askless demo

# The page's tests use the Chromium on PATH, or install Playwright's. With neither, they fail.
test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.installed
	$(BIN)/python -m docs.generate

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.answers --data "$(DATA)"
	$(BIN)/python -m benchmarks.pace --data "$(DATA)"

calibration: .venv/.installed
	$(BIN)/python -m benchmarks.calibration

latency: .venv/.installed-bench
	$(BIN)/python -m benchmarks.latency

crashes: .venv/.installed
	$(BIN)/python -m benchmarks.crashes

clean:
	rm -rf .venv dist askless-demo.csv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "askless needs Python 3.11 or later. Run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
