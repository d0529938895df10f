PYTHON ?= python3
BIN := .venv/bin
# It prefers the torch release that the project is tested with. `make run PIP_CONSTRAINT=` takes the newest.
PIP_CONSTRAINT ?= .ci/constraints.txt

.PHONY: run test lint docs

run: .venv/.train
	$(BIN)/acres train harvest --minutes 2

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# import-linter and mypy see the folders as they are installed, with envs, policies and configs inside the package.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -r acres_env build/typed && cp -r envs policies configs build/typed/acres_env
	cd build/typed && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p acres_env

# The reference is read from the folders as they are installed, too.
docs: .venv/.dev
	rm -rf build/manual && mkdir -p build/manual
	cp -r acres_env build/manual && cp -r envs policies configs build/manual/acres_env
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build --strict

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("This needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.train .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv; the first time takes a few minutes."
	@echo "On Linux, torch with CUDA is a download of 2.7 GB. README.md tells how to take the CPU build."
	PIP_CONSTRAINT=$(PIP_CONSTRAINT) $(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
