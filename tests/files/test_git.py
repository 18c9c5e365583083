"""What git adds to a scan: earlier texts, submodules, and who brought a change."""

import pytest


def moves_of(scan):
    return [("commit" if m.is_commit else "move", m.change.before, m.change.after) for m in scan.head_changes]


def test_before_is_the_text_at_the_start_not_the_commit(folder):
    folder.write({"dirty.py": "committed", "staged.py": "committed", "assumed.py": "committed"}).commit()
    names = ["dirty.py", "staged.py", "assumed.py", "untracked.py"]
    folder.sh("git update-index --assume-unchanged assumed.py").write(dict.fromkeys(names, "the start"))
    folder.sh("git add staged.py").open().write(dict.fromkeys(names, "edited"))
    folder.check_scan(dict.fromkeys(names, ("the start", "edited")))


def test_line_ends_are_as_git_checked_them_out(folder):
    folder.write({"a.py": "a\nb\n"}).commit().sh("git config core.autocrlf true; rm a.py; git checkout a.py").open()
    folder.write({"a.py": "a\r\nB\r\n"}).check_scan({"a.py": ("a\r\nb\r\n", "a\r\nB\r\n")})


@pytest.mark.parametrize(("below", "path"), [("", "app/lib/a.py"), ("app", "lib/a.py")])
def test_a_submodule_is_part_of_the_workspace(folder, below, path):
    folder.sh("git init ../lib; cd ../lib; printf old > a.py; git add a.py; git commit -m lib")
    folder.commit().sh('git submodule add "$PWD/../lib" app/lib').commit().open(below)
    folder.write({"app/lib/a.py": "new"}).check_scan({path: ("old", "new")})


def test_a_workspace_in_an_ignored_folder_is_still_scanned(folder):
    folder.write({".gitignore": "scratch", "scratch/a.py": "old"}).commit().open("scratch")
    folder.write({"scratch/a.py": "new"}).check_scan({"a.py": ("old", "new")})


def test_the_scan_outlives_the_repository(folder):
    folder.write({"a.py": "old"}).commit().open().sh("rm -rf .git; printf new > b.py")
    assert folder.scan().changes["b.py"].after == "new"


def test_a_scan_writes_nothing(folder):
    index = folder.write({"a.py": "a"}).commit().sh("touch -t 200101010000 a.py").root / ".git/index"
    before = index.read_bytes()
    folder.open().check_scan({})
    assert index.read_bytes() == before


@pytest.mark.parametrize("command", ["git switch other", "git merge other", "git reset --hard other"])
def test_what_git_brings_from_other_commits_is_a_move(folder, command):
    folder.write({"app/a.py": "ours"}).commit().sh("git switch -c other").write({"app/a.py": "theirs"}).commit()
    folder.sh("git switch main").open("app").sh(command)
    assert moves_of(folder.check_scan({"a.py": ("ours", "theirs")})) == [("move", "ours", "theirs")]


def test_a_commit_is_own_work_and_a_stash_is_no_move(folder):
    folder.write({"a.py": "old"}).commit().open().write({"a.py": "new"}).commit()
    assert moves_of(folder.check_scan({"a.py": ("old", "new")})) == [("commit", "old", "new")]
    folder.write({"a.py": "newer"}).scan()
    assert moves_of(folder.sh("git stash").check_scan({"a.py": ("newer", "new")})) == []
