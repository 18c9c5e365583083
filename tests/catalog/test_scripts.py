import pytest

from passive_lsp.catalog import scripts
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.scripts import Scripts
from passive_lsp.languages import LANGUAGES


@pytest.mark.parametrize(
    ("line", "suffix"),
    [
        ("#!/usr/bin/python3.12 -u", ".py"),
        ("#! /usr/bin/env python\r", ".py"),
        ("\ufeff#!/usr/bin/env python3", ".py"),
        ("#!/usr/bin/env -S uv run --script", ".py"),
        ("#!/usr/bin/env -S -u HOME LANG=C python3 -X dev", ".py"),
        ("#!/usr/bin/env -Snode --no-warnings", ".js"),
        ("#!/usr/bin/env --split-string=node --no-warnings", ".js"),
        ("#!/bin/sh -e", ".sh"),
        ("#!/usr/bin/env bash", ".sh"),
        ("#!/usr/bin/env zsh", ""),
        ("#!/opt/python/bin/tool", ""),
        ("#!/usr/bin/env", ""),
        ("# python", ""),
        ("\x7fELF\0", ""),
    ],
)
def test_the_first_line_names_the_language(machine, line, suffix):
    assert Scripts(machine.write({"bin/run": f"{line}\npython\n"}).root, LANGUAGES).suffix_of("bin/run") == suffix


def test_a_suffix_or_a_known_name_wins(machine):
    machine.write(dict.fromkeys(["notes.txt", "Rakefile", "run"], "#!/usr/bin/env python\n"))
    machine.check_servers("notes.txt")
    machine.check_servers("Rakefile")
    assert machine.resolved("run").server.language_of("run") == "python"


def test_files_of_the_same_name_are_told_apart(machine):
    router = Router(machine.write({"run": "#!/usr/bin/env python\n", "docs/run": "Words\n"}).catalog())
    assert [bool(router.route(path).resolved_servers) for path in ("docs/run", "run")] == [False, True]


def test_a_change_of_language_outdates_the_routes(machine):
    router = Router(machine.write({"run": "#!/usr/bin/env python\n"}).catalog())
    assert router.route("run").resolved_servers
    machine.write({"run": "#!/usr/bin/env python\nprint()\n"})
    assert router.wants_text("run")
    assert not router.refresh(["run"])
    machine.write({"run": "#!/usr/bin/env fish\n"})
    assert router.wants_text("run")
    assert router.refresh(["run"])
    assert not router.route("run").resolved_servers


def test_past_the_limit_only_likely_scripts_are_read(machine, monkeypatch):
    monkeypatch.setattr(scripts, "_MOST_READ", 1)
    machine.write(dict.fromkeys(["first", "second"], "#!/bin/sh\n")).install("executable", folder=".")
    found = Scripts(machine.root, LANGUAGES)
    assert [path for path in ("first", "second", "executable") if found.follows(path)] == ["first", "executable"]
