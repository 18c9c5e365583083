"""A refactoring keeps what a file has besides its text, or it is refused."""

import errno
import os
import struct
import subprocess
import sys

import pytest

from passive_lsp import ToolError
from passive_lsp.lsp.replies import read_workspace_edit
from passive_lsp.system import renames
from passive_lsp.tools import transaction
from passive_lsp.tools.file_swap import FileSwap
from passive_lsp.tools.plan import File, Plan
from tests.support.platforms import not_on_windows

pytestmark = not_on_windows("Wine makes no symbolic links, and has no owners or extended attributes")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Python reads extended attributes only on Linux")

USE = "from lib import total\n\ntotal(1)\n"
SHOP = {"pyproject.toml": "", "lib.py": "def total(net: int) -> int:\n    return net\n", "app/use.py": USE}
TOTAL = "lib.py:1:total"
DIES_AT_A_STEP = """
import itertools, os, sys
from pathlib import Path
from passive_lsp.tools import transaction
from passive_lsp.tools.plan import Plan

plan = Plan(Path(sys.argv[1]), "")
plan.move("app", "shop")
plan.after["lib.py"] = plan._current("lib.py")._replace(content=b"new")
plan.after["z.py"] = plan._current("z.py")._replace(content=b"new")
steps = itertools.count()

def die(event, arguments):
    is_step = event in ("os.rename", "os.remove") and not str(arguments[0]).endswith(".lock")
    if is_step and next(steps) == int(sys.argv[2]):
        os._exit(9)

sys.addaudithook(die)
transaction.apply(plan)
"""


