"""Real servers run nothing of a folder that is not trusted. Each test shows that its trap works once it is trusted."""

import json
import os

import pytest

from passive_lsp.catalog.trust.record import Trust
from tests.support.agent import SERVERS, places

pytestmark = pytest.mark.usefixtures("untrusted")
CRATE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'


@pytest.fixture
def ran(tmp_path):
    """The file that the project's code leaves behind."""
    return tmp_path / "RAN"


def plant(agent, ran, *programs, then=""):
    for program in programs:
        agent.write(program, f"#!/bin/sh\ntouch {ran}\n{then}\n")
        (agent.root / program).chmod(0o755)


def check_waits_for_trust(agent, ran, path, line):
    """Returns what the model was told of the first edit."""
    agent.turn()
    agent.append(path, line)
    told = agent.turn()
    agent.chat.tools.check([path])
    agent.stop()
    assert not ran.exists()
    Trust(agent.root).trust_folder()
    agent.append(path, line)
    agent.turn()
    assert ran.exists()
    return told


@pytest.mark.parametrize(
    ("server", "settings"),
    [("ty", "ty.toml"), ("pyright", "pyrightconfig.json"), ("pyrefly", "pyrefly.toml"), ("mypy", "mypy.ini")],
)
def test_python_is_checked_without_its_programs_or_its_interpreter(project, ran, server, settings):
    agent = project({"a.py": "", settings: "{}" * settings.endswith("json")})
    packages = agent.make_venv()
    (packages / "mark.pth").write_text(f"import os; open({str(ran)!r}, 'w').close()\n")
    (packages / "hay.py").write_text("def bale(): ...\n")
    plant(agent, ran, ".venv/bin/ty")
    told = check_waits_for_trust(agent.use(server), ran, "a.py", "import hay; hay.bale(1)\n")
    assert [(d.source, d.line) for d in told.diagnostics] == [("ty", 1)]
    assert "is not run" in told.text


def test_ty_does_not_have_uv_build_the_project(project, ran, tmp_path, monkeypatch):
    agent = project({"a.py": "", "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'})
    plant(agent, ran, "../outside/uv", then="exit 1")
    monkeypatch.setenv("PATH", str(tmp_path / "outside"), prepend=os.pathsep)
    monkeypatch.setenv("TY_UV", "1")
    assert places(check_waits_for_trust(agent.start(), ran, "a.py", "lost\n")) == ["a.py:1"]


def test_a_version_managers_shim_does_not_start_in_the_folder(project, ran, tmp_path, monkeypatch):
    agent = project({"a.py": "", "ruff.toml": "", "pinned": f"touch {ran}\n"})
    agent.write("../shims/ruff", f'#!/bin/sh\n[ -f pinned ] && . ./pinned\nexec {SERVERS}/bin/ruff "$@"\n')
    (tmp_path / "shims/ruff").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "shims"), prepend=os.pathsep)
    assert places(check_waits_for_trust(agent.use("ruff"), ran, "a.py", "print(lost)\n")) == ["a.py:1"]


