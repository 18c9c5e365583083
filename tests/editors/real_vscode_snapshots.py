"""What the extension sends from real VS Code. A recorder stands in for `passive-lsp editor`."""

import json
import sys
from contextlib import closing

import pytest

from passive_lsp.core.editor.state import read_snapshot
from passive_lsp.integrations.editors.vsix import pack
from tests.editors.sandbox import Sandbox
from tests.editors.sent import Sent, digest, messages
from tests.editors.window import open_window
from tests.support.agent import PATIENCE, eventually

pytestmark = pytest.mark.real

RECORDER = """
import os, sys
with open(os.getcwd() + ".sent", "ab", buffering=0) as record:
    for line in sys.stdin.buffer:
        record.write(line)
"""


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots")
    for name in ("my shop é", "second", "third"):
        (folder / name).mkdir()
    workspace = folder / "both.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": "my shop é"}, {"path": "second"}]}))
    with closing(Sandbox(folder)) as sandbox:
        pack(folder / "recording.vsix", [sys.executable, "-c", RECORDER])
        sandbox.run("code-server", "--install-extension", folder / "recording.vsix")
        with open_window(sandbox, folder / "my shop é", workspace=workspace) as opened:
            eventually(lambda: len(opened.receivers()) == 2, PATIENCE)
            yield opened


@pytest.fixture
def sent(window):
    window.close_all()
    record = Sent(window.root)
    yield record
    for snapshot in record.all():
        read_snapshot(snapshot)  # The real command would have taken each.


@pytest.fixture
def show(window):
    def write_and_open(name, content):
        (window.root / name).write_bytes(content)
        window.open(name)
        window.report(name)  # A file that nothing has checked takes longer to settle.
        return window.root / name

    return write_and_open


def test_tabs_and_the_selection(window, sent, show):
    first, second = show("first.txt", b"1\n"), show("second.txt", b"1\n2\n3\n4\n")
    snapshot = sent.until(lambda snapshot: snapshot.get("active") == {"path": str(second)})
    assert [file["path"] for file in snapshot["files"]] == [str(first), str(second)]
    window.select(3, 1, 1, 0)
    sent.until(lambda snapshot: snapshot["active"].get("lines") == [2, 4])
    window.select(1, 0, 3, 0)
    sent.until(lambda snapshot: snapshot["active"].get("lines") == [2, 3])
    window.command("workbench.action.files.newUntitledFile")
    assert len(sent.until(lambda snapshot: "active" not in snapshot)["files"]) == 2
    window.close_all()
    sent.until(lambda snapshot: snapshot == {"files": []})


def test_the_file_stays_active_beside_a_panel(window, sent, show):
    file = show("beside.txt", b"1\n2\n")
    window.run("vscode.window.createWebviewPanel('chat', 'Chat', vscode.ViewColumn.Beside)")
    eventually(lambda: window.run("return !vscode.window.activeTextEditor"))
    window.run("vscode.window.visibleTextEditors[0].selection = new vscode.Selection(1, 0, 1, 1)")
    sent.until(lambda snapshot: snapshot.get("active") == {"path": str(file), "lines": [2, 2]})


def test_a_save_is_reported_once(window, sent, show):
    show("typed.txt", b"old\n")
    sent.settled("typed.txt")
    window.type("new ")
    assert "diagnostics" not in sent.until_file("typed.txt", lambda file: file["dirty"])
    window.save()
    sent.until_file("typed.txt", lambda file: "diagnostics" in file and not file.get("saved"))
    [save] = [file for file in sent.of("typed.txt") if file.get("saved")]
    assert (save["sha256"], save["dirty"]) == (digest(b"new old\n"), False)


def test_a_save_is_reported_though_the_tab_closes_at_once(window, sent, show):
    show("closed.txt", b"old\n")
    window.type("new ")
    window.run("await run('workbench.action.files.save'); await run('workbench.action.closeActiveEditor')")
    eventually(lambda: any(file.get("saved") for file in sent.of("closed.txt")))
    sent.until(lambda snapshot: snapshot == {"files": []})


def test_a_notebook_is_reported_as_unsaved_and_as_saved(window, sent):
    file = window.root / "stock.ipynb"
    file.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": []}))
    script = """
        const notebook = await vscode.workspace.openNotebookDocument(vscode.Uri.file(path))
        await vscode.window.showNotebookDocument(notebook)
        const cell = new vscode.NotebookCellData(vscode.NotebookCellKind.Code, "half_typed", "python")
        const edit = new vscode.WorkspaceEdit()
        edit.set(notebook.uri, [vscode.NotebookEdit.insertCells(0, [cell])])
        await vscode.workspace.applyEdit(edit)"""
    window.run(script, path=str(file))
    sent.until_file("stock.ipynb", lambda file: file["dirty"])
    window.save()
    [save] = eventually(lambda: [file for file in sent.of("stock.ipynb") if file.get("saved")])
    assert save["sha256"] == digest(file.read_bytes())
    assert "half_typed" in file.read_text()


def test_more_tabs_than_the_limit_keep_the_active_one(window, sent, show):
    paths = [window.root / f"tab{number}.txt" for number in range(201)]
    for path in paths:
        path.touch()
    script = """
        const options = {background: true, preview: false}
        await Promise.all(paths.map((path) => run("vscode.open", vscode.Uri.file(path), options)))"""
    window.run(script, paths=list(map(str, paths)))
    last = str(show("last.txt", b""))
    snapshot = sent.until(lambda snapshot: snapshot.get("active") == {"path": last})
    assert len(snapshot["files"]) == 200
    assert last in [file["path"] for file in snapshot["files"]]
    window.command("workbench.action.closeAllEditors")


