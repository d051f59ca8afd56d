.PHONY: demo test test-slow test-all lint

PYTHON ?= python3
BIN := .venv/bin

demo: .venv/.base
	$(BIN)/pmsim sweep heartbeat:active=07:00-23:00 --vary every=15m,30m,1h,2h \
		--agent panel --seeds 10 --out results/demo
	@echo "The plot is results/demo/sweep.png"

test: .venv/.test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: .venv/.test
	$(BIN)/pytest -n auto -m slow

test-all: .venv/.test
	$(BIN)/pytest -n auto

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.base
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable ".[$*]"
	touch $@
