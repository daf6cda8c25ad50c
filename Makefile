PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench calibration clean

demo: .venv/.installed
	$(BIN)/askless demo

test: .venv/.installed-dev
	$(BIN)/pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.answers --data "$(DATA)"

calibration: .venv/.installed
	$(BIN)/python -m benchmarks.calibration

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
