PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
IN_VENV := $(abspath $(VENV))/bin/python -m

.PHONY: demo test lint install

demo: install
	@test -e .git || $(IN_VENV) dvc config --local core.no_scm true
	$(VENV)/bin/bedside run

test: lint
	$(IN_VENV) pytest -n 2 --dist loadgroup

lint: install
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(VENV)/bin/lint-imports --no-cache
	$(IN_VENV) mypy

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(IN_VENV) pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@
