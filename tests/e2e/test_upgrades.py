"""A package that the agent upgrades is its change. An install of what the project had declared already is not."""

import json

import pytest

from tests.support.agent import SERVERS, places
from tests.support.packages import npm_install, pip_install

APP = "import scales\n\nscales.weigh(1)\n"
OLD_ERROR = "import scales\n\nprint(scales, nowhere)\n"


def python_project(project, server, declared, installed, files=(), **config):
    files = {"pyproject.toml": "", "app.py": APP, "requirements.txt": declared, **dict(files)}
    agent = project(files)
    pip_install(packages := agent.make_venv(), installed)
    pip_install(packages, "1", "other", "other")
    return agent.use(server, **config).warmed(), packages


def held_for(agent):
    return places(agent.stop())


@pytest.mark.parametrize("server", ["ty", "pyright"])
class TestPython:
    def test_an_upgrade_holds_the_stop_until_it_is_undone(self, project, server):
        agent, packages = python_project(project, server, "crate-scales==1.0\n", "1", {"attic.py": OLD_ERROR})
        agent.write("requirements.txt", "crate-scales==2.0\n")
        assert agent.turn() is None
        pip_install(packages, "2")
        assert agent.sees() == ["app.py:3"]
        assert held_for(agent) == ["app.py:3"]
        pip_install(packages, "1")
        assert agent.turn().fixed == 1
        assert agent.stop() is None

    def test_a_removal_holds_the_stop(self, project, server):
        agent, packages = python_project(project, server, "crate-scales\n", "1")
        pip_install(packages, None)
        assert held_for(agent) == ["app.py:1"]

    @pytest.mark.parametrize("installed", ["1", None])
    def test_installing_what_was_declared_is_no_news_even_in_an_edited_file(self, project, server, installed):
        agent, packages = python_project(project, server, "crate-scales>=2\n", installed)
        agent.append("app.py", "print(1)\n")
        assert agent.turn() is None
        pip_install(packages, "2")
        assert agent.sees() == []
        assert agent.stop() is None

    def test_an_old_error_that_nobody_had_seen_holds_nothing(self, project, server):
        agent, packages = python_project(project, server, "", "1", {"app.py": OLD_ERROR}, warm=False)
        pip_install(packages, "2")
        assert all(d.maybe_old for d in agent.turn().diagnostics)
        assert agent.stop() is None


def test_an_upgrade_that_is_seen_halfway_still_counts(project):
    agent, packages = python_project(project, "ty", "", "1")
    pip_install(packages, None)
    assert agent.sees() == ["app.py:1"]
    pip_install(packages, "2")
    assert held_for(agent) == ["app.py:3"]


def test_a_new_dependency_of_the_upgraded_package_does_not_excuse_it(project):
    agent, packages = python_project(project, "ty", "crate-scales\n", "1")
    pip_install(packages, "2")
    pip_install(packages, "1", "springs", "springs")
    assert held_for(agent) == ["app.py:3"]


def test_a_missing_package_that_comes_with_an_upgrade_holds_nothing(project):
    agent, packages = python_project(project, "ty", "", None)
    pip_install(packages, "2")
    pip_install(packages, "2", "other", "other")
    assert agent.stop() is None


@pytest.mark.parametrize("after", ["2", None])
def test_bringing_the_environment_up_to_the_lock_file_is_no_news(project, after):
    locked = {"other": "1.0"} | ({"crate-scales": "2.0"} if after else {})
    lock = "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in locked.items())
    agent, packages = python_project(project, "ty", "", "1", {"uv.lock": lock})
    pip_install(packages, after)
    assert (agent.turn(), agent.stop()) == (None, None)


def test_removing_a_package_that_the_requirements_do_not_name_is_told_but_holds_nothing(project):
    agent, packages = python_project(project, "ty", "other==1.0\n", "1")
    pip_install(packages, None)
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("app.py", True)]
    assert agent.stop() is None


def test_an_upgrade_that_git_brought_is_no_news(project):
    agent, packages = python_project(project, "ty", "crate-scales==1.0\n", "1")
    agent.close()
    agent.sh("git switch -qc theirs; echo crate-scales==2.0 > requirements.txt; git commit -qam up; git switch -q main")
    agent.use("ty").warmed().sh("git merge -q theirs")
    pip_install(packages, "2")
    assert (agent.turn(), agent.stop()) == (None, None)


def test_an_upgrade_from_a_stale_environment_is_told_but_holds_nothing(project):
    agent, packages = python_project(project, "ty", "crate-scales==1.5\n", "1")
    agent.write("requirements.txt", "crate-scales==2.0\n")
    pip_install(packages, "2")
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("app.py", True)]
    assert agent.stop() is None


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize(("locked", "broken"), [("1", ["main.ts:3"]), ("2", [])], ids=["upgrade", "npm ci"])
def test_a_node_package(project, server, locked, broken):
    def declaring(version):
        lock = {"packages": {"node_modules/scales": {"version": f"{version}.0.0"}}}
        manifest = {"dependencies": {"scales": f"^{version}.0.0"}}
        return {"package.json": json.dumps(manifest), "package-lock.json": json.dumps(lock)}

    main = 'import { weigh } from "scales";\n\nweigh(1);\n'
    agent = project({"tsconfig.json": "{}", "main.ts": main, **declaring(locked)})
    (packages := agent.root / "node_modules").mkdir()
    for tool in (SERVERS / ("ts7" if server == "tsc" else "ts5") / "node_modules").iterdir():
        if tool.name != ".package-lock.json":
            (packages / tool.name).symlink_to(tool)
    npm_install(packages, "1")
    agent.start(use=[server]).warmed()
    for path, text in declaring("2").items():
        agent.write(path, text)
    npm_install(packages, "2")
    assert agent.sees() == broken
    assert held_for(agent) == broken
