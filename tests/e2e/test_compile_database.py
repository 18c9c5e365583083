"""Real clangd gets its flags from the right build folder, also when that changes."""

import json

import pytest

from tests.support.agent import places

FILES = {
    ".gitignore": "build\nout\ncmake-build-*\nchosen\n",
    "inc/depot/bins.h": "struct bin { int weight; };\n",
    "src/bins.c": '#include "depot/bins.h"\n',
}
USES = "int one = FIRST;\nint two = SECOND;\n"
PRESETS = {"configurePresets": [{"name": "dev", "binaryDir": "${sourceParentDir}/builds/${presetName}"}]}


def configure(agent, folder, macro, source="."):
    top = agent.root / source
    command = ["cc", f"-I{top}/inc", f"-D{macro}=1", "-c", f"{top}/src/bins.c"]
    entry = {"directory": str(top / folder), "file": command[-1], "arguments": command}
    agent.write(f"{source}/{folder}/compile_commands.json", json.dumps([entry]))


@pytest.mark.parametrize("folder", ["out/build/debug", "../builds/dev"])
def test_a_database_that_appears_or_is_written_again_is_picked_up(project, folder):
    agent = project(FILES | {"CMakePresets.json": json.dumps(PRESETS)}).start().warmed()
    agent.append("src/bins.c", USES)
    told = agent.turn()
    assert not told.diagnostics
    assert "no compile_commands.json was found" in told.text
    configure(agent, folder, "FIRST")
    assert places(agent.turn()) == ["src/bins.c:3"]
    configure(agent, folder, "SECOND")
    assert places(agent.turn()) == ["src/bins.c:2"]


def test_a_project_in_a_subfolder_has_its_own_database(project):
    agent = project({f"native/{path}": text for path, text in FILES.items()})
    configure(agent, "cmake-build-debug", "FIRST", "native")
    agent.start().warmed().append("native/src/bins.c", USES)
    assert agent.sees() == ["native/src/bins.c:3"]
    assert places(agent.stop()) == ["native/src/bins.c:3"]


@pytest.mark.parametrize(
    ("files", "server"),
    [
        ({".clangd": "CompileFlags:\r\n  CompilationDatabase: chosen  # ours\r\n"}, {}),
        ({}, {"command": ["clangd", "--compile-commands-dir", "chosen"]}),
    ],
)
def test_the_users_own_choice_wins(project, files, server):
    agent = project(FILES | files)
    configure(agent, "chosen", "FIRST")
    configure(agent, "build/newer", "SECOND")
    agent.start(servers={"clangd": server}).warmed().append("src/bins.c", USES)
    assert agent.sees() == ["src/bins.c:3"]


def test_a_project_that_is_not_configured_yet_holds_no_stop(project):
    files = {"CMakeLists.txt": "add_compile_definitions(FIRST=1)\n", ".clangd": "Index: {Background: Skip}", "a.c": ""}
    agent = project(files).start().warmed()
    agent.append("a.c", "int one = FIRST;\n")
    assert "no compile_commands.json was found" in agent.turn().text
    assert agent.stop() is None
