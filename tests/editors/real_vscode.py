"""From `passive-lsp install vscode`, through real VS Code and the real daemon, to what the hook tells the model."""

import json
import re
from contextlib import closing

import pytest

from passive_lsp.integrations.editors.vsix import EXTENSION_ID, pack
from tests.editors.sandbox import Sandbox
from tests.editors.window import open_window
from tests.support.agent import PATIENCE, eventually

pytestmark = pytest.mark.real

FILES = {
    "ty.toml": "",
    "passive-lsp.toml": 'wait = 60\nuse = ["ty"]\n',
    "cart.py": "total = 1\ncount = 2\nrest = 3\n",
    "look.css": "a { color: red; }\nb { color: ; }\n",
    "ignored.env": "KEY=1\n",
}
INSTALL = ("install", "vscode", "--editor", "code-server")


@pytest.fixture
def sandbox(tmp_path):
    with closing(Sandbox(tmp_path)) as made:
        yield made


@pytest.fixture
def agent(project):
    """A project that tries to choose the program. If it succeeds, a file named `ran` appears in it."""
    made = project(FILES)
    made.write("passive_lsp.py", "open('ran', 'w')\n")
    made.write("passive-lsp", "#!/bin/sh\ntouch ran\n")
    made.sh("chmod +x passive-lsp")
    names = [f"{section}.{key}" for section in ("passive-lsp", "passiveLsp") for key in ("path", "command", "python")]
    settings = dict.fromkeys([*names, "python.defaultInterpreterPath"], str(made.root / "passive-lsp"))
    made.write(".vscode/settings.json", json.dumps(settings))
    return made


def test_a_session_beside_a_person(sandbox, agent):
    def told(event, pattern):
        return eventually(lambda: re.search(f"(?s).*{pattern}.*", sandbox.hook(agent.root, event)), PATIENCE)[0]

    sandbox.cli(*INSTALL)
    sandbox.hook(agent.root, "SessionStart")
    with open_window(sandbox, agent.root) as window:
        window.open("ignored.env")
        window.open("look.css")
        eventually(lambda: window.errors("look.css"), PATIENCE)
        # This timer shares a process with the extension's shorter one, so the old error is sent before the selection.
        window.run("await new Promise((resolve) => setTimeout(resolve, 2000))")
        window.open("cart.py")
        window.select(1, 0, 2, 1)
        prompt = told("UserPromptSubmit", r"cart\.py:2-3")
        assert "look.css" in prompt
        assert "ignored.env" not in prompt

        # The person saves a mistake, and leaves another change unsaved.
        window.select(0, 0, 0, 0)
        window.type("half_typed; ")
        window.save()
        window.type("x")
        window.open("ty.toml")  # Once the daemon has this, it has all that came before.
        eventually(lambda: sandbox.editors(agent.root) == {"code-server": 4}, PATIENCE)
        agent.write("own.py", "print(own_mistake)\n")
        assert "half_typed" not in told("PostToolBatch", "own_mistake") + sandbox.hook(agent.root, "Stop")
        agent.write("own.py", "")
        agent.append("cart.py", "more = 4\n")
        told("PostToolBatch", r"unsaved changes to cart\.py")

        # Only VS Code checks CSS here.
        agent.append("look.css", "i { color: ; }\n")
        assert "look.css:2" not in told("PostToolBatch", r"look\.css:3:.*from the editor")
        assert "look.css" not in sandbox.hook(agent.root, "Stop")

        window.run("setTimeout(() => run('workbench.action.closeFolder'))")
        eventually(lambda: not sandbox.editors(agent.root))
    assert not (agent.root / "ran").exists()


@pytest.mark.parametrize("is_forced_on", [False, True])
def test_nothing_runs_in_a_folder_that_is_not_trusted(sandbox, agent, is_forced_on):
    sandbox.cli(*INSTALL)
    settings = {"extensions.supportUntrustedWorkspaces": {EXTENSION_ID: {"supported": True}} if is_forced_on else {}}
    with open_window(sandbox, agent.root, trusted=False, settings=settings) as window:
        assert not window.run("return vscode.workspace.isTrusted")
        script = """
            const extension = vscode.extensions.getExtension(id)
            await extension?.activate()
            return Boolean(extension)"""
        assert window.run(script, id=EXTENSION_ID) == is_forced_on
        assert not window.receivers()
        window.trust()
        eventually(lambda: sandbox.editors(agent.root), PATIENCE)


def test_installing_again_replaces_the_program_and_uninstalling_removes_it(sandbox, tmp_path):
    pack(tmp_path / "earlier.vsix", ["a Python that is gone"])
    sandbox.run("code-server", "--install-extension", tmp_path / "earlier.vsix")
    sandbox.cli(*INSTALL)
    [command] = sandbox.home.glob(".local/share/code-server/extensions/passive-lsp.*/command.json")
    assert json.loads(command.read_text())[-1] == "editor"
    assert "removed" in sandbox.cli("uninstall", *INSTALL[1:])
    assert EXTENSION_ID not in sandbox.run("code-server", "--list-extensions")
