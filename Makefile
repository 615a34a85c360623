PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = -m pytest -n auto --maxprocesses 4 --dist worksteal
QUICK_TESTS = $(PYTEST) -m "not slow"

# .ci/run sets PIP_CONSTRAINT. Without it, pip takes the newest versions that suit this Python.
# A pinned install has its own stamp, so that an earlier install without pins does not pass for one.
STAMP = $(if $(PIP_CONSTRAINT),-pinned)
BASE = $(VENV)/.base$(STAMP)
DEV = $(VENV)/.dev$(STAMP)

.PHONY: demo test test-slow test-lowest lint docs audit bench constraints

demo: $(BASE)
	@scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && export DP_LEDGER="$$scratch/ledger.db" && \
	$(BIN)/dp-ledger init && echo && \
	$(BIN)/dp-ledger release config/salaries.csv --column salary --bounds 0 200000 --unit USD \
		--epsilon 1 --group-size 1000 --roster staff && echo && \
	$(BIN)/dp-ledger report

test: $(DEV)
	$(BIN)/python -m compileall -q ledger migrations
	$(BIN)/python $(QUICK_TESTS)

# The privacy audit, the kill tests, the docs' examples, all that need Trino or a browser, and others that take seconds each.
test-slow: $(DEV)
	$(BIN)/python $(PYTEST) -m slow

# The quick tests, on the lowest versions that pyproject.toml allows.
test-lowest: $(DEV)
	.ci/install-lowest $(BIN) $(VENV)/lowest
	$(VENV)/lowest/bin/python $(QUICK_TESTS)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the reference pages for the command line and for Python, from the help texts and the docstrings.
docs: $(DEV)
	$(BIN)/python docs/generate.py

# The privacy audit, the fuzzing and the kill test, at full length.
audit: $(DEV)
	$(BIN)/python -m pytest --long -n auto --dist worksteal -rP tests/privacy tests/derived tests/publish tests/scanning/test_fuzz.py tests/store/test_durability.py

# One part: make bench ONLY=peers
bench: $(DEV)
	$(BIN)/python -m benchmarks $(ONLY)

# Keeps each pin that pyproject.toml still allows. To move them all: make constraints UPGRADE=--upgrade
constraints: $(DEV)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 $(UPGRADE) \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BASE): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@ $(BASE)
