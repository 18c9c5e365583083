"""What a scan finds. Each test runs with and without git."""

import os

import pytest

from passive_lsp.files.content import MAX_SOURCE_BYTES
from passive_lsp.files.inputs import Inputs
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.files.stat_tracker import StatTracker
from passive_lsp.system.spelling import as_on_disk
from tests.support.platforms import WINDOWS, ignoring_case, not_on_windows


def test_each_kind_of_edit_is_found_once(project):
    folder = project({"changed.py": "old", "deleted.py": "gone", "same.py": "same"})
    folder.write({"changed.py": "new", "sub/created.py": "born", "notes.txt": ""}).remove("deleted.py")
    scan = folder.check_scan(
        {"changed.py": ("old", "new"), "deleted.py": ("gone", None), "sub/created.py": (None, "born")}
    )
    assert scan.events == {
        "changed.py": FileEvent.CHANGED,
        "deleted.py": FileEvent.DELETED,
        "sub/created.py": FileEvent.CREATED,
        "notes.txt": FileEvent.CREATED,
    }
    assert folder.check_scan({}).events == {}


def test_a_touch_or_an_identical_rewrite_is_no_edit(project):
    folder = project({"a.py": "a", "b.py": "b", "empty.py": ""}).write({"new": "b"})
    for name in ("a.py", "empty.py"):
        os.utime(folder.root / name)
    (folder.root / "new").replace(folder.root / "b.py")
    assert folder.check_scan({}).events == {}


@not_on_windows("Windows keeps no time that shows such an edit")
def test_an_edit_that_keeps_size_and_time_is_found(project):
    folder = project({"a.py": "0"})
    status = (folder.root / "a.py").stat()
    for number in range(3):
        folder.write({"a.py": str(number + 1)})
        os.utime(folder.root / "a.py", ns=(status.st_atime_ns, status.st_mtime_ns))
        folder.check_scan({"a.py": (str(number), str(number + 1))})


@pytest.mark.parametrize("name", ["with space.py", "é.py" if WINDOWS else "é\n.py", "-dash.py"])
def test_odd_file_names(project, name):
    project({name: "old"}).write({name: "new"}).check_scan({name: ("old", "new")})


@not_on_windows("names on Windows are not bytes")
def test_a_file_whose_name_is_not_utf8_is_unreadable(project):
    name = os.fsdecode(b"\xff.py")
    scan = project({name: "old"}).write({name: "new"}).scan()
    assert "not valid UTF-8" in scan.unreadable[name]
    assert not scan.changes[name].known


@pytest.mark.parametrize(
    ("rules", "listed"),
    [
        ("build/", "a.py sub/b.py"),
        ("/*.py", "build/keep.py build/out.py sub/b.py"),
        ("build/*\n!build/keep.py", "a.py build/keep.py sub/b.py"),
        ("build/**\n!build/keep.py", "a.py build/keep.py sub/b.py"),
        ("build/\n!build/keep.py", "a.py sub/b.py"),
        ("*\n!*/\n!b.py", "sub/b.py"),
        ("\ufeffbuild\r\n!\r\nsub\r\n", "a.py"),
    ],
)
def test_ignore_rules_mean_what_they_mean_to_git(project, rules, listed):
    folder = project({".gitignore": rules} | dict.fromkeys(["a.py", "sub/b.py", "build/keep.py", "build/out.py"], ""))
    assert sorted(set(folder.scanner.paths) - {".gitignore"}) == listed.split()


def test_environments_nested_repositories_and_excluded_files_are_left_alone(project):
    folder = project({"a.py": ""}, exclude=["vendor/"])
    folder.write(dict.fromkeys(["node_modules/x.py", "tools/pyvenv.cfg", "tools/x.py", "vendor/x.py", "sub/x.py"], "x"))
    assert folder.sh("git init sub").check_scan({}, edited=["vendor/x.py"]).events == {}


def test_a_hint_covers_an_ignored_file_from_then_on(project):
    folder = project({".gitignore": "local.py", "local.py": "old"}).write({"local.py": "new"})
    folder.check_scan({})
    assert not folder.check_scan({"local.py": ("", "new")}, edited=["local.py"]).changes["local.py"].known
    folder.write({"local.py": "newer"}).check_scan({"local.py": ("new", "newer")})


