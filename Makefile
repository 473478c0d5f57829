# Each target does its own set-up. docs/install.md describes the variables.

VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)

.PHONY: help install run test lint bench

help:
	@echo "make run      start the bot; with no token, in a sandbox chat"
	@echo "make install  put the dogbot command in $(BIN)"
	@echo "make test     run the tests"
	@echo "make lint     check style, types and imports"
	@echo "make bench    measure speed against the classic pipeline"

install: $(VENV)/.installed

run: $(VENV)/.installed
	@exec $(BIN)/dogbot run

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or newer is needed. Install it, or set PYTHON)) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
ifdef TORCH_INDEX
	$(BIN)/pip install --index-url '$(TORCH_INDEX)' torch torchvision
else ifeq ($(shell uname -s)$(shell command -v nvidia-smi),Linux)
	@echo "No NVIDIA GPU here? TORCH_INDEX saves several GB: see docs/install.md."
endif
	$(BIN)/pip install --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --editable '.[dev]'
	@touch $@
