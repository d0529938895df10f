PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/.train
	$(BIN)/acres train harvest --minutes 2

test: .venv/.dev
	$(BIN)/pytest -n 2

# mypy sees the folders as they are installed, with envs, policies and configs inside the package.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -r acres_env build/typed && cp -r envs policies configs build/typed/acres_env
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p acres_env

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