def test_changing_ignore_rules_neither_creates_nor_deletes(project):
    folder = project({"shown.py": "shown", ".gitignore": "shown.py"})
    folder.write({".gitignore": "other.py"}).check_scan({})
    folder.write({"shown.py": "edited"}).check_scan({"shown.py": ("shown", "edited")})
    folder.write({".gitignore": "*.py"}).check_scan({})


def test_a_folder_renamed_along_with_a_change_of_ignore_rules_is_found(project):
    folder = project({"old/a.py": "a"}).rename("old", "new").write({".gitignore": "*.log"})
    folder.check_scan({"old/a.py": ("a", None), "new/a.py": (None, "a")})


@pytest.mark.parametrize(("old", "new"), [("shop/Cart.py", "shop/cart.py"), ("shop", "Shop")])
@pytest.mark.parametrize("was_edited", [False, True])
def test_a_rename_that_changes_only_letter_case_is_a_move(project, old, new, was_edited):
    before, after = "shop/Cart.py", "shop/Cart.py".replace(old, new)
    folder = project({before: "first" if was_edited else "text"})
    if was_edited:
        folder.write({before: "text"}).scan([before])
    folder.rename(old, new).check_scan({before: ("text", None), after: (None, "text")})
    assert list(folder.scanner.paths) == [after]
    assert folder.scanner.text(before) is None
    folder.write({after: "more"}).check_scan({after: ("text", "more")})


@ignoring_case
def test_a_name_gets_the_letter_case_of_the_disk(folder):
    folder.write({"Shop/cart.py": "", "Shop/till.py": ""})
    spelt = [as_on_disk(folder.root, path) for path in ("shop/CART.py", "Shop/cart.py", "shop/Gone.py")]
    assert spelt == ["Shop/cart.py", "Shop/cart.py", "Shop/Gone.py"]


def test_links_and_pipes_are_never_opened(project):
    folder = project({"a.py": "a"})
    folder.sh("mkfifo pipe.py; ln -s a.py link.py; ln -s nowhere broken.py; ln -s . loop; mkdir folder.py")
    assert folder.check_scan({}, edited=["pipe.py", "folder.py"]).events == {}


def test_big_and_binary_files_are_named_with_the_reason(project):
    folder = project({}).write({"big.py": b"#" * (MAX_SOURCE_BYTES + 1), "wide.py": "x".encode("utf-16")})
    assert folder.check_scan({}).unreadable == {
        "big.py": "larger than the limit of 4 MB",
        "wide.py": "binary, or saved as UTF-16 rather than UTF-8",
    }
    assert folder.check_scan({}).unreadable == {}


def test_a_byte_order_mark_goes_and_other_encodings_are_survived(project):
    project({"a.py": "\ufeffa\r\n"}).write({"a.py": b"caf\xe9"}).check_scan({"a.py": ("a\r\n", "caf\ufffd")})


def test_a_tracked_file_that_is_missing_for_a_moment_keeps_its_earlier_text(folder, monkeypatch):
    folder.write({"a.py": "old"}).commit().open()
    take = StatTracker.take

    def take_and_write(*arguments):
        found = take(*arguments)
        folder.write({"a.py": "new"})
        return found

    monkeypatch.setattr(StatTracker, "take", take_and_write)
    folder.sh("rm a.py").check_scan({"a.py": ("old", "new")})


def test_a_scan_that_fails_loses_no_event_of_a_folder(project, monkeypatch):
    def fail(*arguments, **options):
        raise OSError("the disk did not answer")

    tree = project({"a.py": "a", "old/b.py": "b"}).write({"new/c.py": "c"}).remove("old")
    with monkeypatch.context() as patch:
        patch.setattr(Inputs, "look", fail)
        with pytest.raises(OSError, match="did not answer"):
            tree.scan()
    assert tree.scan().folders == {"new": FileEvent.CREATED, "old": FileEvent.DELETED}
    assert tree.remove("new").scan().folders == {"new": FileEvent.DELETED}