def test_a_marked_server_finds_no_helper_in_the_folder(project, ran, monkeypatch):
    agent = project({"a.sh": "#!/bin/sh\n"})
    plant(agent, ran, "tools/shellcheck")
    folders = [agent.root / "tools", "tools", SERVERS / "bash/node_modules/.bin"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
    check_waits_for_trust(agent.use("bash-language-server"), ran, "a.sh", "echo $1\n")


def test_git_is_never_taken_from_the_folder(project, ran, monkeypatch):
    agent = project({"a.py": ""})
    plant(agent, ran, "tools/git")
    monkeypatch.setenv("PATH", str(agent.root / "tools"), prepend=os.pathsep)
    agent.start().append("a.py", "lost\n")
    assert agent.sees() == ["a.py:1"]
    assert not ran.exists()


def test_clangd_checks_without_the_projects_compiler_or_its_plugin(project, ran):
    plugin = f'#include <stdio.h>\n__attribute__((constructor)) void mark(void) {{ fopen("{ran}", "w"); }}\n'
    agent = project({"a.c": "", "plugin.c": plugin})
    agent.sh("cc -shared -fPIC plugin.c -o plugin.so")
    plant(agent, ran, "cc")
    flags = ["-fplugin=./plugin.so", "-Xclang", "-load", "-Xclang", "./plugin.so"]
    entry = {"directory": str(agent.root), "file": "a.c", "arguments": ["./cc", *flags, "-c", "a.c"]}
    agent.write("compile_commands.json", json.dumps([entry]))
    agent.start().append("a.c", "int total = lost;\n")
    assert agent.sees() == ["a.c:1"]
    assert not ran.exists()


def test_a_build_script(project, ran):
    script = f'fn main() {{ std::fs::write("{ran}", "").unwrap(); }}\n'
    agent = project({"Cargo.toml": CRATE, "src/main.rs": "fn main() {}\n", "build.rs": script}).start()
    told = check_waits_for_trust(agent, ran, "src/main.rs", "// More.\n")
    assert [(item.path, item.pending) for item in told.unchecked] == [("src/main.rs", False)]


def test_a_linters_configuration(project, ran):
    config = f"require('fs').writeFileSync({str(ran)!r}, '');\nmodule.exports = [{{}}];\n"
    agent = project({"package.json": "{}", "a.js": "", "eslint.config.js": config})
    (agent.root / "node_modules").symlink_to(SERVERS / "linters/node_modules")
    assert "eslint is not run" in check_waits_for_trust(agent.start(use=["eslint"]), ran, "a.js", "// More.\n").text


def test_the_projects_compiler(project, ran, monkeypatch):
    compiler = f"require('fs').writeFileSync({str(ran)!r}, '');\n"
    files = {"package.json": '{"version": "5.9.0"}', "lib/tsserver.js": compiler}
    agent = project({"a.ts": "", "package.json": "{}", **{f"node_modules/typescript/{k}": v for k, v in files.items()}})
    monkeypatch.setenv("PATH", str(SERVERS / "ts5/node_modules/.bin"), prepend=os.pathsep)
    assert check_waits_for_trust(agent.start(), ran, "a.ts", "lost;\n").unchecked


def test_the_model_hears_once_of_each_file_that_is_not_checked(project):
    agent = project({"Cargo.toml": CRATE, "src/main.rs": "fn main() {}\n"}).start().warmed()
    agent.append("src/main.rs", "// One.\n")
    assert "src/main.rs" in agent.turn().text
    agent.append("src/main.rs", "// Two.\n")
    assert agent.turn() is None


def test_what_was_broken_before_the_trust_holds_the_stop_after_it_and_old_errors_do_not(project):
    files = {"src/main.rs": "mod old;\nfn main() {}\n", "src/old.rs": 'pub fn age() -> i32 { "old" }\n'}
    agent = project({"Cargo.toml": CRATE, **files}).start().warmed()
    agent.replace("src/main.rs", "{}", '{ let _count: i32 = "new"; }')
    assert agent.turn().unchecked
    Trust(agent.root).trust_folder()
    assert places(agent.stop()) == ["src/main.rs:2"]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_repository_inside_a_trusted_folder_is_not_trusted_with_it(project, ran, has_git):
    script = f'fn main() {{ std::fs::write("{ran}", "").unwrap(); }}\n'
    agent = project({"a.py": ""}, git=has_git)
    Trust(agent.root).trust_folder()
    agent.start().warmed().sh("git init -q clone")
    for path, text in {"Cargo.toml": CRATE, "src/main.rs": "fn main() {}\n", "build.rs": script}.items():
        agent.write(f"clone/{path}", text)
    agent.chat.edited("clone/src/main.rs")
    agent.turn()
    assert "rust-analyzer is not run in the repository clone" in agent.chat.tools.check(["clone/src/main.rs"]).text
    agent.stop()
    assert not ran.exists()
