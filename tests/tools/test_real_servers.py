"""Each operation on each kind of server."""

import re

import pytest

from tests.support.samples import BY_SERVER, PLAIN_EXPORT, PYTHON

pytestmark = pytest.mark.real

SERVERS = ["ty", "pyright", "tsc", "typescript-language-server", "tsserver", "gopls", "rust-analyzer", "clangd"]


def lines_of(entries):
    return {f"{entry['path']}:{entry['line']}" for entry in entries}


@pytest.mark.parametrize("server", SERVERS)
def test_questions_and_a_rename(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files | (PLAIN_EXPORT if sample is PYTHON else {})).use(server)
    tools = agent.chat.tools
    name = re.search("(?i)ration", sample.files[sample.library])[0]
    use = f"{sample.caller}:{name}"

    [definition] = tools.definition(use).data["definitions"]
    assert definition["path"] == sample.library
    assert definition["code"][definition["column"] - 1 :].startswith(name)
    home = f"{sample.library}:{definition['line']}"
    assert {sample.caller, home} <= lines_of(tools.references(f"{home}:{definition['column']}").data["references"])
    assert "weight" in tools.hover(use).text
    assert name in [symbol["name"] for symbol in tools.symbols(sample.library).data["symbols"]]
    assert home in lines_of(tools.symbols(query=name).data["symbols"])

    checked = tools.check([sample.legacy, sample.library])
    assert (checked.status, {d["path"] for d in checked.data["diagnostics"]}) == (1, {sample.legacy})

    new_name = "Portion" if name.istitle() else "portion"
    caller = agent.root / sample.caller.partition(":")[0]
    assert re.search(rf"^\+.*{new_name}\(", tools.rename(f"{home}:{name}", new_name).text, re.MULTILINE)
    agent.sh("git diff --quiet")
    applied = tools.rename(f"{home}:{name}", new_name, apply=True)
    assert (applied.status, applied.data["broke"]) == (0, []), applied.text
    assert f"{new_name}(" in (agent.root / sample.library).read_text()
    assert f"{new_name}(80)" in caller.read_text()
    assert agent.turn() is None


@pytest.mark.parametrize(
    ("server", "new", "importer", "line"),
    [
        ("basedpyright", "zoo/food.py", "zoo/__init__.py", "from .food import"),
        ("tsc", "zoo/food.ts", "zoo/index.ts", '"./food"'),
        ("typescript-language-server", "zoo/food.ts", "zoo/index.ts", '"./food"'),
        ("tsserver", "zoo/food.ts", "zoo/index.ts", '"./food"'),
        ("tsserver", "zoo/food.ts", "zoo/index.ts", '"./food"'),
        ("rust-analyzer", "src/food.rs", "src/keeper.rs", "crate::food::ration"),
    ],
)
def test_moving_a_file_updates_its_importers(project, server, new, importer, line):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server)
    answer = agent.chat.tools.rename_file(sample.library, new, apply=True)
    assert answer.data["broke"] == [], answer.text
    assert line in (agent.root / importer).read_text()
    assert (agent.root / new).read_text() == sample.files[sample.library]
    assert not (agent.root / sample.library).exists()


def test_a_server_that_cannot_update_imports_says_so_and_the_damage_is_named(project):
    sample = BY_SERVER["clangd"]
    answer = project(sample.files).use("clangd").chat.tools.rename_file("feed.h", "food.h", apply=True)
    assert "Imports are not updated: clangd does not support" in answer.text
    assert answer.status == 1
    assert "keeper.c:1" in lines_of(answer.data["broke"])


@pytest.mark.parametrize(
    ("server", "path", "text", "pick"),
    [
        ("ty", "new.py", "LUNCH = ration(1)\n", "import zoo.ration"),
        ("tsc", "new.ts", "export const lunch = ration(1);\n", "./zoo/feed"),
        ("tsserver", "new.ts", "export const lunch = ration(1);\n", "./zoo/feed"),
        ("typescript-language-server", "new.ts", "export const lunch = ration(1);\n", "./zoo/feed"),
        ("gopls", "feed/new.go", 'package feed\n\nvar Loud = strings.ToUpper("a")\n', '"strings"'),
        ("rust-analyzer", "src/attic.rs", "pub fn first() -> u32 { ration(1) }\n", "Import `crate::feed::ration`"),
    ],
)
def test_a_quick_fix_is_applied_and_says_what_it_fixed(project, server, path, text, pick):
    agent = project(BY_SERVER[server].files | {path: text}).use(server)
    tools = agent.chat.tools
    error = tools.check(path).data["diagnostics"][0]
    place = f"{path}:{error['line']}:{error['column']}"
    assert pick in tools.actions(place).text
    answer = tools.actions(place, pick=pick, apply=True)
    assert error["message"] in [d["message"] for d in answer.data["fixed"]]
    assert tools.check(path).status == 0


def test_a_rename_that_stops_at_an_alias_says_what_it_leaves_and_breaks(zoo):
    assert "Left with the old name: keeper.py:1:17" in zoo.chat.tools.rename("zoo/feed.py:1:ration", "portion").text
    answer = zoo.chat.tools.rename("zoo/feed.py:1:ration", "portion", apply=True)
    assert (answer.status, lines_of(answer.data["broke"])) == (1, {"zoo/__init__.py:1"})


def test_a_reload_that_clears_the_servers_results_fixes_nothing(project):
    sample = BY_SERVER["rust-analyzer"]
    agent = project(sample.files).use("rust-analyzer").warmed()
    agent.append(sample.legacy, sample.twin)
    assert agent.sees() == ["src/attic.rs:3"]
    agent.append("Cargo.lock", "\n")
    for _ in range(2):
        assert agent.chat.tools.definition(f"{sample.caller}:ration").data["total"] == 1
        assert agent.chat.tools.check(sample.legacy).data["total"] == 2
        assert agent.turn() is None
