PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
COMPILED ?= .venv/lib rl_reward_pipeline

# On Linux, PyPI's torch brings gigabytes of CUDA. Where there is no GPU, its CPU build is sought
# among pip's own sources and then at TORCH_INDEX. `make install GPU=yes` takes PyPI's regardless.
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile
CPU_TORCH = $(PIP_INSTALL) --no-deps '$(shell grep '^torch==' constraints.txt)+cpu' 2>/dev/null

.PHONY: install torch run view ui test lint

install: $(INSTALLED) example/queue.db

$(BIN)/pip:
	$(PYTHON) -m venv .venv

torch: | $(BIN)/pip
	@[ "$$(uname)" != Linux ] || [ "$(GPU)" = yes ] || $(CPU_TORCH) \
		|| $(CPU_TORCH) --index-url '$(TORCH_INDEX)' --retries 0 --timeout 10 \
		|| echo "Found no CPU build of torch at $(TORCH_INDEX); taking the larger one." >&2

$(INSTALLED): pyproject.toml constraints.txt
	@$(MAKE) --no-print-directory torch
	$(PIP_INSTALL) --constraint constraints.txt --editable '.[dev]'
	@# pip would compile on one core. Some packages ship files for other Pythons, which may fail.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' $(COMPILED) || true
	touch $@

example/queue.db: | $(INSTALLED)
	$(BIN)/rl-reward init example

run: install
	$(BIN)/rl-reward run

view: install
	$(BIN)/rl-reward view

ui: install
	$(BIN)/rl-reward ui

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
