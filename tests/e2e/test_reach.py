"""How far a check goes, and when."""

import pytest

from tests.support.agent import places
from tests.support.samples import PYTHON, TYPESCRIPT

TWO_HOPS = {
    "source.py": "def read():\n    return 1\n",
    "middle.py": "from source import read\n\nVALUE = read()\n",
    "far.py": "from middle import VALUE\n\nprint(VALUE + 1)\n",
}


def test_a_file_that_names_nothing_changed_is_checked_behind_the_turn(project):
    agent = project(TWO_HOPS).use("pyright").warmed()
    agent.replace("source.py", "return 1", "return 'one'")
    assert agent.sees() == places(agent.stop()) == ["far.py:3"]


def test_a_sweep_finds_it_at_once(project):
    agent = project({**TWO_HOPS, "source.py": "def read() -> int:\n    return 1\n"}).use("ty").warmed()
    agent.write("source.py", "def read() -> str:\n    return 'one'\n")
    assert agent.sees() == ["far.py:3"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_a_callers_error_is_not_delivered_once_its_library_is_mended(project, server):
    callers = {f"use{n}.py": PYTHON.files["keeper.py"] for n in range(3)}
    agent = project({**PYTHON.files, **callers}).use(server, max_total=1).warmed()
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert agent.turn().omitted == 3
    agent.replace(PYTHON.library, "age: int", "age: int = 0")
    assert places(agent.turn(wait=0)) == []
    assert agent.sees() == []


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_module_is_created_after_its_import(project, server):
    agent = project(TYPESCRIPT.files).use(server).warmed()
    agent.append("zoo/index.ts", 'export * from "./vet";\n')
    assert agent.sees() == ["zoo/index.ts:2"]
    agent.write("zoo/vet.ts", "export const visits = 1;\n")
    assert agent.turn().text == "Diagnostics: Fixed 1; none remain."


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize("warm", [True, False])
def test_an_imported_json_file(project, server, warm):
    options = '{"compilerOptions": {"module": "preserve", "resolveJsonModule": true, "noEmit": true, "types": []}}'
    code = 'import limits from "./limits.json";\nexport const most = limits.most;\n'
    agent = project({"package.json": "{}", "tsconfig.json": options, "limits.json": '{"most": 1}', "app.ts": code})
    agent.use(server, warm=warm).warmed()
    agent.write("limits.json", '{"max": 1}')
    assert agent.sees() == ["app.ts:2"]


def test_a_package_of_a_workspace_breaks_its_neighbour(project):
    options = TYPESCRIPT.files["tsconfig.json"]
    agent = project(
        {
            "package.json": '{"workspaces": ["lib", "app"]}',
            **{f"{name}/package.json": "{}" for name in ("lib", "app")},
            **{f"{name}/tsconfig.json": options for name in ("lib", "app")},
            "lib/feed.ts": TYPESCRIPT.files["zoo/feed.ts"],
            "app/main.ts": 'import { ration } from "../lib/feed";\nration(1);\n',
        }
    )
    agent.use("tsc").warmed()
    agent.replace("lib/feed.ts", *TYPESCRIPT.widen)
    assert agent.sees() == ["app/main.ts:2"]


def test_an_ignored_file_is_checked_only_once_it_is_named(project):
    agent = project(PYTHON.files).use("ty").warmed()
    agent.write("ignored.py", "a = nowhere\n")
    assert agent.turn() is None
    agent.chat.edited("ignored.py")
    assert places(agent.turn()) == ["ignored.py:1"]
    agent.write("ignored.py", "a = 1\n")
    assert agent.turn().fixed == 1


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly"])
def test_a_module_in_a_new_folder_is_found_until_the_folder_goes(project, server):
    agent = project({"pyproject.toml": "", "shop/__init__.py": "", "shop/tax.py": "RATE = 1\n"})
    agent.use(server).warmed()
    agent.write("shop/app.py", "from .parts.cart import total\n\nprint(total)\n")
    assert agent.sees() == ["shop/app.py:1"]
    agent.write("shop/parts/cart.py", "from ..tax import RATE\n\ntotal = RATE\n")
    assert agent.sees() == []
    assert agent.chat.standing() == []
    agent.sh("rm -r shop/parts")
    assert agent.sees() == ["shop/app.py:1"]


def test_a_global_declaration_breaks_a_file_that_names_nothing_in_it(project):
    files = {"env.d.ts": '/// <reference lib="es2015" />\n', "app.ts": "export const seen = new Set();\n"}
    options = '{"compilerOptions": {"lib": ["es5"], "types": []}}'
    agent = project({"package.json": "{}", "tsconfig.json": options, **files})
    agent.use("typescript-language-server").warmed().write("env.d.ts", "\n")
    assert agent.sees() == ["app.ts:1"]


def test_a_new_field_breaks_a_caller_that_does_not_name_its_type(project):
    library = "interface Order {\n  net: number;\n}\nexport function total(order: Order) {}\n"
    files = {"orders.ts": library, "app.ts": 'import { total } from "./orders";\ntotal({ net: 1 });\n'}
    agent = project({"package.json": "{}", "tsconfig.json": TYPESCRIPT.files["tsconfig.json"], **files})
    agent.use("typescript-language-server").warmed().replace("orders.ts", "}", "  tax: number;\n}")
    assert agent.sees() == ["app.ts:2"]


def test_the_warm_up_of_a_large_project_takes_a_source_file(project):
    agent = project(dict.fromkeys(["a.x", "src/b.x", "src/c.x"], "")).script(server={"warm_files": 1}).warmed()
    opened = agent.server.received("textDocument/didOpen")
    assert [message["params"]["textDocument"]["uri"].rpartition("/")[2] for message in opened] == ["b.x"]
