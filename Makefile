PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
COMPILED ?= .venv/lib rl_reward_pipeline

.PHONY: install run ui test lint

install: $(INSTALLED) example/queue.db

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# pip would compile on one core. Some packages ship files for other Pythons, which may fail.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' $(COMPILED) || true
	touch $@

example/queue.db: | $(INSTALLED)
	$(BIN)/rl-reward init example

run: install
	$(BIN)/rl-reward run

ui: install
	$(BIN)/rl-reward ui

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
