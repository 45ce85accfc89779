PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark quick releases pins browser pyodide site

run: .venv/installed
	$(BIN)/tracekb serve $(ARGS)

test: .venv/installed browser pyodide
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

quick: .venv/installed
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "not slow" $(ARGS)

# Downloads each release that the tables lack. CI never runs it.
releases: .venv/installed
	$(BIN)/python -m tracekb._releases.generator $(ARGS)
	$(BIN)/python -m tracekb._authoring.outdated $(ARGS)

site: .venv/installed pyodide
	$(BIN)/tracekb build site --pyodide .venv-pyodide $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/installed
	$(BIN)/python tests/benchmarks/matching.py $(ARGS)

# Needs uv. Its own lock file names the index that it used, so only the exported pins are kept.
pins:
	uv export --quiet --upgrade --all-extras --no-emit-project --no-header --no-annotate --output-file .ci/requirements.txt
	rm uv.lock

browser: .venv/installed
	bash .ci/browser

pyodide:
	bash .ci/pyodide

.venv/installed: pyproject.toml .ci/requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tracekb needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --requirement .ci/requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q kb service
	touch $@
