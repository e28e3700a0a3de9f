# Each target first sets up .env-conda, and updates it in place when environment.yml or pyproject.toml change.

ENV := .env-conda
OLDEST := .env-oldest
PYTHON := $(ENV)/bin/python
CONDA_STAMP := $(ENV)/.conda-installed
PIP_STAMP := $(ENV)/.pip-installed

# Where these tools are shell functions, only the variables lead to the program.
CONDA_TOOL ?= $(shell command -v micromamba || command -v mamba || command -v conda || echo "$${MAMBA_EXE:-$$CONDA_EXE}")
CONDA_ACTION = $(if $(wildcard $(ENV)/conda-meta/history),update,create)

export PATH := $(CURDIR)/$(ENV)/bin:$(PATH)
export R_HOME := $(CURDIR)/$(ENV)/lib/R
# Packages in the user's own site folder would shadow the environment's.
export PYTHONNOUSERSITE := 1

.PHONY: demo test test-quick test-oldest lint docs bench notebooks

demo: $(PIP_STAMP)
	$(PYTHON) examples/demo.py

# The two workers fill two cores, so more threads in each would only wait for one another.
test test-quick test-oldest: export OMP_NUM_THREADS := 1
test test-quick test-oldest: export OPENBLAS_NUM_THREADS := 1

test: $(PIP_STAMP)
	$(PYTHON) -m pytest -n 2 --dist worksteal

test-quick: $(PIP_STAMP)
	$(PYTHON) -m pytest -n 2 --dist worksteal -m "not slow" --ignore=tests/harness

# Every direct dependency at its lower bound. R comes from the main environment.
test-oldest: $(PIP_STAMP)
	$(PYTHON) -m pip install --quiet uv
	$(PYTHON) -m uv venv --quiet --clear --python $(PYTHON) $(OLDEST)
	$(PYTHON) -m uv pip install --quiet --python $(OLDEST) --resolution lowest-direct -e ".[compare]" "pytest>=8.3" "pytest-xdist>=3.6" "hypothesis>=6.120" "selenium>=4.20" "statsmodels>=0.14"
	$(OLDEST)/bin/python -m pytest -n 2 --dist worksteal --ignore=tests/harness

lint: $(PIP_STAMP)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

# A broken link, or a name that the reference cannot find, fails the build. The site is in site/.
docs: $(PIP_STAMP)
	$(PYTHON) -m mkdocs build --strict

bench: $(PIP_STAMP)
	$(PYTHON) -m pip install --quiet -e ".[bench]"
	$(PYTHON) benchmarks/run.py

notebooks: $(PIP_STAMP)
	$(PYTHON) -m jupyter execute --inplace notebooks/*.ipynb

$(CONDA_STAMP): environment.yml
	$(if $(CONDA_TOOL),,$(error Install micromamba, mamba or conda first))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA_TOOL)" env $(CONDA_ACTION) --quiet --prefix "$(CURDIR)/$(ENV)" --file environment.yml
	touch $@

$(PIP_STAMP): pyproject.toml $(CONDA_STAMP)
	$(PYTHON) -m pip install --quiet -e ".[dev]"
	touch $@
