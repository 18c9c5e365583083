"""Whatever a command writes on the copy of the earlier project stays in the copy, and goes with it."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from passive_lsp.files import project_copy
from passive_lsp.files.project_copy import ProjectCopy, TooLargeToCopy
from passive_lsp.languages import LANGUAGES
from passive_lsp.system import read_only
from passive_lsp.system.state_dir import state_folder
from tests.support import samples
from tests.support.agent import SERVERS
from tests.support.platforms import not_on_windows

pytestmark = not_on_windows("the tests run a POSIX shell, and Wine makes no symbolic links")
needs_namespaces = pytest.mark.skipif(not read_only.is_available(), reason="this system allows no mount namespace")

FILES = {
    ".gitignore": "build\nnode_modules\n.venv\n*.log\n",
    "src/a.x": "new\n",
    "deps.lock": "pinned\n",
    "docs/index.md": "text\n",
    "build/deep/a.out": "new\n",
    "run.log": "first\n",
    "node_modules/left/index.js": "",
    "node_modules/.cache/tool/state": "warm\n",
    "node_modules/.tmp/app.tsbuildinfo": "{}",
    "node_modules/.generated/client.js": "",
    "packages/ui/node_modules/.cache/state": "warm\n",
    "packages/ui/dist/index.js": "",
    "tools/helper.py": "",
    ".venv/pyvenv.cfg": "",
    ".venv/lib/installed.py": "",
}
WRITES = {
    "overwrite": "echo x > build/deep/a.out; echo x > deps.lock; echo x > docs/index.md",
    "append": "echo x >> run.log",
    "new files": "echo x > build/b.out; echo x > src/a.o; echo x > docs/new",
    "empty a folder": "rm -r build/*",
    "delete a folder": "rm -r build/ docs/",
    "mode and time": "chmod +x deps.lock; touch run.log",
    "bytecode": f"PYTHONPATH=tools:.venv/lib {sys.executable} -c 'import helper, installed'",
    "caches": "cd node_modules; mkdir -p .cache/tool; echo x | tee .cache/tool/state .tmp/app.tsbuildinfo",
    "generated package": "echo x > node_modules/.generated/client.js",
    "workspace package": "cd node_modules/ui; echo x | tee dist/index.js node_modules/.cache/state",
    "relative link": "echo x > docs/out/deep/a.out",
    "absolute link": "echo x > docs/whole/deep/a.out",
    "link through an alias": "echo x > docs/aliased/deep/a.out",
    "link to the folder above": 'echo x > "docs/up/$(basename "$PWD")/run.log"',
    "git": "git status; git add -A; git update-index --refresh",
    "variable": 'echo x > "$OUT/deep/a.out"; echo x > "$ALIASED/run.log"',
    "whole path": 'echo x > "ROOT/run.log"; cd "ROOT" && echo x > deps.lock',
}


def state_of(root):
    def state(path):
        status = path.lstat()
        time = ".git/objects/" not in path.as_posix() and status.st_mtime_ns  # Git marks an object as still in use.
        return status.st_mode, time, stat.S_ISREG(status.st_mode) and path.read_bytes()

    return {
        path: state(path)
        for folder, inner, names in os.walk(root)
        for path in map(Path(folder).joinpath, inner + names)
    }


@pytest.fixture
def run_on_copy():
    """Runs a shell command on a copy, and checks that all below *watched* is as it was."""

    def run(root, script, sources=("src/a.x",), earlier=(), watched=None, **variables):
        before, copy = state_of(watched or root), ProjectCopy(root, LANGUAGES.places)
        try:
            copy.fill(sources, dict(earlier))
            copy.add_repository()
            env = os.environ | variables
            command = copy.command([shutil.which("sh"), "-ec", script])
            done = subprocess.run(command, cwd=copy.root, env=env | copy.variables(env), capture_output=True, text=True)
        finally:
            copy.remove()
        assert state_of(watched or root) == before
        assert not list((state_folder(root) / "copies").iterdir())
        return done

    return run


@pytest.fixture
def unprotected(monkeypatch):
    """As on macOS and Windows, and in most containers."""
    monkeypatch.setattr(read_only, "is_available", lambda: False)


@pytest.mark.parametrize("script", WRITES.values(), ids=WRITES)
def test_usual_writes_succeed_and_stay_in_the_copy(project, run_on_copy, unprotected, monkeypatch, tmp_path, script):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    root, alias = project(FILES).root, tmp_path / "alias"
    alias.symlink_to(root)
    links = {"docs/out": "../build", "docs/whole": root / "build", "docs/aliased": alias / "build", "docs/up": "../.."}
    for name, target in (links | {"node_modules/ui": "../packages/ui"}).items():
        (root / name).symlink_to(target)
    script = script.replace("ROOT", str(root))
    done = run_on_copy(root, script, earlier={"src/a.x": "old\n"}, OUT=str(root / "build"), ALIASED=str(alias))
    assert done.returncode == 0, done.stderr


def test_a_project_below_the_top_of_its_repository_gets_an_index_of_its_own(project, run_on_copy, unprotected):
    top = project({"app/src/a.x": "", "node_modules/.cache/state": ""}).root
    script = "echo x > src/a.x; git add src; git ls-files; echo x > ../node_modules/.cache/state"
    assert run_on_copy(top / "app", script, watched=top).stdout == "src/a.x\n"


def test_only_the_projects_own_paths_are_led_into_the_copy(project):
    root = project(FILES).root
    copy = ProjectCopy(root, LANGUAGES.places)
    copy.fill([], {})
    led = ["{}", "{}/", "-I{}/src", "--out={}/build", "/bin:{}/tools", "file://{}/src", "cd '{}' && make"]
    kept = [f"{root}-other/a", f"/backup{root}/a", f"{root}/.venv/lib", f"{root}/node_modules/left/index.js"]
    words = copy.command(["sh", *(word.format(root) for word in led), *kept])
    assert words[words.index("sh") + 1 :] == (*(word.format(copy.root) for word in led), *kept)
    copy.remove()


@needs_namespaces
@pytest.mark.parametrize("path", ["node_modules/left/index.js", ".venv/lib/new.py", "$(cat where)/run.log", "out/a"])
def test_what_is_shared_is_read_only(project, run_on_copy, tmp_path, path):
    agent = project(FILES)
    agent.write("where", str(agent.root))
    (tmp_path / "elsewhere").mkdir()
    (agent.root / "out").symlink_to(tmp_path / "elsewhere")
    assert "Read-only file system" in run_on_copy(agent.root, f'echo x > "{path}"', LC_ALL="C").stderr
    assert not list((tmp_path / "elsewhere").iterdir())


@needs_namespaces
def test_a_folder_past_the_limit_can_be_read_and_the_rest_written(project, run_on_copy, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_BYTES", 1000)
    root = project(FILES | {"data/large": "x" * 1001}).root
    done = run_on_copy(root, "echo x > build/deep/a.out; wc -c < data/large; echo x > data/large")
    assert (done.stdout.strip(), bool(done.returncode)) == ("1001", True)


@needs_namespaces
def test_files_of_keys_can_be_read_but_are_not_stored(project, run_on_copy):
    root = project(FILES | dict.fromkeys([".env", "build/credentials.json"], "MADE_UP\n")).root
    done = run_on_copy(root, "cat .env build/credentials.json; find . -type f -exec grep -l MADE_UP {} + || true")
    assert done.stdout == "MADE_UP\n" * 2


@pytest.mark.parametrize("writable", [True, False])
def test_a_source_that_is_a_link_shows_the_earlier_text(project, writable):
    agent = project(FILES)
    agent.sh("mkdir bin && ln -s ../src/a.x bin/b.x")
    copy = ProjectCopy(agent.root, LANGUAGES.places)
    copy.fill(["src/a.x", "bin/b.x"], {"src/a.x": "old\n"}, writable=writable)
    assert (copy.root / "bin/b.x").read_text() == "old\n"
    copy.remove()


def test_where_it_cannot_be_protected_there_is_no_copy_for_a_checker_that_writes(project, unprotected, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_BYTES", 1000)
    copy = ProjectCopy(project(FILES | {"data/large": "x" * 1001}).root, LANGUAGES.places)
    with pytest.raises(TooLargeToCopy, match="with data it has"):
        copy.fill(["src/a.x"], {})
    copy.fill(["src/a.x"], {}, writable=False)
    assert (copy.root / "data/large").is_file()
    copy.remove()


def test_installed_packages_and_caches_do_not_count_towards_the_limit(project, run_on_copy, unprotected, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_BYTES", 1000)
    large = ["node_modules/left/a", "node_modules/@s/p/a", "node_modules/.pnpm/a", ".venv/a", "target/a"]
    root = project(FILES | dict.fromkeys(large, "x" * 1001) | {"target/CACHEDIR.TAG": ""}).root
    assert run_on_copy(root, f"cat {' '.join(large[:-1])}; echo x > target/a").returncode == 0


BUILDS = {
    "tsc -b": (
        {
            "tsconfig.json": json.dumps(
                {
                    "compilerOptions": {"outDir": "dist", "composite": True, "types": []}
                    | {"tsBuildInfoFile": "node_modules/.tmp/app.tsbuildinfo"},
                    "include": ["src"],
                }
            )
        },
        f"{SERVERS}/ts5/node_modules/.bin/tsc -b",
        ("src/a.ts", "export const a: string = '';\n", "export const a: string = 1;\n"),
    ),
    "eslint": (
        {"eslint.config.mjs": "export default [{ rules: { 'no-undef': 'error' } }];\n"},
        f"{SERVERS}/linters/node_modules/.bin/eslint --cache --cache-location node_modules/.cache/eslint/ src",
        ("src/a.js", "1;\n", "lost;\n"),
    ),
    "mypy": ({}, f"{sys.executable} -m mypy src", ("src/a.py", "a: str = ''\n", "a: str = 11\n")),
    "ruff": ({"ruff.toml": ""}, "ruff check src", ("src/a.py", "a = 1\n", "lost\n")),
    "cargo": (
        {"Cargo.toml": samples.RUST.files["Cargo.toml"]},
        "cargo check --offline",
        ("src/lib.rs", "pub const A: u8 = 1;\n", "pub const A: u8 = lost;\n"),
    ),
    "go": (
        {"go.mod": "module a\n\ngo 1.18\n"},
        "go build -o bin/a ./src",
        ("src/a.go", "package main\n\nfunc main() {}\n", "package main\n\nfunc main() { lost() }\n"),
    ),
    "make": (
        {"Makefile": "build/a: src/a.x\n\tmkdir -p build; cp $< $@; ! grep -H lost $<\n"},
        "make",
        ("src/a.x", "fine\n", "lost\n"),
    ),
}


@pytest.mark.parametrize(("files", "command", "source"), BUILDS.values(), ids=BUILDS)
def test_a_real_build_judges_the_earlier_text_and_leaves_its_output_alone(
    project, run_on_copy, unprotected, files, command, source
):
    path, sound, broken = source
    agent = project(files | {path: sound})
    agent.sh(command)
    assert run_on_copy(agent.root, command, [path], {path: sound + "\n"}).returncode == 0
    done = run_on_copy(agent.root, command, [path], {path: broken})
    assert done.returncode != 0 and path in done.stdout + done.stderr


def test_a_checking_command_tells_old_from_new_and_keeps_the_present_output(project):
    agent = project({".gitignore": "build\n", "a.x": "BAD old\n", "build/a.out": ""})
    script = f'cp a.x build/a.out; cp a.x "{agent.root}/build/b.out"; cp a.x "$OUT"; ! grep -Hn BAD a.x'
    entry = {"command": ["sh", "-c", script], "languages": {".x": "x"}, "env": {"OUT": f"{agent.root}/build/c.out"}}
    entry["output"] = r"^(?P<path>[^:]+):(?P<line>\d+):(?P<message>.*)"
    agent.start(servers={"build": entry}, warm=False).append("a.x", "BAD new\n")
    assert agent.sees() == ["a.x:2"]
    assert [file.read_text() for file in (agent.root / "build").iterdir()] == ["BAD old\nBAD new\n"] * 3


def test_a_copy_is_private_and_that_of_a_killed_process_goes_at_the_next_start(project):
    agent, script = project(FILES), "from passive_lsp.files.places import Places\n"
    script += "copy = ProjectCopy(Path.cwd(), Places()); copy.fill([], {}); print(copy.root); input()"
    imports = "from pathlib import Path; from passive_lsp.files.project_copy import ProjectCopy"
    command = [sys.executable, "-u", "-c", f"{imports}; {script}"]
    with subprocess.Popen(command, cwd=agent.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        copied = Path(owner.stdout.readline().strip())
        [folder] = (state_folder(agent.root) / "copies").iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        agent.start(warm=False).close()
        assert (copied / "run.log").is_file()
        (copied / "build").chmod(0o500)
        owner.kill()
    before = state_of(agent.root)
    project({"other.txt": ""}).start(warm=False)
    assert not folder.exists()
    assert state_of(agent.root) == before
