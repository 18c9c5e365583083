"""`doctor`'s report for people. It fits a screen: the checks, then what is wrong and the command that mends it."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from passive_lsp.catalog.install_hints import is_data
from passive_lsp.cli.missing_servers import FIX
from passive_lsp.cli.status import print_editors
from passive_lsp.cli.terminal import ago, print_section
from passive_lsp.core.render import count, cut, some
from passive_lsp.system.paths import relative_name

_MOST_CHECKS, _MOST_OTHERS, _MOST_STEPS = 10, 6, 5
_LONGEST_COMMAND = 50
_Report = dict[str, Any]


def print_report(report: _Report, *, is_whole: bool) -> None:
    def section(title: str, rows: Iterable[Sequence[object]], most: int = _MOST_OTHERS) -> None:
        listed = list(rows)
        print_section(title, listed if is_whole or len(listed) <= most + 1 else listed[:most])
        if not is_whole and len(listed) > most + 1:
            print(f"  and {len(listed) - most} more")

    print(f"Project: {report['root']}")
    # Checks that do not run are the ones to see.
    section("Declared checks", map(_check, sorted(report["checks"], key=lambda one: bool(one["runs"]))), _MOST_CHECKS)
    section("In each turn", map(_server, report["languages"]) if is_whole else _servers(report["languages"]))
    section("Needs `passive-lsp trust`", ([request] for request in report["needs_trust"]))
    section("Problems", ([problem] for problem in (*report["problems"], *report["unread"])))
    section("To do", ([line] for line in _to_do(report)))
    found = dict.fromkeys(tuple(one["environment"].values()) for one in report["languages"] if "environment" in one)
    section("Python environments", ([path, f"found by {cause}"] for path, cause in found), 2)
    steps = ([cut(step["command"], _LONGEST_COMMAND), step["declared_in"]] for step in report["unknown_steps"])
    section("Not run, since they are no static checks that we know. `stop_checks` can run any", steps, _MOST_STEPS)
    section("Hooks", _hooks(report))
    print_editors(report["editors"])
    if failure := report["last_failure"]:
        print_section(f"Last failure, {ago(failure['time'])}", [[failure.get("cause")]])
    print()
    if environment := report.get("environment"):
        print(f"Environment: that of {environment['of']}. Your shell's: {environment['shell']}.")
    print(f"Log: {report['log']}" if is_whole else "`passive-lsp doctor --all` lists everything, with the reasons.")


def _check(check: _Report) -> list[str]:
    command = cut(check["command"], _LONGEST_COMMAND) + (f" (in {check['folder']})" if check["folder"] else "")
    fate = ", ".join(filter(None, [check["runs"], check["why"]])) if check["runs"] else f"not run: {check['why']}"
    return [check["tool"], command, check["declared_in"], fate]


def _servers(entries: list[_Report]) -> Iterator[list[str]]:
    """A row for each server, whatever the number of its roots. A server that is needed and missing is a problem."""
    served = [entry for entry in entries if entry["server"]]
    for name in dict.fromkeys(entry["server"] for entry in served):
        own, files = [entry for entry in served if entry["server"] == name], Counter[str]()
        for entry in own:
            files[entry["language"]] += entry["files"]
        yield [own[0].get("runs_through", name), some(list(files)), count(files.total(), "file"), own[0]["why"]]
    if unserved := [entry for entry in entries if not (entry["server"] or is_data(entry["language"]))]:
        yield [
            "none",
            some([one["language"] for one in unserved]),
            count(sum(one["files"] for one in unserved), "file"),
            "",
        ]


def _server(entry: _Report) -> list[object]:
    where = f" (runs {shlex.join(entry['command'])} in {entry['root']})" if entry["server"] else ""
    return [entry["server"] or "none", entry["language"], count(entry["files"], "file"), entry["why"] + where]


def _hooks(report: _Report) -> Iterator[list[str]]:
    known = [hooks for hooks in report["hooks"] if hooks["installed_in"] or hooks["last_fired"]]
    for hooks in known:
        fired = f"last fired {ago(hooks['last_fired'])}" if hooks["last_fired"] else "has not fired here"
        files, root = map(Path, hooks["installed_in"]), Path(report["root"])
        place = ", ".join(relative_name(file, root) if file.is_relative_to(root) else str(file) for file in files)
        facts = ["shared" * hooks["is_shared"], "passed a trial run" * hooks["passed_trial"], fired]
        yield [hooks["host"], place or "not installed", ", ".join(filter(None, facts))]
    if not known:
        yield ["None is installed. Run `passive-lsp install`, with --shared for the whole team."]


def _to_do(report: _Report) -> Iterator[str]:
    if report["installable"]:
        yield f"`{FIX}` installs {', '.join(report['installable'])}."
    if report["needs_trust"] and any(hooks["is_shared"] for hooks in report["hooks"]):
        yield "The committed hooks trust this project when a session starts, unless you have revoked that."
    yield from (line for hooks in report["hooks"] for line in hooks["advice"] if line not in hooks["faults"])
