"""Sources that a project's tools cannot read are never clean, and cause no false error."""

import pytest

from tests.support.agent import places
from tests.support.declared import manifest, tsconfig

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


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_typescript_caller_in_utf_16_is_checked(project, server, encoding):
    keeper = '\ufeffimport { feed } from "./zoo";\n\nfeed(80);\n'.encode(encoding)
    files = {**manifest(), **tsconfig(include=["."]), "zoo.ts": "export const feed = (a: number) => a;\n"}
    agent = project({**files, "keeper.ts": keeper}).use(server).warmed()
    agent.replace("zoo.ts", "a: number", "a: number, b: number")
    assert agent.sees() == ["keeper.ts:3"]


def test_python_that_is_saved_again_as_utf_16_is_named(project):
    agent = project({"zoo.py": FEED}).start().warmed()
    agent.write("zoo.py", FEED.encode("utf-16"))
    assert "UTF-16" in reasons(agent.turn())["zoo.py"]
