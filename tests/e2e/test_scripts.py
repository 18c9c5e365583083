"""Scripts that have a `#!` line and no suffix."""

import pytest

CHECKERS = ["ty", "pyright", "pyrefly"]
LIBRARY = "def weigh(crates: int) -> int:\n    return crates\n"
SCRIPT = "#!/usr/bin/env python3\nfrom scales import weigh\n\nweigh(1)\nprint(old_mistake)\n"


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("server", CHECKERS)
def test_an_edited_script_gives_only_its_new_errors(project, server, warm):
    agent = project({"pyproject.toml": "", "scales.py": LIBRARY, "bin/audit": SCRIPT}).use(server, warm=warm).warmed()
    agent.append("bin/audit", "print(new_mistake)\n")
    assert agent.sees() == ["bin/audit:6"]
    agent.append("scales.py", "# A sweep does not make the script's error go away.\n")
    assert [d.line for d in agent.stop().diagnostics] == [6]
    agent.sh("rm bin/audit")
    assert agent.turn().fixed == 1


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("server", CHECKERS)
def test_a_script_that_a_library_breaks_is_told(project, server, warm):
    agent = project({"pyproject.toml": "", "scales.py": LIBRARY, "bin/audit": SCRIPT}).use(server, warm=warm).warmed()
    agent.replace("scales.py", "crates: int", "crates: int, tare: int")
    assert agent.sees() == ["bin/audit:4"]


def test_a_file_is_checked_for_as_long_as_it_has_a_shebang(project):
    agent = project({"ty.toml": "", "main.py": "", "audit": ""}).start().warmed()
    agent.write("audit", "#!/usr/bin/python3\nprint(mistake)\n")
    assert agent.sees() == ["audit:2"]
    agent.write("audit", "Only some words.\n")
    assert agent.sees() == []
    assert agent.stop() is None


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_node_script(project, server):
    agent = project({"package.json": "{}", "bin/audit": "#!/usr/bin/env node\n"}).use(server).warmed()
    agent.append("bin/audit", "const crates = ;\n")
    assert [(d.path, d.line) for d in agent.turn().diagnostics] == [("bin/audit", 2)]
