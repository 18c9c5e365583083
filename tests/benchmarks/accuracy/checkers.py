"""Asks each server's batch checker about every state of a project, and keeps the answers on disk."""

import inspect
import json
import os
import random
import re
import sys
import tomllib
from pathlib import Path

from attrs import asdict, evolve

from tests.benchmarks.accuracy import edits
from tests.benchmarks.common import downloads
from tests.benchmarks.common.judge import Finding, Verdict
from tests.benchmarks.common.shell import HOME, digest, run
from tests.support.install_servers import CACHE, debian_libraries

TY = Path(sys.executable).with_name("ty")


def ty(root):
    output = run(TY, "check", "--python=.venv", "--output-format=concise", cwd=root, statuses=(0, 1)).stdout
    return _parse(r"(\S+):(\d+):(\d+): (error|warning)\[([\w-]+)\] (.*)", output), []


def pyright(root, program="pyright"):
    output = run(program, "--outputjson", "--pythonpath", root / ".venv/bin/python", cwd=root, statuses=(0, 1)).stdout
    return [
        Finding(
            Path(item["file"]).relative_to(root).as_posix(),
            *(item["range"]["start"][part] + 1 for part in ("line", "character")),
            *(item["severity"], item.get("rule", ""), item["message"]),
        )
        for item in json.loads(output)["generalDiagnostics"]
        if item["severity"] in ("error", "warning")
    ], []


def basedpyright(root):
    return pyright(root, "basedpyright")


def pyrefly(root):
    options = ("--output-format=json", "--min-severity=warn", "--python-interpreter-path=.venv/bin/python")
    output = run("pyrefly", "check", *options, cwd=root, statuses=(0, 1)).stdout
    severities = {"error": "error", "warn": "warning"}
    return [
        Finding(e["path"], e["line"], e["column"], severities[e["severity"]], e["name"], e["description"])
        for e in json.loads(output)["errors"]
    ], []


def mypy(root):
    """A fresh cache is slow, so the files' times are made unlike any earlier ones instead."""
    for file in root.glob("[!.]*/**/*.py"):
        os.utime(file, (moment := random.randrange(10**9), moment))
    names_files = "files" in tomllib.loads((root / "pyproject.toml").read_text())["tool"]["mypy"]
    options = ("--output=json", f"--cache-dir={root.parent / 'mypy-cache'}", *([] if names_files else ["src"]))
    output = run(root / ".venv/bin/mypy", *options, cwd=root, statuses=(0, 1, 2)).stdout
    items = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    return [
        Finding(e["file"], e["line"], max(e["column"], 0) + 1, "error", e["code"] or "", e["message"])
        for e in items
        if e["severity"] == "error"
    ], []


def tsc(root):
    output = run(root / "node_modules/.bin/tsc", "--pretty", "false", cwd=root, statuses=(0, 1, 2)).stdout
    return _parse(r"(\S+)\((\d+),(\d+)\): (error) TS(\d+): (.*)", output), []


def vue_tsc(root):
    output = run(root / "node_modules/.bin/vue-tsc", "--pretty", "false", cwd=root, statuses=(0, 1, 2)).stdout
    return _parse(r"(\S+)\((\d+),(\d+)\): (error) TS(\d+): (.*)", output), []


def go(root):
    """`go vet` stops at a package's first type error, so the compiler is asked for all of them."""
    listing = ("go", "list", "-e", "-export", "-test", "-gcflags=-e", "-json=Dir,GoFiles,Error,DepsErrors", "./...")
    packages = json.loads("[" + run(*listing, cwd=root).stdout.replace("}\n{", "},{") + "]")
    findings, compiled, seen = set(), set(), set()
    for package in packages:
        files = [Path(package["Dir"], name) for name in package.get("GoFiles", ())]
        paths = {file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)}
        seen |= paths
        if "DepsErrors" not in package:
            compiled |= paths
        findings.update(_parse_go(package.get("Error", {}).get("Err", ""), "error"))
    vetted = _parse_go(run("go", "vet", "./...", cwd=root, statuses=(0, 1)).stderr, "warning")
    taken = {(finding.path, finding.line) for finding in findings}
    return [*findings, *(f for f in vetted if (f.path, f.line) not in taken)], sorted(seen - compiled)


def cargo(root):
    options = ("--offline", "--all-targets", "--keep-going", "--message-format=json")
    output = run("cargo", "check", *options, cwd=root, statuses=(0, 101)).stdout
    messages = [item["message"] for item in map(json.loads, output.splitlines()) if "message" in item]
    findings = []
    for message in messages:
        code = (message["code"] or {}).get("code", "")
        primary = [span for span in message["spans"] if span["is_primary"]]
        # One message may have several primary places: any of them is true, and the first is required.
        for index, span in enumerate(primary):
            place = span["file_name"], span["line_start"], span["column_start"]
            findings.append(Finding(*place, "echo" if index else message["level"], code, message["message"]))
    return findings, []


