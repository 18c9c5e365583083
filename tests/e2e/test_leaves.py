"""A turn does not wait for the rest of the project after an edit of a module that nothing imports."""

import json

import pytest

from tests.support.samples import PYTHON, TYPESCRIPT

LIBRARY = TYPESCRIPT.files[TYPESCRIPT.library]
OPTIONS = {"strict": True, "noEmit": True, "types": [], "paths": {"@food": ["./store/rations.ts"]}}


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize(
    ("library", "text", "user"),
    [
        ("store/rations.ts", LIBRARY, 'import * as food from "@food";\nfood.ration(1);\n'),
        ("store/index.ts", LIBRARY, 'import * as here from ".";\nhere.ration(1);\n'),
        ("store/script.ts", LIBRARY.removeprefix("export "), "export {};\nration(1);\n"),
        (
            "store/extras.ts",
            "export {};\ndeclare global {\n  function ration(weight: number): void;\n}\n",
            "export {};\nration(1);\n",
        ),
    ],
    ids=["alias", "folder", "script", "global"],
)
def test_names_that_reach_a_file_without_its_naming_the_module(project, server, library, text, user):
    files = {"package.json": "{}", "tsconfig.json": json.dumps({"compilerOptions": OPTIONS})}
    agent = project(files | {library: text, "store/user.ts": user}).use(server).warmed()
    agent.replace(library, *TYPESCRIPT.widen)
    assert agent.sees() == ["store/user.ts:2"]


def test_a_leaf_that_gains_an_importer_is_none_any_more(project):
    agent = project(PYTHON.files | {"lone.py": "def count(pens: int) -> int:\n    return pens\n"}).use("ty").warmed()
    agent.append("lone.py", "# alone\n")
    assert agent.turn() is None
    agent.append("keeper.py", "import lone\n\nlone.count(1)\n")
    assert agent.turn() is None
    agent.replace("lone.py", "pens: int", "pens: int, huts: int")
    assert agent.sees() == ["keeper.py:6"]


@pytest.mark.parametrize("statement", ["from zoo import feed, \\\n    pens", "from zoo import (  # f(x)\n    pens,\n)"])
def test_a_module_with_an_everyday_name_and_an_odd_import(project, statement):
    chatter = {f"note{number}.py": "# pens\n" for number in range(10)}
    files = {"zoo/pens.py": "def count(size: int): ...\n", "user.py": f"{statement}\npens.count(1)\n"}
    agent = project(PYTHON.files | chatter | files).use("pyright").warmed()
    agent.replace("zoo/pens.py", "size: int", "size: int, age: int")
    assert [d.path for d in agent.turn().diagnostics] == ["user.py"]
