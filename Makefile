PYTHON ?= python3
VENV := .venv

# Asking for a Python other than the one in .venv gives it an environment of its own, inside .venv.
ifneq ($(PYTHON),python3)
VERSION := $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
ifneq ($(filter-out .venv/lib/python$(VERSION),$(wildcard .venv/lib/python*)),)
VENV := .venv/python$(VERSION)
endif
endif

BIN := $(VENV)/bin
MACS := x86_64-apple-darwin aarch64-apple-darwin
SYSTEMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 $(MACS) x86_64-pc-windows-msvc aarch64-pc-windows-msvc
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check

.PHONY: bench conformance crowd demo differential editors faults fuzz lint macos quick scale servers soak test wheels windows

demo: $(VENV)/package.stamp
	@$(BIN)/passive-lsp demo

test: $(VENV)/dev.stamp servers
	$(BIN)/pytest -n 2

# These tests mostly wait, so they get more workers than there may be cores.
quick: $(VENV)/dev.stamp
	$(BIN)/pytest -n 6 -m "not real and not exhaustive"

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff check --preview --select PLC2701 passive_lsp
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict passive_lsp
	$(BIN)/mypy --strict --platform win32 --cache-dir .mypy_cache/win32 passive_lsp
	$(BIN)/lint-imports --no-cache

# Fails if a dependency, or one of its own, would have to be compiled for some system or Python.
wheels: $(VENV)/dev.stamp
	@for system in $(SYSTEMS); do \
		for version in 3.11 3.12 3.13 3.14 3.15; do \
			$(BIN)/uv pip compile --quiet pyproject.toml --only-binary :all: --no-binary passive-lsp \
				--python-platform $$system --python-version $$version >/dev/null || exit 1; \
		done; \
	done

bench: $(VENV)/dev.stamp servers
	$(BIN)/python -m tests.benchmarks

crowd differential: $(VENV)/dev.stamp servers
	$(BIN)/python -m tests.stress.$@

faults scale soak: $(VENV)/dev.stamp
	$(BIN)/python -m tests.stress.$@

# Ten minutes. Only this target needs atheris, which has no wheel for some systems.
fuzz: $(VENV)/package.stamp
	@$(INSTALL) atheris
	$(BIN)/python -m tests.stress.fuzz

# Its servers go into a cache of their own, out of the sight of `make test`.
conformance: $(VENV)/dev.stamp servers
	@PASSIVE_LSP_TEST_CACHE="$$($(BIN)/python -c 'from tests.support.agent import SERVERS; print(SERVERS)')/conformance" \
		$(BIN)/python -m tests.conformance.install
	$(BIN)/python -m tests.conformance $(ONLY)
	$(if $(ONLY),,$(BIN)/python -m pytest tests/conformance/dotnet_builds.py)

# It installs Wine with apt, which needs root. The rest goes into a cache, with stamps of its own.
windows:
	$(PYTHON) -m tests.windows $(ONLY)

# A Mac's behaviours, imitated on Linux. It mounts a disk of its own and may install libfuse with apt, so it needs root.
macos: $(VENV)/dev.stamp servers
	$(if $(ONLY),,@$(MAKE) --no-print-directory wheels SYSTEMS="$(MACS)")
	unshare --mount $(BIN)/python -m tests.macos $(ONLY)

# Real VS Code and Neovim, also in a cache of their own. pytest collects these files only when they are named.
editors: $(VENV)/dev.stamp
	@PASSIVE_LSP_TEST_CACHE="$$($(BIN)/python -c 'from tests.support.agent import SERVERS; print(SERVERS)')/editors" \
		$(BIN)/python -m tests.editors.install
	$(BIN)/pytest tests/editors/real_*.py

# The script keeps its own stamps, beside the servers.
servers:
	@$(PYTHON) tests/support/install_servers.py

# pip is the last thing that venv creates, so a failed attempt is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed. Name one: make PYTHON=python3.13")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/package.stamp: pyproject.toml | $(BIN)/pip
	@echo "Installing passive-lsp into $(VENV)"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/dev.stamp: $(VENV)/package.stamp
	@echo "Installing the development tools into $(VENV)"
	@$(INSTALL) 'pip>=25.1'  # the first with --group
	@$(INSTALL) --group dev --editable '.[claude-agent-sdk,langchain,mcp,openai-agents,pydantic-ai,websockets]'
	@touch $@
