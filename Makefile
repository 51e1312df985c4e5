PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint bench requirements

run: $(VENV)/installed  ## Serve the dashboard. Options go in ARGS, as in: make run ARGS="--port 9000"
	$(BIN)/grainlib serve $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

bench: $(VENV)/installed-dev  ## Best on an otherwise idle machine.
	$(BIN)/python -m benchmarks $(ARGS)

# torch pins its own CUDA libraries, and which it needs depends on the system, so they are left to it.
COMPILE = $(BIN)/pip-compile --quiet --no-header --no-annotate --no-emit-options --strip-extras --allow-unsafe -o -
WITHOUT_CUDA = grep -Ev '^(nvidia-|cuda-|triton|pip==)'

requirements: $(VENV)/installed-dev  ## Pin the dependencies in pyproject.toml anew.
	$(COMPILE) --extra dev pyproject.toml > $(VENV)/pins-dev.txt
	$(COMPILE) --constraint $(VENV)/pins-dev.txt pyproject.toml > $(VENV)/pins.txt
	{ echo '# Generated from pyproject.toml by `make requirements`.'; $(WITHOUT_CUDA) $(VENV)/pins.txt; } > requirements.txt
	{ head -1 requirements.txt; echo '-r requirements.txt'; grep -vxFf $(VENV)/pins.txt $(VENV)/pins-dev.txt | $(WITHOUT_CUDA); } > requirements-dev.txt

$(VENV)/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
