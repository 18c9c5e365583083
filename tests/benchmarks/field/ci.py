"""Runs the project's checks on each state of the script. They are the judge, and their time is the rival's."""

import json
import subprocess
import time
from collections.abc import Collection, Sequence

from attrs import frozen

from tests.benchmarks.common import judge
from tests.benchmarks.common.shell import digest
from tests.benchmarks.field.memory import PeakMemory


@frozen(kw_only=True)
class Outcome:
    """What the checks say of one state, as against the release."""

    new: Sequence[judge.Finding] = ()
    old: Sequence[judge.Finding] = ()
    type_errors: Sequence[judge.Finding] = ()
    """The new errors of the type checkers and compilers."""
    unreached: Collection[str] = ()
    fails_tests: bool = False
    """A command that is no static check passed on the release, and fails now."""
    seconds: float = 0
    megabytes: int = 0

    @property
    def errors(self):
        return [finding for finding in self.new if finding.severity == "error"]

    @property
    def fails(self):
        return bool(self.errors) or self.fails_tests


class Ci:
    """It is asked before any session starts, so that it has the machine to itself and no server gains time by it."""

    def __init__(self, checkout, *, afresh):
        self._checkout, self._checks = checkout, checkout.project.checks
        self._folder = checkout.home / "ci"
        self._folder.mkdir(exist_ok=True)
        if afresh:
            for file in self._folder.glob("*.json"):
                file.unlink()
        self._start = self._runs({})
        for check, run in zip(self._checks, self._start, strict=True):
            # A command that crashed, or whose output is misread, must not pass for a verdict.
            if check.is_static and not all(finding.path for finding in self._verdict(check, run, {}).findings):
                raise RuntimeError(f"`{check.command}` fails on the release, and names no file:\n{run['output']}")

    def outcome(self, changed):
        runs, root = self._runs(changed), self._checkout.root
        new, old, type_errors, unreached, fails_tests = [], [], [], set(), False
        for check, before, now in zip(self._checks, self._start, runs, strict=True):
            if not check.is_static:
                fails_tests |= bool(now["status"] and not before["status"])
            elif check.is_judge:
                verdict = self._verdict(check, now, changed)
                survivors = judge.survivors(self._verdict(check, before, {}), verdict)
                found = [finding for finding in verdict.findings if finding not in survivors]
                old += survivors
                new += found
                type_errors += [f for f in found if check.checks_types and f.path and f.severity == "error"]
                unreached.update(check.unreached(now["output"], root))
        timed = [run for check, run in zip(self._checks, runs, strict=True) if check.is_static and check.is_timed]
        return Outcome(
            new=new,
            old=old,
            type_errors=type_errors,
            unreached=unreached,
            fails_tests=fails_tests,
            seconds=sum(run["seconds"] for run in timed),
            megabytes=max(run["megabytes"] for run in timed),
        )

    def rebuild(self):
        """Leave what the commands write, such as generated types, as it is for the release."""
        if (self._folder / "outdated").exists():
            self._checkout.show({})
            for check in self._checks:
                self._run(check)
            (self._folder / "outdated").unlink()

    def _verdict(self, check, run, changed):
        findings = sorted(set(check.read(run["output"], self._checkout.root))) if check.read else []
        has_errors = any(finding.severity == "error" for finding in findings)
        if has_errors and not run["status"]:
            raise RuntimeError(f"`{check.command}` passed, against its output:\n{run['output']}")
        if run["status"] and not has_errors:
            findings.append(judge.Finding("", 0, 0, "error", "", f"`{check.command}` fails"))
        return judge.Verdict(self._checkout.start | changed, findings, [])

    def _runs(self, changed):
        runs = []
        for check in self._checks:
            file = self._folder / f"{digest(check.command, sorted(changed.items()))}.json"
            if not file.exists():
                self._checkout.show(changed)
                if changed:
                    (self._folder / "outdated").touch()
                file.write_text(json.dumps(self._run(check)))
            runs.append(json.loads(file.read_text()))
        return runs

    def _run(self, check):
        began, checkout = time.monotonic(), self._checkout
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(check.command, shell=True, cwd=checkout.root, env=checkout.environment(), **pipes)
        with PeakMemory(process.pid) as memory:
            output = process.communicate()[0].decode(errors="replace")
            seconds = time.monotonic() - began
        return {"status": process.returncode, "output": output, "seconds": seconds, "megabytes": memory.megabytes}