def clang(root):
    """Each source and each header is compiled by itself, as an editor shows it."""
    findings = []
    for file in sorted(root.glob("*.[ch]")):
        options = ("@compile_flags.txt", "-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics")
        output = run(*_clang_command(), *options, file.name, cwd=root, statuses=(0, 1)).stderr
        found = _parse(r"(?:\./)?(\S+):(\d+):(\d+): (?:fatal )?(error|warning): ()(.*)", output)
        findings += [finding for finding in found if not finding.path.startswith("/")]
        includes = re.findall(rf"^In file included from {re.escape(file.name)}:(\d+):", output, re.MULTILINE)
        findings += [Finding(file.name, int(line), 1, "echo", "", "in an included file") for line in includes]
    return findings, []


def javac(root):
    """By default it would stop at the first phase that fails, and only sum up its warnings about generics."""
    options = ("-XDshould-stop.ifError=FLOW", "-Xlint:rawtypes,unchecked", "-Xmaxerrs", "9999", "-Xmaxwarns", "9999")
    options += ("-J-XX:TieredStopAtLevel=1", "-XDrawDiagnostics", "--release", "17", "-d", root.parent / "classes")
    files = {file.name: file for file in sorted(root.rglob("*.java"))}  # The raw form gives columns, but no folders.
    output = run(_javac_program(), *options, *files.values(), cwd=root, statuses=(0, 1)).stderr
    findings = []
    for found in _parse(r"(\S+):(\d+):(\d+): compiler\.(err|warn)\.()(.*)", output):
        file, severity = files[found.path], {"err": "error", "warn": "warning"}[found.severity]
        # javac blames a wrong `@Override` on the annotation, and Eclipse's compiler on the method below it.
        is_above = file.read_text().split("\n")[found.line - 1].strip() == "@Override"
        path = file.relative_to(root).as_posix()
        findings.append(evolve(found, path=path, line=found.line + is_above, severity=severity))
    return findings, []


def _javac_program():
    return downloads.jdtls() / "lib/jvm/bin/javac"


def _clang_command():
    """The compiler of clangd's own release, on the libraries and headers that came with clangd."""
    home = CACHE / "clangd"
    if not (resources := list(home.glob("usr/lib/llvm-22/lib/clang/*"))):
        return ["clang"]
    program = downloads.debian("clang-22") / "usr/lib/llvm-22/bin/clang"
    return ["env", f"LD_LIBRARY_PATH={debian_libraries(home)}", program, f"-resource-dir={resources[0]}"]


def _parse(pattern, output):
    rows = re.findall(f"^{pattern}$", output, re.MULTILINE)
    return [Finding(path, int(line), int(column), *rest) for path, line, column, *rest in rows]


def _parse_go(output, severity):
    rows = re.findall(r"^(\S+\.go):(\d+):(\d+): (.*)$", output, re.MULTILINE)
    return [Finding(path, int(line), int(column), severity, "", message) for path, line, column, message in rows]


# For each server: its batch checker, and the command that prints that checker's version.
_CHECKERS = {
    "ty": (ty, lambda: [TY, "--version"]),
    "pyright": (pyright, lambda: ["pyright", "--version"]),
    "basedpyright": (basedpyright, lambda: ["basedpyright", "--version"]),
    "pyrefly": (pyrefly, lambda: ["pyrefly", "--version"]),
    "mypy": (mypy, lambda: [".venv/bin/mypy", "--version"]),
    "tsc": (tsc, lambda: ["node_modules/.bin/tsc", "--version"]),
    "typescript-language-server": (tsc, lambda: ["node_modules/.bin/tsc", "--version"]),
    "vue-language-server": (vue_tsc, lambda: ["node_modules/.bin/vue-tsc", "--version"]),
    "gopls": (go, lambda: ["go", "version"]),
    "rust-analyzer": (cargo, lambda: ["cargo", "--version"]),
    "jdtls": (javac, lambda: [_javac_program(), "--version"]),
    "clangd": (clang, lambda: [*_clang_command(), "--version"]),
}


def verdicts(tree):
    """One for the start and one after each edit. They are taken beforehand, so no server gains time by them."""
    check, version_command = _CHECKERS[tree.server]
    tree.reset()
    code = [inspect.getsource(part) for part in (check, pyright, _parse, _parse_go)]
    setting = run(*version_command(), cwd=tree.root).stdout, code, tree.installed(), sys.version
    (HOME / "verdicts").mkdir(exist_ok=True)

    def verdict(files):
        file = HOME / "verdicts" / f"{digest(setting, sorted(files.items()))}.json"
        if not file.exists():
            findings, skipped = check(tree.root)
            file.with_suffix(".part").write_text(json.dumps([list(map(asdict, sorted(set(findings)))), skipped]))
            file.with_suffix(".part").replace(file)
        findings, skipped = json.loads(file.read_text())
        return Verdict(files, [Finding(**finding) for finding in findings], skipped)

    taken = [verdict(tree.start)]
    for edit in tree.edits:
        tree.apply(edit)
        taken.append(verdict(edits.after(taken[-1].files, edit)))
    return taken
