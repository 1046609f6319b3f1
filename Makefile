PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
export NO_MKDOCS_2_WARNING := 1

.PHONY: site serve test test-lowest lint reference bench

site: $(READY)
	$(BIN)/mkdocs build --strict

serve: $(READY)
	$(BIN)/mkdocs serve

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# The core tests, on the lowest versions that pyproject.toml allows.
CORE := tests/base tests/store tests/text tests/score tests/verify/test_cases.py tests/importers/test_cases.py \
	tests/collect/test_play.py tests/collect/test_calls.py tests/evidence/macros/test_comparisons.py \
	tests/publish/test_export.py tests/site/pages/test_rebuilding.py
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e .
	$(BIN)/uv pip install --quiet --python .venv/lowest pytest pytest-timeout pytest-xdist hypothesis
	.venv/lowest/bin/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile $(CORE)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: $(READY)
	$(BIN)/python tests/manual/reference.py

# Compiled first, as pip compiles an installed package and every baseline.
# TEXT=FOLDER takes the replies from its CSV files, and not from the shipped records.
bench: $(READY)
	$(BIN)/python -m compileall -q -x starter pipeline macros
	$(BIN)/python tests/benchmarks/build.py $(if $(TEXT),--text "$(TEXT)")
	$(BIN)/python tests/benchmarks/scaling.py $(if $(TEXT),--text "$(TEXT)")
	$(BIN)/python tests/benchmarks/check.py $(if $(TEXT),--text "$(TEXT)")
	$(BIN)/python tests/benchmarks/collect.py

$(READY): requirements.txt pyproject.toml hatch_build.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@