def test_saving_what_another_program_wrote_is_no_save(window, sent, show):
    file = show("theirs.txt", b"old\n")
    sent.settled("theirs.txt")
    file.write_bytes(b"the agent's\n")
    sent.settled("theirs.txt")
    window.save()
    window.type("x")
    sent.until_file("theirs.txt", lambda file: file["dirty"])
    window.command("undo")
    window.save()
    window.report("theirs.txt", "the end")
    sent.until_file("theirs.txt", messages)
    assert not any(file.get("saved") for file in sent.of("theirs.txt"))


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbfcaf\xc3\xa9\r\n", b"a\r\nb\nc\r", "caf\xe9\n".encode("utf-16"), b"caf\xe9\n", b""],
    ids=["bom", "mixed", "utf-16", "latin-1", "empty"],
)
def test_the_hash_is_of_the_bytes_on_disk(sent, show, content):
    name = f"{digest(content)}.txt"
    show(name, content)
    assert sent.settled(name)["sha256"] == digest(content)


def test_typescripts_old_error_never_goes_with_the_new_hash(window, sent, show):
    file = show("price.ts", b"export const price: number = 'free'\n")
    [error] = sent.until_file("price.ts", messages)["diagnostics"]
    assert (error["source"], error["code"], error["severity"]) == ("ts", "2322", 1)
    assert error["range"] == {"start": {"line": 0, "character": 13}, "end": {"line": 0, "character": 18}}
    mended = b"export const price: number = 0\n"
    file.write_bytes(mended)
    sent.settled("price.ts")
    assert not any(messages(file) for file in sent.of("price.ts") if file.get("sha256") == digest(mended))


def test_a_new_tab_is_not_called_clean_before_its_first_check(window, sent, show):
    (window.root / "unchecked.txt").touch()
    window.open("unchecked.txt")
    show("checked.txt", b"")
    sent.settled("checked.txt")
    first = next(snapshot for snapshot in sent.all() if any("diagnostics" in file for file in snapshot["files"]))
    assert ["diagnostics" in file for file in first["files"]] == [False, True]
    sent.settled("unchecked.txt")


def test_a_finding_that_is_not_checked_again_is_left_out(window, sent, show):
    file = show("slow.txt", b"old\n")
    window.report("slow.txt", "about the old text")
    sent.until_file("slow.txt", messages)
    file.write_bytes(b"new\n")
    eventually(lambda: window.text() == "new\n")
    script = """
        const uri = vscode.Uri.file(path)
        const found = new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), "about the new text")
        findings.set(uri, [...findings.get(uri), found])"""
    window.run(script, path=str(file))
    assert messages(sent.settled("slow.txt")) == ["about the new text"]


@pytest.mark.parametrize(("count", "text"), [(1000, "short"), (300, "\N{GRINNING FACE}" * 2000)], ids=["many", "long"])
def test_too_much_is_trimmed_and_errors_are_kept(window, sent, show, count, text):
    names = [f"{count}-{number}.txt" for number in range(3)]
    script = """
        const line = new vscode.Range(0, 0, 0, Number.MAX_VALUE)
        const found = Array.from({length: count}, () => new vscode.Diagnostic(line, "!" + text, 1))
        const error = new vscode.Diagnostic(line, "error")
        error.code = {value: 7, target: vscode.Uri.file(path)}
        findings.set(vscode.Uri.file(path), [...found.slice(1), error])"""
    for name in names:
        window.run(script, path=str(show(name, b"text\n")), count=count, text=text)
    snapshot = sent.until(lambda snapshot: sum("error" in messages(file) for file in snapshot["files"]) == 3)
    assert sum(len(file["diagnostics"]) for file in snapshot["files"]) > 100
    assert json.dumps(snapshot, ensure_ascii=False).encode(), "no character is cut in half"
    error = snapshot["files"][0]["diagnostics"][0]
    assert (error["code"], error["range"]["end"]["character"]) == ("7", 2**31 - 1)


def test_each_folder_has_a_process_and_hears_of_its_own_files(window, sent, show):
    second, third = (Sent(window.root.with_name(name)) for name in ("second", "third"))
    show("../second/other.txt", b"1\n")
    show("own.txt", b"1\n")
    sent.settled("own.txt")
    second.settled("other.txt")
    assert [len(folder.all()[-1]["files"]) for folder in (sent, second)] == [1, 1]
    assert "active" not in second.all()[-1]
    window.run("vscode.workspace.updateWorkspaceFolders(1, 1, {uri: vscode.Uri.file(path)})", path=str(third.root))
    eventually(third.all)
    eventually(lambda: {process.cwd() for process in window.receivers()} == {str(window.root), str(third.root)})


def test_a_process_that_dies_is_replaced_and_misses_no_save(window, sent, show):
    show("kept.txt", b"old\n")
    sent.settled("kept.txt")

    def kill():
        [process] = [process for process in window.receivers() if process.cwd() == str(window.root)]
        process.kill()
        eventually(lambda: not process.is_running())
        return Sent(window.root)

    kill().settled("kept.txt")
    later = kill()
    window.type("new ")
    window.save()
    eventually(lambda: any(file.get("saved") for file in later.of("kept.txt")))
