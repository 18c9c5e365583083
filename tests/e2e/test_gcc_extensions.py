"""Code that only GCC accepts, on real clangd. GCC confirms each verdict."""

import json
import subprocess

import pytest

from tests.support.agent import places

NESTED = "int outer(int n) {\n  int inner(int m) { return m + n; }\n  return inner(1);\n}\n"
THREADS = "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }\n"


def started(project, files, command, **settings):
    agent = project({".gitignore": "compile_commands.json\n", **files})
    entry = {"directory": str(agent.root), "file": command.split()[-1], "command": command}
    agent.write("compile_commands.json", json.dumps([entry]))
    agent.compiles = lambda: subprocess.run([*command.split(), "-fsyntax-only"], cwd=agent.root).returncode == 0
    return agent.start(use=["clangd"], **settings).warmed()


@pytest.mark.parametrize("place", ["source", "header"])
@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        ("c", NESTED),
        ("c", THREADS),
        ("c", "int size(int n) {\n  struct { int a[n]; } s;\n  return sizeof s;\n}\n"),
        ("c", "int fits(int n) { return __builtin_add_overflow_p(n, 1, n); }\n"),
        ("cpp", "int fits(int n) { return __builtin_add_overflow_p(n, 1, n); }\n"),
        ("cpp", "int first(int n) {\n  int a[n] = {};\n  return a[0];\n}\n"),
    ],
)
def test_only_real_errors_are_told(project, place, suffix, code):
    agent = started(project, {"a.h": "\n", f"a.{suffix}": '#include "a.h"\n'}, f"gcc -fopenmp -c a.{suffix}")
    agent.append(path := "a.h" if place == "header" else f"a.{suffix}", code)
    assert agent.compiles()
    assert (agent.turn(), agent.stop()) == (None, None)

    agent.append(path, "\n\n\nint wrong(void) { return nowhere; }\n")
    assert not agent.compiles()
    assert agent.sees() == places(agent.stop()) == [f"{path}:{len(code.splitlines()) + 5}"]


def test_a_misspelt_function_holds_the_stop_though_an_older_gcc_leaves_it_to_the_linker(project):
    agent = started(project, {"a.c": THREADS}, "gcc -fopenmp -c a.c")
    agent.append("a.c", "int more(void) { return treads(); }\n")
    assert agent.sees() == ["a.c:3"]


def test_gcc_writes_nothing(project):
    flags = "-MD -MF a.d -MT a.o -Wp,-MMD,b.d -save-temps=cwd --coverage -fdump-tree-all -fstack-usage -o a.o"
    agent = started(project, {"a.c": "\n"}, f"gcc {flags} -c a.c")
    before = set(agent.root.iterdir())
    agent.append("a.c", NESTED)
    assert agent.turn() is None
    assert set(agent.root.iterdir()) == before


@pytest.mark.parametrize("is_trusted", [True, False])
def test_the_compiler_runs_only_in_a_trusted_folder(project, monkeypatch, tmp_path, is_trusted):
    (compiler := tmp_path / "own-gcc").write_text(f'#!/bin/sh\ntouch {tmp_path}/ran\nexec gcc "$@"\n')
    compiler.chmod(0o755)
    if not is_trusted:
        monkeypatch.delenv("PASSIVE_LSP_TRUSTED")
    agent = started(project, {"a.c": "\n"}, f"{compiler} -c a.c")
    agent.append("a.c", NESTED)
    assert (agent.turn() is None) == (tmp_path / "ran").exists() == is_trusted
