"""On a disk that ignores letter case and Unicode normalization, a file is one file under any spelling."""

import json
from unicodedata import normalize

import pytest

from passive_lsp.daemon.stop import stop
from passive_lsp.files import stat_tracker
from tests.daemon.conftest import Host
from tests.support.agent import places
from tests.support.declared import manifest, passes, tsconfig
from tests.support.platforms import ignoring_case, mac_only, not_on_windows

pytestmark = [ignoring_case, not_on_windows("it runs git")]

PRICES = "def total(net: int) -> int:\n    return net\n\n\nold = nowhere\n"
SHOP = {"ty.toml": "", "Prices.py": PRICES, "cart.py": "from Prices import total\n\ntotal(1)\n"}
WIDEN = ("net: int", "net: int, tax: int")


@pytest.fixture
def shop(project):
    host = Host(project({**SHOP, "passive-lsp.toml": "wait = 20\n"}))
    yield host
    stop(host.agent.root)


def after_edit(host, file, **fields):
    return host.after_tool(tool_calls=[{"tool_name": "Edit", "tool_input": {"file_path": str(file)}}], **fields)


@pytest.mark.parametrize("polls", [False, True], ids=["few files", "many files"])
@pytest.mark.parametrize("move", ["git mv", "mv"])
def test_an_old_error_stays_old_after_a_rename_of_case(project, monkeypatch, move, polls):
    monkeypatch.setattr(stat_tracker, "MANY_FILES", 0 if polls else 100)
    agent = project(SHOP).start().warmed()
    agent.sh(f"{move} Prices.py other.py && {move} other.py prices.py")
    agent.replace("cart.py", "Prices", "prices")
    assert agent.sees() == []
    assert agent.stop() is None
    agent.append("prices.py", "new = elsewhere\n")
    assert agent.sees() == ["prices.py:6"]


def test_an_edit_tool_names_the_file_in_another_case(shop):
    shop.start().agent.replace("prices.py", *WIDEN)
    told = after_edit(shop, shop.agent.root / "prices.py")
    assert "1 new error in 1 file\ncart.py:3" in told
    assert "prices.py" not in told
    assert "cart.py:3" in json.dumps(shop.hook("Stop"))


@mac_only
def test_an_edit_tool_composes_the_accents_of_a_name(shop):
    stored, named = (normalize(form, "café.py") for form in ("NFD", "NFC"))
    shop.agent.write(stored, "old = nowhere\n")
    shop.start().agent.append(named, "new = elsewhere\n")
    assert f"1 new error in 1 file\n{stored}:2" in after_edit(shop, shop.agent.root / named)


def test_a_host_names_the_project_in_another_case(shop):
    daemon, other = shop.start().status()["pid"], shop.agent.root.with_name(shop.agent.root.name.upper())
    shop.agent.replace("Prices.py", *WIDEN)
    assert "\ncart.py:3" in after_edit(shop, other / "Prices.py", cwd=str(other))
    assert json.loads(shop.run("status", "--json", "--root", str(other)).stdout)["pid"] == daemon


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_typescript_module_is_renamed_in_case_after_an_edit(project, server):
    files = {"src/button.ts": "export const a = 1;\n", "src/app.ts": 'import { a } from "./button";\nexport { a };\n'}
    agent = project({**manifest(), **tsconfig(), **files}).use(server).warmed()
    agent.replace("src/button.ts", "1", "2")
    assert agent.sees() == []
    agent.sh("git mv src/button.ts src/other.ts && git mv src/other.ts src/Button.ts")
    agent.replace("src/app.ts", "button", "Button")
    assert passes(agent, "tsc --noEmit")
    assert places(agent.turn()) == []
    assert agent.stop() is None
