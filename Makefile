PYTHON ?= python3
VENV := .venv
LOWEST := .venv-lowest
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
UV_LOWEST := $(BIN)/uv pip install --quiet --python $(LOWEST)
COMPILE := $(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --quiet \
	--no-annotate --custom-compile-command "make requirements"

export DENO_NO_UPDATE_CHECK := 1

.PHONY: run test lint pytest test-lowest test-platforms bench docs requirements

run: $(VENV)/.run
	$(BIN)/python app.py $(ARGS)

test: $(VENV)/.test
	$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/deno lint --quiet assets
	$(BIN)/deno check --quiet --no-remote --no-npm assets

pytest: $(VENV)/.test
	$(BIN)/python -m tools.install_programs
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# The core's tests and the server's, on the oldest libraries that pyproject.toml allows.
test-lowest: $(VENV)/.test
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(UV_LOWEST) --resolution lowest-direct --requirements pyproject.toml --extra cluster
	$(UV_LOWEST) hypothesis openpyxl playwright pytest pytest-timeout statsmodels
	$(LOWEST)/$(SCRIPTS)/python -m pytest $(or $(ARGS),tests/core tests/jobs tests/ui)

# Firefox, WebKit, and nginx in front of gunicorn, from Debian's packages.
test-platforms: $(VENV)/.test
	$(BIN)/python -m tools.install_programs --platforms
	$(INSTALL) --constraint requirements.txt --editable ".[platforms]"
	xvfb-run --auto-servernum $(BIN)/python -m pytest tests/platforms $(ARGS)

bench: $(VENV)/.bench
	$(BIN)/python -m tools.install_programs
	$(BIN)/python -m benchmarks $(ARGS)

# The URL reference, the home page's pictures and the README's screenshot.
docs: $(VENV)/.test
	$(BIN)/python -m tools.url_reference
	$(BIN)/python -m tools.pictures

# Resolved with the extras first, so that installing one never moves a pinned version.
requirements: $(VENV)/.run
	$(INSTALL) uv
	$(COMPILE) --extra cluster --extra test --output-file $(VENV)/everything.txt
	$(RM) requirements.txt
	$(COMPILE) --constraints $(VENV)/everything.txt --output-file requirements.txt

# gpssm itself is installed too, so that an exported script can import it from any folder.
$(VENV)/.run: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Installing the libraries into $(VENV). This happens once, and takes about a minute."
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --requirement requirements.txt --editable .
	@touch $@

$(VENV)/.test: $(VENV)/.run
	$(INSTALL) --constraint requirements.txt --editable ".[test,cluster]"
	@touch $@

$(VENV)/.bench: $(VENV)/.test
	$(INSTALL) --constraint requirements.txt --editable ".[bench]"
	@touch $@
