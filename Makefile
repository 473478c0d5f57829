# Each target does its own set-up. docs/install.md describes the variables.

VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for python in python3 python3.15; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null \
	&& echo $$python && break; done)

# torch takes 5.5 GB, and only a GPU needs it.
EXTRAS ?= $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),torch)
CONSTRAINTS ?= constraints.txt
INSTALL := $(BIN)/pip install --constraint $(CONSTRAINTS) --build-constraint $(CONSTRAINTS)
RESOLVE := $(BIN)/uv pip compile pyproject.toml --quiet --no-header --no-annotate --upgrade

.PHONY: help install run test lint bench check-gpu models graphs pin test-newest test-oldest

help:
	@echo "make run      start the bot; with no token, in a sandbox chat"
	@echo "make install  put the dogbot command in $(BIN)"
	@echo "make test     run the tests"
	@echo "make lint     check style, types and imports"
	@echo "make bench    measure speed against the classic pipeline"
	@echo "make check-gpu ARGS='dog1.jpg dog2.jpg'   check and time a GPU"
	@echo "make models DATA='POSED EVERYDAY'   rebuild the shipped models from these photo sets"
	@echo "make graphs   export the backbones' graphs again, after a change to a network"
	@echo "make test-newest, make test-oldest   test on the versions that pyproject.toml allows"
	@echo "make pin      put the newest versions in constraints.txt"

install: $(VENV)/.installed-$(EXTRAS)

run: install
	@exec $(BIN)/dogbot run

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	luacheck --quiet bot core

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

check-gpu: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.gpu $(ARGS)

models: $(VENV)/.installed-dev
	for recipe in default large densenet; do \
		$(BIN)/dogbot train $$recipe --own-labels-only --replace \
			$(addprefix --data ,$(DATA)) --out inference/models/$$recipe || exit; \
	done

graphs: $(VENV)/.installed-dev
	$(BIN)/python -m inference.runtimes.export

pin: $(VENV)/.installed-dev
	$(RESOLVE) --extra dev --group installer --universal --python-version 3.15 -o constraints.txt

test-newest: CHOICE := --extra dev
test-oldest: CHOICE := --extra train --resolution lowest-direct
# Each has a cache of its own, or it would be served graphs that other versions converted.
test-newest test-oldest: test-%: $(VENV)/.installed-dev
	rm -rf build/$* && mkdir -p build/$*
	$(RESOLVE) $(CHOICE) -o build/$*/constraints.txt
	DOGBOT_CACHE_DIR=$(CURDIR)/build/$*/cache \
		$(MAKE) test VENV=build/$*/venv CONSTRAINTS=build/$*/constraints.txt

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.15 or newer is needed. Install it, or set PYTHON)) -m venv $(VENV)

$(VENV)/.pip: $(CONSTRAINTS) | $(BIN)/pip
	@# The pip that comes with Debian 12 cannot read PyTorch's index.
	$(BIN)/python -m pip install --upgrade --constraint $(CONSTRAINTS) pip
	@touch $@

$(VENV)/.installed-: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable .
	@touch $@

$(addprefix $(VENV)/.installed-,torch train dev): $(VENV)/.installed-%: pyproject.toml $(VENV)/.pip
ifdef TORCH_INDEX
	$(INSTALL) --index-url '$(TORCH_INDEX)' --no-deps torch torchvision
endif
	$(INSTALL) --editable '.[$*]'
	@touch $@
