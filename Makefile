# Each target sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.12`.

PYTHON ?= python3
CUDA ?= 13
BIN := .venv/bin

.PHONY: demo test test-slow test-newest lint notebooks docs docs-offline bench gpu

demo: .venv/has-dezero
	$(BIN)/python examples/rosenbrock.py
	$(BIN)/python examples/sin_lstm.py

test: .venv/has-extra-test
	$(BIN)/python -m pytest -m "not slow"

test-slow: .venv/has-extra-test .venv/has-extra-docs .venv/has-extra-browser
	$(BIN)/python -m tools.site.pyodide || echo 'Without Pyodide, the browser tests cannot run.'
	$(BIN)/python -m pytest -m slow

# The quick tests on the newest Python and NumPy, in a new environment. It needs micromamba.
NEWEST := .venv/newest
NEWEST_PIP := $(NEWEST)/bin/python -m pip

test-newest:
	rm -rf $(NEWEST)
	micromamba create --quiet --yes --prefix ./$(NEWEST) --override-channels -c conda-forge python pip
	$(NEWEST_PIP) install --quiet --editable '.[test]'
	$(NEWEST_PIP) install --quiet --only-binary :all: llvmlite || \
		echo 'llvmlite does not support this Python yet, so its tests will be skipped.'
	$(NEWEST)/bin/python -c 'import sys, numpy; print("Python", sys.version, "NumPy", numpy.__version__)'
	$(NEWEST)/bin/python -m pytest -m "not slow"

lint: .venv/has-extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

notebooks: .venv/has-extra-docs
	$(BIN)/python -m tools.notebooks

docs: .venv/has-extra-docs
	$(BIN)/python -m tools.site

# The site with its own copy of Pyodide, so that exercises are checked without a network.
docs-offline: .venv/has-extra-docs
	$(BIN)/python -m tools.site --offline

# These two variables can tie NumPy's matrix products to an older processor's kernels.
UNPINNED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

bench: .venv/has-extra-peers .venv/has-extra-fast .venv/has-extra-hub
	$(UNPINNED) $(BIN)/python -m benchmarks.speed
	$(UNPINNED) $(BIN)/python -m benchmarks.derivatives
	$(UNPINNED) $(BIN)/python -m benchmarks.scaling
	$(UNPINNED) $(BIN)/python -m benchmarks.tape
	$(UNPINNED) $(BIN)/python -m benchmarks.generation
	$(UNPINNED) $(BIN)/python -m benchmarks.audits

# For a driver that stops at CUDA 12, say `make gpu CUDA=12`.
gpu: .venv/has-extra-cuda$(CUDA) .venv/has-extra-test
	DEZERO_TEST_GPU=1 $(BIN)/python -m pytest tests/gpu
	$(UNPINNED) $(BIN)/python -m benchmarks.gpu

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'dezero needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv

# The has-* files are empty. Their dates tell make whether setup.cfg has changed since an install.
.venv/has-dezero: setup.cfg | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/has-extra-%: setup.cfg | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ .venv/has-dezero

# Unless there is a PyTorch already, take the release that the published figures compare with.
.venv/has-extra-peers: | .venv/has-torch

.venv/has-torch: | $(BIN)/pip
	$(BIN)/python -c 'import torch' 2>/dev/null || $(BIN)/python -m pip install --quiet torch==2.13.0
	@touch $@
