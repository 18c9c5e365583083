"""Each Python checker uses the environment that was found, and follows its editable installs."""

import sys
import sysconfig
from pathlib import Path

import pytest
from structlog.testing import capture_logs

CHECKERS = ["ty", "pyright", "basedpyright", "pyrefly"]
LIBRARY = "def weigh(crates: int) -> int:\n    return crates\n"
USER = "from scales import weigh\n\nweigh(1)\nprint(old_mistake)\n"
WIDEN = ("crates: int", "crates: int, tare: int")
MONOREPO = {
    "scales/pyproject.toml": "",
    "scales/scales/__init__.py": LIBRARY,
    "scales/tests/__init__.py": "",
    "shop/pyproject.toml": "",
    "shop/shop/__init__.py": USER,
    "shop/tests/__init__.py": "",
    "shop/tests/stock.py": "CRATES = 1\n",
}


def make_conda_prefix(prefix):
    """Like conda's, it has its own interpreter and standard library, and no `pyvenv.cfg`."""
    library = prefix / "lib/python{}.{}".format(*sys.version_info)
    for folder in (prefix / "conda-meta", prefix / "bin", library / "site-packages"):
        folder.mkdir(parents=True)
    for entry in Path(sysconfig.get_path("stdlib")).iterdir():
        if entry.name != "site-packages":
            (library / entry.name).symlink_to(entry)
    (prefix / "bin/python").write_text(
        f'#!/bin/sh\nPYTHONHOME={prefix} PYTHONPATH={library}/site-packages exec {Path(sys.executable).resolve()} "$@"'
    )
    (prefix / "bin/python").chmod(0o755)
    return library / "site-packages"


@pytest.mark.parametrize("server", CHECKERS)
def test_a_conda_environment_that_is_made_during_the_conversation(project, server, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_ENVS_PATH", str(tmp_path / "envs"))
    agent = project({"environment.yml": "name: test-shop\n", "main.py": ""}).use(server).warmed()
    agent.write("main.py", "from scales import weigh\n\nweigh()\n")
    assert "No Python environment" in agent.turn().text
    (make_conda_prefix(tmp_path / "envs/test-shop") / "scales.py").write_text(LIBRARY)
    assert agent.sees() == ["main.py:3"]


@pytest.mark.parametrize("server", CHECKERS)
def test_the_setting_wins_over_the_project_s_own_environment(project, server):
    agent = project({"pyproject.toml": "", "main.py": ""})
    agent.make_venv()
    (agent.make_venv("../named") / "scales.py").write_text(LIBRARY)
    agent.use(server, python="../named/.venv").warmed().write("main.py", "from scales import weigh\n\nweigh()\n")
    assert agent.sees() == ["main.py:3"]


def link(agent, packages, name, *, hooked):
    if hooked:
        mapping = {name: f"{agent.root}/{name}/{name}"}
        (packages / f"__editable___{name}_0_finder.py").write_text(f"MAPPING: dict[str, str] = {mapping}\n")
    else:
        (packages / f"{name}.pth").write_text(f"{agent.root}/{name}\r\n")


@pytest.mark.parametrize("environment", [".", "shop"])
@pytest.mark.parametrize(
    ("server", "hooked"), [("ty", False), ("ty", True), ("pyright", False), ("pyright", True), ("pyrefly", False)]
)
def test_a_change_is_told_in_the_package_that_links_to_it(project, server, environment, hooked):
    agent = project(MONOREPO)
    packages = agent.make_venv(environment)
    for name in ("shop", "scales"):
        link(agent, packages, name, hooked=hooked)
    agent.use(server).warmed().replace("scales/scales/__init__.py", *WIDEN)
    assert agent.sees() == ["shop/shop/__init__.py:3"]
    agent.replace("scales/scales/__init__.py", *reversed(WIDEN))
    assert agent.turn().fixed == 1


def test_a_linked_package_keeps_its_own_configuration(project):
    agent = project({**MONOREPO, "shop/pyproject.toml": 'tool.ty.rules.unresolved-reference = "ignore"'})
    packages = agent.make_venv()
    for name in ("shop", "scales"):
        link(agent, packages, name, hooked=True)
    agent.start().warmed().replace("scales/scales/__init__.py", *WIDEN)
    assert agent.sees() == ["shop/shop/__init__.py:3"]
    agent.write("shop/tests/test_stock.py", "from tests.stock import CRATES\n\nprint(CRATES, tolerated)\n")
    assert agent.sees() == []


def test_only_projects_that_import_from_the_workspace_get_a_server_for_a_change_elsewhere(project):
    fixtures = {"fixtures/bare/setup.py": "from setuptools import setup\n", "fixtures/bare/bare.py": "import bare\n"}
    far = {"till/ty.toml": "", "till/setup.py": "", "till/till.py": "import os, shop as s\n\ns.weigh(1)\n"}
    agent = project({**MONOREPO, **fixtures, **far, "fixtures/bare/ty.toml": ""})
    packages = agent.make_venv()
    for name in ("shop", "scales"):
        link(agent, packages, name, hooked=False)
    with capture_logs() as logs:
        agent.use("ty").warmed().replace("scales/scales/__init__.py", *WIDEN)
        assert sorted(agent.sees()) == ["shop/shop/__init__.py:3", "till/till.py:3"]
    started = {entry["server"] for entry in logs if entry["event"] == "server.starting"}
    assert "ty@till" in started and "ty@fixtures/bare" not in started


def editable(project, server, **config):
    """Its package is found only through site-packages, as a library is."""
    files = {"lib/scales/__init__.py": LIBRARY, "main.py": "import scales\n"}
    agent = project({**files, "pyrightconfig.json": '{"typeCheckingMode": "standard"}'})
    (agent.make_venv() / "scales.pth").write_text(f"{agent.root}/lib\n")
    return agent.use(server, **config)


@pytest.mark.parametrize("server", ["pyright", "basedpyright"])
def test_a_module_that_the_first_check_imports_is_not_taken_for_a_library(project, server):
    agent = editable(project, server, warm=False)
    agent.append("main.py", "scales.weigh()\n")
    assert agent.sees() == ["main.py:2"]
    agent.append("lib/scales/__init__.py", "print(mistake)\n")
    assert agent.sees() == ["lib/scales/__init__.py:3"]


@pytest.mark.parametrize("server", ["pyright", "basedpyright"])
def test_new_modules_that_are_too_many_to_open_at_once_are_not_taken_for_a_library(project, server):
    agent = editable(project, server, servers={server: {"max_open": 4}}).warmed()
    modules = [f"lib/scales/part{number}.py" for number in range(9)]
    for module in modules:
        agent.write(module, "print(mistake)\n")
    agent.append("lib/scales/__init__.py", "".join(f"import scales.part{number}\n" for number in range(9)))
    assert agent.sees() == [f"{module}:1" for module in modules]


def test_pyright_is_asked_even_if_its_log_level_hides_that_it_has_listed_the_files(project):
    quiet = {"pyright": {"settings": {"python.analysis.logLevel": "Error"}}}
    with capture_logs() as logs:
        agent = editable(project, "pyright", servers=quiet)
        agent.append("main.py", "scales.weigh()\n")
        assert agent.sees() == ["main.py:2"]
    assert [entry["event"] for entry in logs].count("server.no_listing") == 1
