"""Real checkers quote values from ignored files, and none gets out. All secrets are made up."""

import sys

import pytest

from passive_lsp.system.state_dir import user_state_folder
from tests.support.agent import places
from tests.support.platforms import WINDOWS
from tests.support.samples import TYPESCRIPT
from tests.support.snapshots import finding, tab

SECRET = 'zq81"Kd02\\Lm55\u00e9Xy19Pw73Rt64Vb28Nc90Hs37Jf46Ga55Ub64Oe73Ti82Wk91Dn00'
APP = "import ignored_settings\n\n\ndef connect(key: str) -> None: ...\n\n\nconnect(ignored_settings.KEY)\n"
NARROW = "app.py", "key: str", "key: bytes"
CONFIGS = {"ty": {"ty.toml": ""}, "pyright": {"pyrightconfig.json": "{}"}, "mypy": {"mypy.ini": "[mypy]\n"}}


def settings(secret=SECRET):
    return f"from typing import Final\n\nKEY: Final = {secret!r}\n"


def python(project, server="ty", files=(), **options):
    agent = project({**CONFIGS[server], "app.py": APP, "ignored_settings.py": settings(), **dict(files)}, **options)
    return agent.use(server).warmed()


def assert_nothing_got_out(agent, *shown):
    stored = (file.read_text(errors="replace") for file in user_state_folder().rglob("journal*.jsonl"))
    everything = "\n".join([*map(str, shown), agent.chat.tools.log(export=True).text, *stored])
    assert [part for part in ("zq81", "Kd02", "Lm55", "Xy19", "Dn00") if part in everything] == []


@pytest.mark.parametrize(("server", "git"), [("ty", True), ("ty", False), ("pyright", True), ("mypy", True)])
def test_a_python_literal_in_a_turn_a_stop_and_a_check(project, server, git):
    app = APP.replace("import", "from typing import Literal\nimport", 1)
    agent = python(project, server, {"app.py": app}, git=git)
    agent.replace("app.py", "key: str", 'key: Literal["public"]')
    told, held, checked = agent.turn(), agent.stop(), agent.chat.tools.check("app.py")
    assert places(told) == places(held) == ["app.py:8"]
    assert all("<hidden>" in text and "public" in text for text in (told.text, held.text, checked.text))
    assert_nothing_got_out(agent, told, held, checked)


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_typescript_literal_but_not_the_choices_of_a_generated_type(project, server):
    files = {name: TYPESCRIPT.files[name] for name in ("package.json", "tsconfig.json")} | {
        "ignored_keys.ts": f"export const keys = {{ live: {SECRET!r} }} as const;\n",
        "ignored.d.ts": 'type Page = "/about" | "/shop/[id]" | "home";\n',
        "ignored_manifest.json": '["/about", "home"]',
        "app.ts": 'import { keys } from "./ignored_keys";\n\nexport const page: string = keys.live;\n',
    }
    agent = project(files).use(server).warmed()
    agent.replace("app.ts", "string", "Page | 0")
    told = agent.turn()
    assert places(told) == ["app.ts:3"] and "<hidden>" in told.text
    agent.append("app.ts", 'export const next: Page = "/abuot";\n')
    hover = agent.chat.tools.hover("app.ts:3:keys")
    assert "'\"/about\"'" in agent.turn().text and "live" in hover.text
    assert_nothing_got_out(agent, told, hover)


def test_the_tools_and_the_fix_hints(project):
    agent = python(project, files={"ignored_settings.py": f"KEY = {SECRET!r}\n"})
    tools, place = agent.chat.tools, "app.py:7:KEY"
    answers = [tools.hover(place), tools.definition(place), tools.references("ignored_settings.py:1:KEY")]
    answers.append(tools.rename("ignored_settings.py:1:KEY", "TOKEN"))
    assert all("<hidden>" in answer.text for answer in answers)
    answers.append(tools.check("ignored_settings.py"))
    agent.replace(*NARROW)
    turns = [agent.turn()]
    for _ in range(3):
        agent.replace("app.py", "KEY)", "KEY) or None")
        turns.append(agent.turn())
    assert any("defined at ignored_settings.py" in turn.text for turn in turns)
    assert_nothing_got_out(agent, *answers, *turns)


def test_a_problem_in_the_ignored_file_itself(project):
    agent = python(project)
    agent.append("ignored_settings.py", "PORT: int = KEY\n")
    agent.chat.edited("ignored_settings.py")
    told = agent.turn()
    assert places(told) == ["ignored_settings.py:4"]
    assert_nothing_got_out(agent, told)


def test_an_old_problem_stays_old_when_the_value_changes(project):
    agent = python(project, files={"app.py": APP.replace(*NARROW[1:]), "ignored_settings.py": settings("zq81-old")})
    agent.write("ignored_settings.py", settings("Kd02-new"))
    agent.append("app.py", "connect(ignored_settings.KEY + '!')\n")
    told = agent.turn()
    assert places(told) == ["app.py:8"] and not told.diagnostics[0].maybe_old
    assert_nothing_got_out(agent, told)


def test_a_value_that_the_project_or_a_package_also_has_is_shown(project):
    values = 'A = "staging-2"\nB = "lax"\nC = "zq81-own"\nD = "late-3"\n'
    agent = project({"ty.toml": "", "ignored_settings.py": values, "deploy.yaml": "stage: staging-2\n", "app.py": ""})
    (agent.make_venv() / "cookies.py").write_text('from typing import Literal\n\nSite = Literal["lax", "strict"]\n')
    agent.use("ty").warmed()
    agent.write("app.py", "import cookies\nfrom ignored_settings import *\n\nall: int = (A, B, C, D)\n")
    assert '"staging-2"], Literal["lax"], Literal["<hidden>"], Literal["<hidden>"]' in agent.turn().text
    agent.append("app.py", 'DEFAULT = "late-3"\n')
    assert 'Literal["<hidden>"], Literal["late-3"]' in agent.turn().text


def test_a_file_that_is_ignored_later(project):
    agent = python(project, files={"app.py": APP.replace("ignored_", "")})
    agent.write("settings.py", "KEY = 'Kd02-new'\n")
    agent.turn()
    agent.append(".gitignore", "settings.py\n")
    agent.replace(*NARROW)
    assert 'Literal["<hidden>"]' in agent.turn().text


def test_an_editors_diagnostic(project):
    agent = python(project, files={"order.flow": "take\n"})
    agent.workspace.push_editor_state({"files": [tab(agent, "order.flow")]})
    agent.turn()
    agent.append("order.flow", "pack\n")
    agent.turn()
    agent.workspace.push_editor_state({"files": [tab(agent, "order.flow", finding(2, f"{SECRET!r} is no step"))]})
    told = agent.turn()
    assert "'<hidden>' is no step" in told.text
    assert_nothing_got_out(agent, told)


@pytest.mark.skipif(WINDOWS, reason="the command's last words are read as UTF-8")
def test_the_last_words_of_a_command_that_fails(project, caplog):
    script = "import sys; sys.exit('cannot read ' + open('ignored.env').read())"
    entry = {
        "command": [sys.executable, "-c", script],
        "languages": {".x": "x"},
        "output": "^(?P<path>x):(?P<line>1)(?P<message>.)",
    }
    agent = project({"a.x": "", "ignored.env": "KEY=zq81-Kd02\n"}).start(servers={"own": entry})
    agent.write("a.x", "changed\n")
    told = agent.turn()
    assert "cannot read KEY=<hidden>" in told.text and "cannot read KEY=<hidden>" in caplog.text
    assert_nothing_got_out(agent, told, caplog.text)
