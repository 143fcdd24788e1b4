PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
# Each stage is a new process, which would otherwise compile Bedside again.
unexport PYTHONDONTWRITEBYTECODE
IN_VENV := $(abspath $(VENV))/bin/python -m

.PHONY: demo test lint install

demo: install data/practice
	@test -e .git || $(IN_VENV) dvc config --local core.no_scm true
	$(VENV)/bin/bedside run
	@echo
	$(VENV)/bin/bedside timeline posture-cnn data/practice/night.csv data/night --title "A simulated night"
	@printf '\nThe report:         reports/index.html\nA simulated night:  data/night/index.html\n'

data/practice: | install
	$(VENV)/bin/bedside phantoms $@

test: lint
	$(IN_VENV) pytest -n 2 --dist worksteal

lint: install
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(VENV)/bin/lint-imports --no-cache
	$(IN_VENV) mypy

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(IN_VENV) pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	@# pip would compile on one core. Some libraries ship templates that are not valid Python.
	@$(IN_VENV) compileall -qq -j 0 $(VENV)/lib 2>/dev/null || true
	touch $@
