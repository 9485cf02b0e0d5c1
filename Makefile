# Each target sets up what it needs in .venv. Choose another interpreter with: make demo PYTHON=python3.12
PYTHON ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := bot pipeline tests $(wildcard benchmarks)

.PHONY: demo test test-lowest lint bench constraints

demo: .venv/.runtime
	$(BIN)/updraft demo $(ARGS)

test: .venv/.dev
	@.ci/require redis-server chromium prometheus
	$(BIN)/pytest -n 2 $(ARGS)

# The tests again, on the oldest versions that pyproject.toml allows.
test-lowest: .venv/.dev
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[studies]'
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable '.[dev]'
	.venv/lowest/bin/pytest -n 2 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

# Takes dump files: make bench ARGS="posts.jsonl comments.jsonl"
bench: .venv/.dev
	@.ci/require redis-server
	$(INSTALL) --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Pins what pyproject.toml asks for, and keeps existing pins. To move them all: make constraints ARGS=--upgrade
constraints: .venv/.created
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--quiet --no-annotate --custom-compile-command "make constraints" --output-file constraints.txt $(ARGS)

.venv/.created:
	@python=$$(.ci/find-python $(PYTHON)) && "$$python" -m venv .venv
	@touch $@

.venv/.runtime: .venv/.created pyproject.toml constraints.txt
	@echo "Installing Updraft into .venv. The first time takes a minute or two."
	$(INSTALL) --constraint constraints.txt --editable '.[studies]'
	@touch $@

.venv/.dev: .venv/.created pyproject.toml constraints.txt
	@echo "Installing Updraft and its test tools into .venv. The first time takes a minute or two."
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch .venv/.runtime $@
