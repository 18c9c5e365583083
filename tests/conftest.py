import os
import traceback
from pathlib import Path

import pytest
import structlog
from hypothesis import HealthCheck, settings

from passive_lsp import log
from passive_lsp.catalog.trust.record import VARIABLE
from passive_lsp.system.state_dir import user_state_folder
from tests.support.agent import SERVERS, Agent
from tests.support.platforms import WINDOWS

# A busy machine is no failure. Speed belongs in the benchmarks.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

REAL_FOLDERS = ("conformance", "daemon", "e2e", "integrations/frameworks", "integrations/hosts", "manual", "stress")


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(Path(__file__).parent / folder) for folder in REAL_FOLDERS):
        item.add_marker(pytest.mark.real)


@pytest.fixture(autouse=True, scope="session")
def unchanged_programs():
    """Projects link to the test cache. A test that replaced a program there would decide how later tests end."""

    def programs():
        return {link: link.resolve() for link in SERVERS.glob("*/node_modules/.bin/*")}

    before = programs()
    yield
    assert before.items() <= programs().items(), "A test has changed the test cache. `make servers` mends it."


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch):
    """Keeps the user's settings and environments out, and trusts the projects. A `real` test gets the servers."""
    home = tmp_path_factory.mktemp("home")
    structlog.reset_defaults()  # `capture_logs` leaves it configured.
    hosts = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR")
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", *hosts):
        monkeypatch.setenv(name, str(home / name.lower()))
    if WINDOWS:  # These take the place of the XDG variables. Only the overrides move the folders of platformdirs.
        for name in ("LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA", "APPDATA", "WIN_PD_OVERRIDE_APPDATA"):
            monkeypatch.setenv(name, str(home / ("local" if "LOCAL" in name else "roaming")))
        monkeypatch.setenv("USERPROFILE", str(home))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "SHELL"):
        monkeypatch.delenv(name, raising=False)
    if request.node.get_closest_marker("real"):
        monkeypatch.setenv("PATH", f"{SERVERS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv(VARIABLE, str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def untrusted(isolated, monkeypatch):
    """The test's projects are as a fresh clone is."""
    monkeypatch.delenv(VARIABLE)


@pytest.fixture(autouse=True)
def internal_errors(isolated, monkeypatch):
    """Fails the test on any bug that the product has logged, here or in a daemon. A test may clear the list."""
    errors, real_log, state = [], log.log, user_state_folder()

    class Recorder:
        def error(self, event, *, during, exc_info):
            errors.append(f"during {during}: {''.join(traceback.format_exception(exc_info))}")
            real_log().error(event, during=during, exc_info=exc_info)

        def __getattr__(self, level):
            return getattr(real_log(), level)

    # `log_internal_error` looks this name up in its module, and so does a module that is first imported in the test.
    monkeypatch.setattr(log, "log", Recorder)
    yield errors
    logs = (file.read_text(errors="replace") for file in state.glob("*/daemon.log*") if file.is_file())
    errors += [line for text in logs for line in text.splitlines() if log.INTERNAL_ERROR in line]
    assert not errors, "\n".join(errors)


@pytest.fixture
def project(tmp_path: Path):
    """`project(files)` makes a repository if git is installed, and returns an agent that has not started yet."""
    agents = []

    def make(files=(), **options):
        agents.append(Agent(tmp_path / f"project{len(agents) or ''}", dict(files), **options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()
