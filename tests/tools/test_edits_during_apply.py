"""An edit that someone makes while a change is being written is never lost, at whichever step it comes."""

import itertools
import os
import sys
from pathlib import Path

import pytest

from passive_lsp import ToolError
from passive_lsp.system import renames
from passive_lsp.system.state_dir import undo_record
from passive_lsp.tools import transaction
from passive_lsp.tools.plan import File, Plan
from tests.support.platforms import not_on_windows

BEFORE = {"a.py": "old a\n", "m.py": "old m\n", "moved.py": "old moved\n", "z.py": "old z\n"}
AFTER = {"a.py": "new\n", "m.py": "new\n", "target.py": "old moved\n", "z.py": "new\n"}
EDIT = "a person's line\n"
displaces_an_open_file = not_on_windows("an open file is written in place there, so later writes reach it")


class Crash(BaseException):
    pass


@pytest.fixture
def before_each_rename(monkeypatch):
    """`before_each_rename(act)` calls `act(step, source, target)` before each rename of the change."""
    real = {"rename": os.rename, "replace": os.replace, "renameat2": renames._renameat2}

    def install(act):
        steps, is_acting = itertools.count(), False

        def wrap(call):
            def wrapped(source, target, *flags):
                nonlocal is_acting
                if not is_acting:
                    is_acting = True
                    act(next(steps), Path(source), Path(target))
                    is_acting = False
                return call(source, target, *flags)

            return wrapped

        monkeypatch.setattr(Path, "rename", lambda path, to: wrap(real["rename"])(path, to) or to)
        monkeypatch.setattr(Path, "replace", lambda path, to: wrap(real["replace"])(path, to) or to)
        monkeypatch.setattr(renames, "_renameat2", wrap(real["renameat2"]))

    return install


def planned(root):
    root.mkdir()
    for name, text in BEFORE.items():
        (root / name).write_text(text)
    plan = Plan(root.resolve(), "")
    plan.move("moved.py", "target.py")
    for name in ("a.py", "m.py", "z.py"):
        plan.after[name] = File(b"new\n", plan._current(name).mode)
    return plan


def texts(root):
    return {file.name: file.read_text() for file in root.iterdir()}


def in_place(file):
    with file.open("a") as stream:
        stream.write(EDIT)


def by_rename(file):
    file.with_name("saving").write_text((file.read_text() if file.exists() else "") + EDIT)
    os.replace(file.with_name("saving"), file)  # noqa: PTH105 - Path's is being watched


def refusal(plan):
    try:
        transaction.apply(plan)
    except ToolError as error:
        return str(error)
    return None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exchanges two files atomically")
@pytest.mark.parametrize("save", [in_place, by_rename])
@pytest.mark.parametrize("name", ["m.py", "moved.py", "target.py"])
def test_a_save_before_any_rename_is_kept(tmp_path, before_each_rename, name, save):
    outcomes = set()
    for moment in itertools.count():
        plan = planned(root := tmp_path / str(moment))
        saved = []

        def save_once(step, *_, moment=moment, file=root / name, saved=saved):
            if step == moment:
                save(file)
                saved.append(file)

        before_each_rename(save_once)
        refused = refusal(plan)
        if not saved:
            break
        rest = BEFORE if refused else AFTER
        assert texts(root) == rest | {name: rest.get(name, "") + EDIT}
        assert not refused or (refused.startswith(name) and refused.endswith("Nothing was applied."))
        assert not undo_record(plan.root).exists()
        outcomes.add(bool(refused))
    assert True in outcomes and texts(root) == AFTER


@displaces_an_open_file
def test_a_write_through_a_file_that_was_open_before_the_swap_is_kept(tmp_path, before_each_rename):
    plan = planned(root := tmp_path / "project")
    with (root / "a.py").open("a", buffering=1) as editor:
        before_each_rename(lambda _, source, __: source.name == "moved.py" and editor.write(EDIT))
        assert refusal(plan) == "a.py: it changed while the change was being written. Nothing was applied."
    assert texts(root) == BEFORE | {"a.py": BEFORE["a.py"] + EDIT}


@displaces_an_open_file
def test_edits_of_both_the_old_and_the_new_text_are_kept_and_named(tmp_path, before_each_rename):
    plan = planned(root := tmp_path / "project")
    with (root / "a.py").open("a", buffering=1) as editor:
        before_each_rename(lambda _, old, __: old.name == "moved.py" and editor.write(EDIT) and in_place(root / "a.py"))
        message = refusal(plan)
    [copy] = root.glob("a.py.conflict-*")
    assert texts(root) == BEFORE | {"a.py": "new\n" + EDIT, copy.name: BEFORE["a.py"] + EDIT}
    assert "edited after it: a.py" in message and copy.name in message


@displaces_an_open_file
def test_a_displaced_edit_is_put_back_after_a_crash(tmp_path, before_each_rename, monkeypatch):
    plan = planned(root := tmp_path / "project")

    def edit_and_crash(_, source, __):
        if source.name == "moved.py":
            editor.write(EDIT)
            crashed.setattr(transaction, "_undo", lambda _: None)
            raise Crash

    with (root / "a.py").open("a", buffering=1) as editor, monkeypatch.context() as crashed, pytest.raises(Crash):
        before_each_rename(edit_and_crash)
        transaction.apply(plan)
    assert (root / "a.py").read_text() == "new\n"
    transaction.recover(plan.root)
    assert texts(root) == BEFORE | {"a.py": BEFORE["a.py"] + EDIT}


@pytest.mark.parametrize("edited", [None, "z.py", "target.py"])
def test_without_an_atomic_exchange_each_file_is_still_checked(tmp_path, before_each_rename, monkeypatch, edited):
    plan = planned(root := tmp_path / "project")
    pending = [edited] if edited else []
    before_each_rename(lambda _, __, target: target.name == "a.py" and pending and in_place(root / pending.pop()))
    monkeypatch.setattr(renames, "_renameat2", lambda *_: False)
    assert bool(refusal(plan)) == bool(edited)
    assert texts(root) == (BEFORE | {edited: BEFORE.get(edited, "") + EDIT} if edited else AFTER)