def access_list(user):
    """The kernel's form of `user::rwx, user:USER:r--, group::r--, mask::r--, other::---`."""
    entries = [(0x01, 7, -1), (0x02, 4, user), (0x04, 4, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def decorate(*paths):
    for number, path in enumerate(paths, 1000):
        os.setxattr(path, "user.note", path.name.encode())
        os.setxattr(path, "system.posix_acl_access", access_list(number))
        if os.geteuid() == 0:
            os.chown(path, number, number + 100)


def attributes(*paths):
    def read(path):
        status = path.stat()
        return status.st_mode, status.st_uid, status.st_gid, {n: os.getxattr(path, n) for n in os.listxattr(path)}

    return list(map(read, paths))


def rewriting(root, *paths):
    plan = Plan(root, "")
    for path in paths:
        plan.after[path] = File(b"new\n", plan._current(path).mode)
    return plan


@pytest.mark.real
@pytest.mark.parametrize("server", ["ty", "pyright"])
@pytest.mark.parametrize("link", ["ln -s app/use.py main.py", "ln -s app alias"], ids=["file", "folder"])
def test_a_file_that_a_link_also_names_is_edited_once(project, server, link):
    agent = project(SHOP)
    agent.sh(link)
    answer = agent.use(server).chat.tools.rename(TOTAL, "subtotal", apply=True)
    assert (agent.root / "app/use.py").read_text() == USE.replace("total", "subtotal")
    assert (agent.root / link.split()[-1]).is_symlink()
    assert answer.text.splitlines() == [
        "Applied: Rename total to subtotal, in 2 files: app/use.py, lib.py.",
        "It fixed nothing, and broke nothing.",
    ]


def test_edits_under_two_names_must_agree(tmp_path):
    def planned(*edits):
        start = {"line": 0, "character": 0}
        changes = [
            {"textDocument": {"uri": (root / name).as_uri()}, "edits": [{"range": span, "newText": text}]}
            for name, text in edits
            for span in [{"start": start, "end": start}]
        ]
        return Plan(root, "").add(read_workspace_edit({"documentChanges": changes}, "utf-16"))

    root = tmp_path.resolve()
    (root / "a.py").write_text("x")
    (root / "b.py").symlink_to("a.py")
    assert planned(("a.py", "1"), ("b.py", "1"), ("a.py", "2"), ("b.py", "2")).after["a.py"].content == b"21x"
    with pytest.raises(ToolError, match="differently under each name"):
        planned(("a.py", "1"), ("b.py", "2"))


@pytest.mark.real
@pytest.mark.parametrize(
    ("link", "old"), [("../app/use.py", "app/use.py"), ("../app/use.py", "app"), ("../app", "app")]
)
def test_a_move_that_would_break_a_link_is_refused(project, contents, link, old):
    agent = project(SHOP)
    agent.sh(f"mkdir bin && ln -s {link} bin/run")
    before = contents(agent)
    with pytest.raises(ToolError, match="the link bin/run would lead nowhere"):
        agent.use("ty").chat.tools.rename_file(old, "moved.py" if "." in old else "moved", apply=True)
    assert contents(agent) == before


@pytest.mark.real
def test_a_file_moves_inside_a_folder_that_a_link_names(project):
    agent = project(SHOP)
    agent.sh("ln -s app alias")
    agent.use("ty").chat.tools.rename_file("app/use.py", "app/main.py", apply=True)
    assert (agent.root / "alias/main.py").read_text() == USE


@pytest.mark.real
@pytest.mark.parametrize("other", ["twin.py", "../deployed.py"])
@pytest.mark.parametrize("apply", [False, True])
def test_a_file_with_a_hard_link_is_neither_edited_nor_moved(project, contents, other, apply):
    agent = project(SHOP)
    os.link(agent.root / "app/use.py", agent.root / other)
    before, tools = contents(agent), agent.use("ty").chat.tools
    with pytest.raises(ToolError, match=r"app/use\.py: it has another name, a hard link"):
        tools.rename(TOTAL, "gross", apply=apply)
    with pytest.raises(ToolError, match="hard link"):
        tools.rename_file("app", "shop", apply=apply)
    assert contents(agent) == before
    assert (agent.root / other).samefile(agent.root / "app/use.py")


@linux_only
def test_a_hard_link_that_is_made_during_the_change_is_kept(project, monkeypatch):
    root, swap = project(SHOP).root, FileSwap.apply
    monkeypatch.setattr(FileSwap, "apply", lambda self: os.link(self.file, root / "twin.py") or swap(self))
    with pytest.raises(ToolError, match="Nothing was applied"):
        transaction.apply(rewriting(root, "app/use.py"))
    assert (root / "twin.py").samefile(root / "app/use.py")


@pytest.mark.real
@linux_only
def test_a_rename_and_a_move_keep_owner_mode_access_list_and_attributes(project):
    agent = project(SHOP)
    root, tools = agent.root, agent.use("ty").chat.tools
    decorate(root / "app/use.py", root / "app")
    os.setxattr(root, "system.posix_acl_default", access_list(2000))  # `lib.py` must not come to inherit it.
    before = attributes(root / "lib.py", root / "app/use.py", root / "app")
    tools.rename(TOTAL, "gross", apply=True)
    tools.rename_file("app", "shop", apply=True)
    assert "gross" in (root / "shop/use.py").read_text()
    assert attributes(root / "lib.py", root / "shop/use.py", root / "shop") == before


@linux_only
def test_a_change_is_refused_if_an_attribute_cannot_be_kept(project, contents, monkeypatch):
    def forbid(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    agent = project(SHOP)
    decorate(agent.root / "lib.py")
    before = contents(agent)
    monkeypatch.setattr(os, "setxattr", forbid)
    with pytest.raises(ToolError, match=r"lib\.py: its owner, access list or extended attributes cannot be kept"):
        transaction.apply(rewriting(agent.root, "app/use.py", "lib.py"))
    assert contents(agent) == before


@linux_only
@pytest.mark.parametrize("is_atomic", [True, False])
def test_an_undo_keeps_them(project, monkeypatch, is_atomic):
    root = project(SHOP).root
    decorate(root / "app/use.py")
    before = attributes(root / "app/use.py")
    if not is_atomic:
        monkeypatch.setattr(renames, "_renameat2", lambda *_: False)
    monkeypatch.setattr(FileSwap, "finish", lambda _: False)
    with pytest.raises(ToolError, match="Nothing was applied"):
        transaction.apply(rewriting(root, "app/use.py"))
    assert ((root / "app/use.py").read_text(), attributes(root / "app/use.py")) == (USE, before)


@pytest.mark.exhaustive
@linux_only
def test_recovery_from_a_crash_at_any_step_keeps_them(project, contents):
    agent = project(SHOP | {"z.py": ""})
    paths = [agent.root / name for name in ("app", "app/use.py", "lib.py", "z.py")]
    decorate(*paths)
    before, step = (contents(agent), attributes(*paths)), 0
    while subprocess.run([sys.executable, "-c", DIES_AT_A_STEP, agent.root, str(step)]).returncode == 9:
        transaction.recover(agent.root)
        assert (contents(agent), attributes(*paths)) == before
        step += 1
    assert step > 10
    assert attributes(agent.root / "shop", agent.root / "shop/use.py", *paths[2:]) == before[1]
