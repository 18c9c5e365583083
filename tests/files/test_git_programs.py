"""Git runs no program that a repository names, and files with filters still get right results."""

import os
import shlex
import shutil
from types import SimpleNamespace

import pytest

from passive_lsp.files.git.history import History
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.tools.check import _texts_at

STALE = "touch -t 200101010000"  # Git must read a file whose time differs from the index's.


@pytest.fixture
def marker(tmp_path):
    """A program that only leaves a file behind, which must not be there at the end."""
    program = tmp_path / "marker"
    program.write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\nexit 1\n")
    program.chmod(0o755)
    yield program
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def old_git(tmp_path, monkeypatch):
    """The installed git, made to ignore what versions before 2.31 do not know."""
    (program := tmp_path / "old/git").parent.mkdir()
    program.write_text(
        "#!/bin/sh\nunset GIT_NO_LAZY_FETCH GIT_CONFIG_COUNT\n"
        'for word; do shift; case $word in safe.bareRepository=*) word=un.known=1;; esac; set -- "$@" "$word"; done\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def rot13(folder):
    """The blob has the size of the text. The branch `other` changes one file and deletes another."""
    folder.sh("git init -b main; for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done")
    folder.write({".gitattributes": "*.py filter=rot", "app/a.py": "ours", "app/b.py": "gone"}).commit()
    return folder.sh("git switch -c other; rm app/b.py").write({"app/a.py": "them"}).commit().sh("git switch main")


def check_results(folder, path="a.py"):
    folder.open().write({path: "new"}).check_scan({path: ("old", "new")})
    repository = Repository(folder.root)
    head = repository.commit_of("HEAD")
    repository.changed_since(head)
    repository.restamped()
    repository.difference(History(repository.folder).reflog()[0].commit, head)


def moves_of(scan):
    return {(move.is_commit, move.change.before, move.change.after) for move in scan.head_changes}


@pytest.mark.parametrize("kind", ["clean", "process"])
@pytest.mark.parametrize("driver", ["plain", "a=b", "A.b.c", ""])
def test_no_filter_runs(folder, marker, driver, kind):
    folder.write({"a.py": "old", ".gitattributes": f"*.py filter={driver}"}).commit()
    folder.sh(f"git config filter.{driver}.{kind} {marker}; git config filter.{driver}.required true; {STALE} a.py")
    folder.sh(f"git config {shlex.quote('filter.two words.clean')} {marker}")
    check_results(folder)


@pytest.mark.parametrize("scope", ["--global", "--file .git/included"])
def test_no_filter_of_another_scope_runs(folder, marker, scope, monkeypatch):
    folder.write({"a.py": "old", ".gitattributes": "*.py filter=x"}).commit()
    folder.sh(f"git config include.path included; git config {scope} filter.x.clean {marker}; {STALE} a.py")
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    check_results(folder)


def test_no_filter_of_a_submodule_runs(folder, marker):
    folder.write({"../lib/a.py": "old", "../lib/.gitattributes": "*.py filter=x"})
    folder.sh("cd ../lib; git init; git add -A; git commit -m lib").commit().sh('git submodule add "$PWD/../lib"')
    folder.commit().sh(f"cd lib; git config filter.x.clean {marker}; {STALE} a.py")
    check_results(folder, "lib/a.py")


def test_settings_in_the_environment_are_kept(folder, marker, monkeypatch):
    folder.write({"a.py": "old"}).commit().sh(f"git config filter.a=b.clean {marker}; chmod +x a.py")
    for name, value in {"COUNT": "1", "KEY_0": "core.fileMode", "VALUE_0": "false"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert Repository(folder.root).changed_since("HEAD") == set()


def test_git_is_not_asked_if_a_filter_stays_on(folder, marker, old_git):
    folder.write({"a.py": "old", ".gitattributes": "*.py filter=a=b"}).commit()
    folder.sh(f"git config filter.a=b.clean {marker}; {STALE} a.py")
    with pytest.raises(GitError):
        Repository(folder.root).clean_blobs()
    folder.open().write({"a.py": "new"}).check_scan({"a.py": ("old", "new")})


@pytest.mark.parametrize("key", ["core.fsmonitor", "diff.external", "diff.x.textconv", "diff.x.command", "core.pager"])
def test_no_monitor_or_diff_program_runs(folder, marker, key):
    folder.write({"a.py": "first", ".gitattributes": "*.py diff=x"}).commit().write({"a.py": "old"}).commit()
    check_results(folder.sh(f"git config {key} {marker}"))


def test_no_hook_runs(folder, marker):
    folder.write({"a.py": "old"}).commit().sh(f"mkdir -p .git/hooks; {STALE} a.py")
    check_results(
        folder.sh(f"for hook in post-index-change reference-transaction; do cp {marker} .git/hooks/$hook; done")
    )


def test_no_signature_is_checked(folder, marker):
    folder.write({"a.py": "old"}).commit().sh(
        "git cat-file commit HEAD | sed '/^committer/a\\\ngpgsig -----BEGIN PGP SIGNATURE-----' > ../signed;"
        "git update-ref HEAD $(git hash-object -w -t commit ../signed);"
        f"git config log.showSignature true; git config gpg.program {marker}"
    )
    check_results(folder)


@pytest.mark.parametrize(("url", "key", "start"), [(".", "remote.far.uploadpack", ""), ("::x", "alias.remote-", "!")])
def test_a_missing_object_is_not_fetched(folder, marker, old_git, url, key, start):
    folder.commit().sh(f"git config remote.far.promisor true; git config remote.far.url {url}")
    folder.sh(f"git config {key} '{start}{marker}'")
    assert Repository(folder.root).commit_of("1" * 40) is None


@pytest.mark.parametrize("below", ["app", "app/src"])
def test_a_folder_laid_out_as_a_git_directory_is_no_repository(folder, marker, old_git, below):
    folder.write({f"{below}/a.py": "old", "app/.gitattributes": "*.py filter=x"})
    folder.sh("cd app; git init; git add -A; git config core.worktree .; mv .git/* .; rmdir .git").commit()
    folder.sh(f"git config --file app/config filter.x.clean {marker}; {STALE} {below}/a.py")
    assert Repository.at(folder.root / below) is None
    folder.open(below).write({f"{below}/a.py": "new"}).check_scan({"a.py": ("old", "new")})


def test_the_earlier_text_of_a_filtered_file_is_not_its_blob(rot13):
    rot13.sh(f"{STALE} app/a.py; git add -A").open("app")
    rot13.write({"app/a.py": "mine"}).check_scan({"a.py": ("ours", "mine")})


@pytest.mark.parametrize("attribute", ["filter=lfs", "ident", "working-tree-encoding=ISO-8859-1"])
def test_only_unconverted_files_have_clean_blobs(folder, attribute):
    folder.write({".gitattributes": f"a.py {attribute}\nb.py text -filter", "a.py": "a", "b.py": "b"}).commit()
    assert Repository(folder.root).clean_blobs().keys() == {".gitattributes", "b.py"}


def test_git_brings_filtered_files(rot13):
    scan = rot13.open("app").sh("git switch other").scan()
    assert moves_of(scan) == {(False, "ours", "them"), (False, "gone", None)}


def test_an_edit_after_a_switch_is_not_brought(rot13):
    scan = rot13.open().sh("git switch other; printf edited > app/a.py").scan()
    assert moves_of(scan) == {(False, "gone", None)}


def test_a_commit_of_a_filtered_file_has_the_text_on_disk(rot13):
    assert moves_of(rot13.open().write({"app/a.py": "edited"}).commit().scan()) == {(True, "ours", "edited")}


def test_what_changed_since_a_commit_among_filtered_files(rot13):
    desk = SimpleNamespace(root=rot13.root / "app", router=SimpleNamespace(wants_listed_text=lambda _: True))
    rot13.sh(f"{STALE} .git/index")  # Git now doubts every entry, and compares content.
    assert _texts_at(desk, "HEAD") == ({}, [])
    rot13.write({"app/a.py": "mine", "app/c.py": "new"})
    assert _texts_at(desk, "HEAD") == ({"c.py": None}, ["a.py"])
