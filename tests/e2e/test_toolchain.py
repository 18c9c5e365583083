"""A project is checked by its own tools, in its own environment."""

import pytest

from tests.support.agent import SERVERS, places
from tests.support.samples import PYTHON, TYPESCRIPT


def sources(attachment):
    return sorted({d.source.lower() for d in attachment.diagnostics})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("", ["ty"]),
        ("[tool.pyright]", ["pyright"]),
        ("[tool.basedpyright]", ["basedpyright"]),
        ("[tool.pyrefly]", ["pyrefly"]),
        ("[tool.ruff]", ["ruff", "ty"]),
    ],
)
def test_the_checker_that_the_project_configured(project, table, expected):
    agent = project({"pyproject.toml": table + "\n"}).start()
    agent.write("app.py", "print(nowhere)\n")
    assert sources(agent.turn()) == expected


def test_configuring_another_checker_calls_nothing_fixed(project):
    agent = project({"app.py": ""}).start()
    agent.write("app.py", "print(nowhere)\n")
    assert sources(agent.turn()) == ["ty"]
    agent.write("pyrightconfig.json", "{}")
    attachment = agent.turn()
    assert (sources(attachment), attachment.fixed) == (["pyright"], 0)
    assert len(agent.chat.standing()) == 1


@pytest.mark.parametrize(
    "config",
    [
        '[tool.ty.src]\ninclude = ["src"]\n',
        '[tool.pyright]\ninclude = ["src"]\n',
        '[tool.pyrefly]\nproject-includes = ["src"]\n',
    ],
)
def test_a_configured_include_is_honoured(project, config):
    agent = project({"pyproject.toml": config, "src/app.py": "", "scripts/tool.py": ""}).start()
    agent.write("src/app.py", "print(nowhere)\n")
    agent.write("scripts/tool.py", "print(nowhere)\n")
    attachment = agent.turn()
    assert places(attachment) == ["src/app.py:1"]
    assert [item.path for item in attachment.unchecked] == ["scripts/tool.py"]
    assert agent.chat.tools.check(["scripts"]).text.startswith("Nothing was checked")


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_each_typescript_gets_the_server_that_fits_it(project, server):
    agent = project({f"web/{path}": text for path, text in TYPESCRIPT.files.items()})
    agent.install_typescript(server, at="web")
    agent.start()
    agent.replace("web/zoo/feed.ts", *TYPESCRIPT.widen)
    assert agent.sees() == ["web/keeper.ts:3"]


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly"])
def test_each_root_has_its_own_environment(project, server):
    agent = project({"one/pyproject.toml": "", "two/pyproject.toml": "", "one/app.py": "", "two/app.py": ""})
    (agent.make_venv("one") / "dep.py").touch()
    packages = agent.make_venv("two")
    agent.use(server)
    for root in ("one", "two"):
        agent.write(f"{root}/app.py", "import dep\n\nprint(dep)\n")
    assert agent.sees() == ["two/app.py:1"]
    (packages / "dep.py").touch()
    assert agent.turn().text == "Diagnostics: Fixed 1; none remain."


def test_packages_beside_ty_do_not_hide_a_missing_dependency(project):
    agent = project({"app.py": ""})
    agent.make_venv()
    agent.start()
    agent.write("app.py", "import cachetools\n\nprint(cachetools)\n")
    attachment = agent.turn()
    assert places(attachment) == ["app.py:1"]
    assert str(agent.root) not in attachment.text, "search paths tell the model nothing"


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly"])
def test_without_an_environment_only_the_projects_own_imports_are_judged(project, server):
    agent = project(PYTHON.files).use(server)
    agent.write("app.py", "import some_package\nimport zoo.absent\n\nprint(some_package, zoo)\n")
    attachment = agent.turn()
    assert places(attachment) == ["app.py:2"]
    assert "No Python environment" in attachment.text
    agent.write("more.py", "import another_package\n\nprint(another_package)\n")
    assert agent.turn() is None


def test_an_environment_that_is_made_meanwhile_is_taken_up(project):
    agent = project({"app.py": ""}).start()
    agent.write("app.py", "import some_package\n\nprint(some_package)\n")
    assert agent.sees() == []
    agent.make_venv()
    assert agent.sees() == ["app.py:1"]


def test_a_missing_server_is_named_once_and_picked_up_when_installed(project, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:/usr/bin:/bin")
    agent = project({"app.py": ""}).use("pylsp")
    agent.write("app.py", "print(nowhere)\n")
    [unchecked] = agent.turn().unchecked
    assert " install 'python-lsp-server[pyflakes]'" in unchecked.reason and not unchecked.pending
    agent.write("other.py", "a = 1\n")
    assert agent.turn() is None
    (tmp_path / "bin/pylsp").symlink_to(SERVERS / "bin/pylsp")
    assert agent.sees() == ["app.py:1"]


def test_a_plugin_that_runs_a_known_program_gets_its_recipe(project, tmp_path):
    plugin = tmp_path / "plugin"
    plugin.mkdir()
    (plugin / ".lsp.json").write_text(
        '{"python": {"command": "ty", "args": ["server"], "extensionToLanguage": {".py": "python"}}}'
    )
    agent = project(PYTHON.files).start([plugin], warm=False)
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert agent.sees() == [PYTHON.caller]


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize("configured", [True, False])
def test_a_file_that_tsconfig_leaves_out_is_not_judged(project, server, configured):
    files = {"package.json": "{}", "src/app.ts": "", "scripts/tool.ts": ""}
    agent = project(files | ({"tsconfig.json": '{"include": ["src"]}'} if configured else {})).use(server)
    agent.write("src/app.ts", "export const a = nowhere;\n")
    agent.write("scripts/tool.ts", "export const b = nowhere;\n")
    attachment = agent.turn()
    assert places(attachment) == (["src/app.ts:1"] if configured else ["scripts/tool.ts:1", "src/app.ts:1"])
    assert [item.path for item in attachment.unchecked] == (["scripts/tool.ts"] if configured else [])
