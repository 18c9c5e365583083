"""The scanner follows what git does not list, as inputs, and at a bounded cost."""

import os
import random
import shutil
import time
from types import SimpleNamespace

import pytest

from passive_lsp.core.edits import without_texts
from passive_lsp.files import content, inputs
from passive_lsp.system import file_times
from tests.support.agent import eventually

IGNORED = {".gitignore": "gen\nnode_modules\ntarget\n*_pb2.py\n", "main.py": ""}


def changed_inputs(scan):
    return {path: (change.before, change.after) for path, change in scan.changes.items() if path in scan.unlisted}


def test_an_input_has_its_earlier_text_but_is_no_file_of_the_project(project):
    tree = project(IGNORED | {"gen/deep/api.py": "one", "api_pb2.py": "one"})
    tree.write({"gen/deep/api.py": "two", "gen/new/more.py": "new"}).remove("api_pb2.py")
    assert changed_inputs(tree.scan()) == {
        "gen/deep/api.py": ("one", "two"),
        "gen/new/more.py": (None, "new"),
        "api_pb2.py": ("one", None),
    }
    assert set(tree.scanner.paths) == {".gitignore", "main.py"}
    assert tree.scanner.snapshot.get("gen/deep/api.py") is None


def test_generating_the_same_texts_again_changes_nothing(project):
    tree = project(IGNORED | {"gen/api.py": "one"})
    tree.remove("gen").write({"gen/api.py": "one"})
    assert not tree.scan().events


def test_the_exclude_setting_covers_inputs(project):
    tree = project(IGNORED | {"gen/api.py": "one"}, exclude=["gen/"])
    assert not tree.write({"gen/api.py": "two"}).scan().events


def test_a_link_to_a_folder_above_itself_is_not_entered(project):
    tree = project(IGNORED | {"gen/api.py": "one"})
    tree.sh("ln -s .. gen/up; ln -s loop gen/loop").write({"gen/api.py": "two"})
    assert changed_inputs(tree.scan()) == {"gen/api.py": ("one", "two")}


def test_an_install_is_no_change_of_inputs(project):
    tree = project(IGNORED | {"node_modules/pad/index.py": "one", "node_modules/.package-lock.json": "1"})
    assert changed_inputs(tree.write({"node_modules/pad/index.py": "two"}).scan())
    tree.write({"node_modules/pad/index.py": "three", "node_modules/.package-lock.json": "22"})
    assert not tree.scan().events


def test_a_replaced_package_is_a_change_without_texts_and_a_new_one_is_none(project):
    tree = project(IGNORED | {"node_modules/@shop/pad/package.json": '{"version": "1.0.0"}'})
    tree.remove("node_modules").write(
        {f"node_modules/{name}/package.json": '{"version": "2.0.0"}' for name in ("@shop/pad", "trim")}
    )
    assert list(tree.scan().changes.values()) == [without_texts("node_modules/@shop/pad.d.ts")]
    assert tree.scanner.is_input("node_modules/@shop/pad.d.ts")


def test_inputs_are_still_followed_after_the_watcher_is_made_anew(project):
    tree = project(IGNORED | {"gen/deep/api.py": "one"})
    scan_once_settled(tree)
    tree.write({".gitignore": IGNORED[".gitignore"] + "more\n"}).scan()
    assert changed_inputs(tree.write({"gen/deep/api.py": "two"}).scan()) == {"gen/deep/api.py": ("one", "two")}


def test_a_listed_folder_stays_followed_when_a_link_to_it_goes(project):
    tree = project(IGNORED | {"src/a.py": "one"}).sh("ln -s src gen")
    tree.scan()
    assert changed_inputs(tree.write({"src/a.py": "two"}).scan()) == {"gen/a.py": ("one", "two")}
    tree.sh("rm gen").scan()
    tree.write({"src/a.py": "three"}).check_scan({"src/a.py": ("two", "three")})


def test_a_file_that_a_limit_had_hidden_is_not_taken_for_new(project, monkeypatch):
    monkeypatch.setattr(inputs, "IN_PROJECT", inputs.Limits(folders=9, files=2, bulk=0))
    tree = project(IGNORED | {"gen/a.py": "a", "gen/b.py": "b", "gen/c.py": "c"})
    scan_once_settled(tree)
    assert changed_inputs(tree.remove("gen/a.py").scan()) == {"gen/a.py": ("a", None)}


def test_an_idle_scan_does_not_grow_with_installed_packages_or_build_caches(folder, monkeypatch):
    def looks_with(packages):
        files = {f"node_modules/p{n}/lib/m{m}.py": "" for n in range(packages) for m in range(3)}
        files |= {f"target/debug/d{n}/out.py": "" for n in range(packages)}
        folder.write(IGNORED | files | {"target/CACHEDIR.TAG": ""}).commit().open()
        scan_once_settled(folder)
        looks, stat = [], os.stat
        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", lambda path, **options: looks.append(path) or stat(path, **options))
            folder.scan()
        return len(looks)

    assert looks_with(30) == looks_with(300)


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_are_all_found(project, seed):
    tree, choose = project(IGNORED | {"gen/a/x.py": "0"}), random.Random(seed)
    folders = ["gen", "gen/a", "gen/b", "gen/a/c", "pkg", "pkg/gen"]

    def on_disk():
        files = (file for file in tree.root.rglob("*.py") if ".git" not in file.parts)
        return {file.relative_to(tree.root).as_posix(): file.read_text() for file in files}

    known = on_disk()
    for step in range(60):
        for _ in range(choose.randint(1, 3)):
            one, other = (tree.root / name for name in choose.sample(folders, 2))
            action = choose.random()
            if action < 0.7:
                tree.write({one / choose.choice(["x.py", "y.py", "z_pb2.py"]): str(step)})
            elif action < 0.85:
                shutil.rmtree(one, ignore_errors=True)
            elif one.exists() and other.parent.exists() and not (other.exists() or other.is_relative_to(one)):
                one.rename(other)
        for path, change in tree.scan().changes.items():
            assert change.before == known.pop(path, None), (step, path)
            known |= {} if change.after is None else {path: change.after}
        assert known == on_disk(), step


def test_a_new_input_is_found_where_ctime_is_the_birth(project, monkeypatch):
    """Wine moves `st_ctime` as Linux does, so this stands in for Windows."""

    def with_birth(stat):
        def look(*arguments, **options):
            status = stat(*arguments, **options)
            fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
            return SimpleNamespace(**fields | {"st_ctime_ns": 10**18 + 1})

        return look

    monkeypatch.setattr(file_times, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(content, "WINDOWS", True)
    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, with_birth(getattr(os, name)))
    tree = project(IGNORED | {"gen/a.py": "a"})
    scan_once_settled(tree)
    tree.write({"gen/b.py": "b", "c_pb2.py": "c"})
    assert changed_inputs(tree.scan()) == {"gen/b.py": (None, "b"), "c_pb2.py": (None, "c")}


def scan_once_settled(tree):
    """A file that has just been written is looked at again, since a second write could leave its stamp as it is."""
    newest = max(file_times.changed_at(file.lstat()) for file in tree.root.rglob("*"))
    eventually(lambda: time.time_ns() > newest + 10**8)
    assert not tree.scan().events
