# Each target sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.13 test`.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: example test lint docs

example: .venv/product
	$(BIN)/micro-rt golden golden/models/digits_int8.tflite -o build/digits
	$(BIN)/micro-rt check build/digits

test: .venv/development
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(TEST_FLAGS)

lint: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/development
	$(BIN)/python -m docs.generate

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q micro_rt kernels/micro_kernels
	touch $@

.venv/development: .venv/product
	$(BIN)/python -m pip install --quiet --editable ".[dev,tflm,litert]"
	touch $@
