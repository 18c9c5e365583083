"""Runs the snippet of `docs/editor.md` in real Neovim, with real ty, the real daemon and the real hook."""

import os
import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from passive_lsp.core.editor.state import read_snapshot
from tests.editors.sandbox import Sandbox
from tests.editors.sent import Sent, digest, messages
from tests.support.agent import PATIENCE, eventually

pytestmark = pytest.mark.real

[SNIPPET] = re.findall(r"```lua\n(.*?)```", (Path(__file__).parents[2] / "docs/editor.md").read_text(), re.DOTALL)
INIT = """
vim.o.swapfile = false
vim.lsp.config("ty", { cmd = { "ty", "server" }, filetypes = { "python" }, root_markers = { ".git" } })
vim.lsp.enable("ty")
function Report(count, message)
  local found = vim.iter(vim.fn.range(count)):map(function() return { lnum = 0, col = 0, message = message } end)
  vim.diagnostic.set(vim.api.nvim_create_namespace("another plugin"), 0, found:totable())
end
"""
FILES = {
    "ty.toml": "",
    "passive-lsp.toml": "wait = 60\n",
    "price.py": "label = '\N{GRINNING FACE}' + nowhere\n",
    "cart.py": "total = 1\ncount = 2\nrest = 3\n",
    "flow.dsl": b"\xef\xbb\xbfstep one\r\n",
}


class Neovim:
    def __init__(self, sandbox, root):
        self.sandbox, self.root, self.sent = sandbox, root, Sent(root)
        self._socket = root.with_name("nvim")
        config = sandbox.home / ".config/nvim"
        (config / "plugin").mkdir(parents=True)
        (config / "plugin/passive-lsp.lua").write_text(SNIPPET)
        (config / "init.lua").write_text(INIT)
        recorder = sandbox.home / "passive-lsp"
        recorder.write_text(f'#!/bin/sh\ntee "$PWD.sent" | {shlex.quote(sys.executable)} -P -m passive_lsp "$@"\n')
        recorder.chmod(0o755)
        path = f"{sandbox.home}{os.pathsep}{sandbox.environment['PATH']}"
        self.process = sandbox.start("nvim", "--headless", "--listen", self._socket, cwd=root, PATH=path)
        eventually(self._socket.exists)

    def keys(self, keys):
        self.sandbox.run("nvim", "--headless", "--server", self._socket, "--remote-send", keys)

    def value(self, expression):
        return self.sandbox.run("nvim", "--headless", "--server", self._socket, "--remote-expr", expression)

    def hook(self, event):
        return self.sandbox.hook(self.root, event)


@pytest.fixture
def neovim(project, tmp_path):
    with closing(Sandbox(tmp_path)) as sandbox:
        started = Neovim(sandbox, project(FILES).root)
        started.hook("SessionStart")
        yield started
        if started.process.poll() is None:
            assert started.value("v:errmsg") == ""
        for snapshot in started.sent.all():
            read_snapshot(snapshot)


def test_open_files_are_told_until_neovim_ends(neovim):
    neovim.keys(":edit flow.dsl<CR>:edit cart.py<CR>jVj")
    told = eventually(lambda: re.search(r".*cart\.py:2-3.*", neovim.hook("UserPromptSubmit")), PATIENCE)[0]
    assert "flow.dsl" in told
    assert neovim.sandbox.editors(neovim.root) == {"Neovim": 2}
    neovim.value("timer_start(0, {-> execute('quitall')})")
    neovim.process.wait(PATIENCE)
    eventually(lambda: not neovim.sandbox.editors(neovim.root))


def test_the_agent_hears_of_unsaved_changes_and_not_of_a_persons_mistake(neovim):
    neovim.keys(":edit cart.py<CR>Oprint(half_typed)<Esc>")
    neovim.sent.until_file("cart.py", lambda file: file["dirty"])
    neovim.keys(":write<CR>:edit flow.dsl<CR>Atwo<Esc>")
    neovim.sent.until_file("flow.dsl", lambda file: file["dirty"])
    neovim.keys(":badd ty.toml<CR>0")  # Once the daemon has this, it has all that came before.
    eventually(lambda: neovim.sandbox.editors(neovim.root) == {"Neovim": 3}, PATIENCE)
    neovim.hook("UserPromptSubmit")
    (neovim.root / "flow.dsl").write_text("step 1\n")
    (neovim.root / "own.py").write_text("print(own_mistake)\n")
    told = neovim.hook("PostToolBatch")
    assert "own_mistake" in told
    assert "unsaved changes to flow.dsl" in told
    assert "half_typed" not in told + neovim.hook("Stop")
    assert sum(file["saved"] for file in neovim.sent.of("cart.py")) == 1


def test_writing_an_unchanged_buffer_or_a_copy_is_no_save(neovim):
    neovim.keys(":edit cart.py<CR>:write<CR>x:write copy.py<CR>u")
    neovim.sent.settled("cart.py")
    assert (neovim.root / "copy.py").exists()
    assert not any(file["saved"] for snapshot in neovim.sent.all() for file in snapshot["files"])


def test_tys_error_goes_only_with_the_text_that_it_is_about(neovim):
    neovim.keys(":edit price.py<CR>")
    [error] = neovim.sent.until_file("price.py", messages)["diagnostics"]
    assert (error["code"], error["range"]["start"]) == ("unresolved-reference", {"line": 0, "character": 15})
    (neovim.root / "price.py").write_bytes(mended := b"label = 1\n")
    neovim.keys(":checktime<CR>")
    neovim.sent.settled("price.py")
    assert not any(messages(file) for file in neovim.sent.of("price.py") if file["sha256"] == digest(mended))


def test_another_plugins_new_finding_reaches_the_agent_and_its_old_one_does_not(neovim):
    neovim.keys(":edit flow.dsl<CR>:lua Report(1, 'about the old text')<CR>")
    neovim.sent.settled("flow.dsl")
    eventually(lambda: "flow.dsl" in neovim.hook("UserPromptSubmit"), PATIENCE)
    (neovim.root / "flow.dsl").write_bytes(edited := b"step tree\n")
    neovim.keys(":checktime<CR>:edit cart.py<CR>")
    neovim.sent.settled("cart.py")
    assert "diagnostics" not in neovim.sent.until_file("flow.dsl", lambda file: file["sha256"] == digest(edited))
    neovim.keys(":buffer flow.dsl<CR>:lua Report(1, 'no such step')<CR>")
    assert "no such step" in eventually(lambda: neovim.hook("PostToolBatch"), PATIENCE)


def test_a_snapshot_stays_within_the_limits(neovim):
    neovim.keys(":for n in range(250) | execute 'badd' n .. '.txt' | endfor<CR>")
    neovim.keys(":edit flow.dsl<CR>:lua Report(500, ('é'):rep(5000))<CR>")
    assert len(neovim.sent.until_file("flow.dsl", messages)["diagnostics"]) == 500
    neovim.keys(":lua Report(5000, 'many')<CR>")
    neovim.sent.until_file("flow.dsl", lambda file: "diagnostics" not in file)
