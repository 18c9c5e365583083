"""Sources and settings that a project's tools cannot read are never clean, and cause no false error."""

import pytest

from tests.support.agent import places

FEED = "def feed(weight: int) -> int:\n    return weight\n"
KEEPER = "from zoo import feed\n\nfeed(80)\n"


def reasons(attachment):
    assert places(attachment) == []
    return {item.path: item.reason for item in attachment.unchecked}


@pytest.mark.parametrize("use", [KEEPER, "import zoo\n\nzoo.feed(80)\n"], ids=["from", "import"])
@pytest.mark.parametrize("chosen", [{}, {"ty.toml": ""}], ids=["unchosen", "chosen"])
def test_a_module_that_declares_its_encoding_draws_no_error_in_its_user(project, chosen, use):
    agent = project({**chosen, "zoo.py": f"# coding: latin-1\n# café\n{FEED}".encode("latin-1")}).start().warmed()
    agent.write("keeper.py", use)
    told = agent.turn()
    assert places(told) == []
    assert "zoo.py is not in UTF-8" in told.text
    assert agent.stop() is None


def test_a_name_in_a_declared_encoding_is_no_syntax_error(project):
    agent = project({"ty.toml": "", "zoo.py": ""}).start().warmed()
    agent.write("zoo.py", "# coding: latin-1\ncafé = 1\n".encode("latin-1"))
    assert "zoo.py is not in UTF-8" in agent.turn().text
    assert agent.stop() is None


@pytest.mark.parametrize(
    ("files", "path", "text"),
    [
        ({"ty.toml": ""}, "zoo.py", 'print("café")\n'),
        ({"go.mod": "module zoo\n\ngo 1.22\n"}, "zoo.go", 'package zoo\n\nconst Name = "café"\n'),
    ],
    ids=["python", "go"],
)
def test_a_file_that_its_toolchain_rejects_for_its_encoding_is_named(project, files, path, text):
    agent = project({**files, path: text}).start().warmed()
    agent.write(path, text.encode("cp1252"))
    assert "rejects it" in reasons(agent.turn())[path]
    agent.write(path, text.replace("é", "\ufffd"))
    assert agent.turn() is None
    assert agent.chat.unchecked() == []


def test_a_project_file_that_is_no_longer_toml_is_named_until_it_is_mended(project):
    agent = project({"pyproject.toml": '[project]\nname = "zoo"\n[tool.ty]\n', "zoo.py": FEED}).start().warmed()
    agent.replace("pyproject.toml", '"zoo"', '"zoo')
    assert "not valid TOML" in reasons(agent.turn())["pyproject.toml"]
    assert "line 2" in agent.chat.unchecked()[0].reason
    agent.replace("pyproject.toml", '"zoo', '"park"')
    assert agent.turn() is None
    assert agent.chat.unchecked() == []


def test_ruff_does_not_go_on_in_silence_with_its_default_rules(project):
    agent = project({"ruff.toml": 'lint.select = ["E711"]\n', "zoo.py": FEED}).start().warmed()
    agent.replace("ruff.toml", "select", "selects")
    agent.append("zoo.py", "print(feed(1) == None)\n")
    assert "Error while resolving settings" in reasons(agent.turn())["zoo.py"]
