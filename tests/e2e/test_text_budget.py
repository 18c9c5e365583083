"""Past the budget for copies a file's past is unknown, which is neither silence nor a held stop."""

import pytest

from passive_lsp.files import text_budget
from tests.support.agent import places
from tests.support.samples import PYTHON, TYPESCRIPT

IMPORTS_DATA = {
    "tsconfig.json": '{"compilerOptions": {"noEmit": true, "types": [], "module": "preserve"}}\n',
    "prices.ts": 'import table from "./table.json";\nexport const all = table;\n',
    "till.ts": 'import { all } from "./prices";\nexport const hay = all.hay;\n',
}


def doubts(attachment):
    return [(d.path, d.line, d.maybe_old) for d in attachment.diagnostics]


@pytest.fixture
def no_room(monkeypatch):
    monkeypatch.setattr(text_budget, "MAX_SOURCE_CHARACTERS", 0)
    monkeypatch.setattr(text_budget, "MAX_DATA_CHARACTERS", 0)


@pytest.mark.parametrize(("command", "found"), [("echo x=1 >>", "attic.py"), ("mv -T", "loft.py")])
def test_the_errors_of_a_source_past_the_budget_may_be_old(project, no_room, command, found):
    agent = project(PYTHON.files, git=False).use("ty").warmed()
    agent.sh(f"{command} attic.py {found if found != PYTHON.legacy else ''}")
    assert doubts(agent.turn()) == [(found, 2, True)]
    assert agent.stop() is None


def test_what_a_source_past_the_budget_breaks_elsewhere_is_told(project, no_room):
    agent = project(PYTHON.files, git=False).use("ty").warmed()
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert places(agent.turn()) == [PYTHON.caller]


def test_what_git_brings_past_the_budget_is_old(project, no_room):
    agent = project(PYTHON.files)
    agent.sh("git checkout -qb other && echo 'print(gone)' >> keeper.py && git commit -qam more && git checkout -q -")
    agent.use("ty").warmed().sh("git checkout -q other")
    assert agent.turn() is None


def test_imported_data_is_kept_beside_a_folder_full_of_other_data(project):
    agent = project(TYPESCRIPT.files | IMPORTS_DATA)
    agent.write("table.json", f'{{"hay": 1, "about": "{"y" * 9000}"}}')
    for number in range(300):
        agent.write(f"data/{number}.json", f'"{"x" * 5000}"')
    agent.use("tsc", warm=False).replace("table.json", "hay", "straw")
    agent.append(TYPESCRIPT.caller.partition(":")[0], TYPESCRIPT.comment)
    assert doubts(agent.stop()) == [("till.ts", 2, False)]


def test_what_imported_data_past_the_budget_breaks_may_be_old(project):
    agent = project(TYPESCRIPT.files | IMPORTS_DATA)
    agent.write("table.json", f'{{"hay": 1, "about": "{"y" * text_budget.SMALL_BATCH}"}}')
    agent.use("tsc", warm=False).replace("table.json", "hay", "straw")
    agent.append(TYPESCRIPT.caller.partition(":")[0], TYPESCRIPT.comment)
    assert ("till.ts", 2, True) in doubts(agent.turn())
    assert agent.stop() is None
