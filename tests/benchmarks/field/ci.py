"""Runs the project's CI commands on each state of the script. The output is kept on disk, with what it cost."""

import json
import subprocess
import time

from attrs import frozen

from tests.benchmarks.common import judge
from tests.benchmarks.common.shell import digest
from tests.benchmarks.field.memory import PeakMemory


@frozen
class Outcome:
    """What CI says of one state, as against the release."""

    new: list[judge.Finding]
    old: list[judge.Finding]
    unreached: set[str]
    fails_elsewhere: bool
    """A command that no checker stands for passed on the release, and fails now."""
    seconds: float
    megabytes: int

    @property
    def errors(self):
        return [finding for finding in self.new if finding.severity == "error"]

    @property
    def fails(self):
        return bool(self.errors) or self.fails_elsewhere


class Ci:
    """It is asked before any session starts, so that no server gains time by it."""

    def __init__(self, checkout, *, afresh):
        self._checkout, self._checks = checkout, checkout.project.checks
        self._folder = checkout.home / "ci"
        self._folder.mkdir(exist_ok=True)
        if afresh:
            for file in self._folder.iterdir():
                file.unlink()
        self._start = self._runs({})

    def outcome(self, changed):
        runs, root = self._runs(changed), self._checkout.root
        new, old, unreached, fails_elsewhere = [], [], set(), False
        for check, before, now in zip(self._checks, self._start, runs, strict=True):
            if not check.is_judge:
                continue
            if not check.read:
                fails_elsewhere |= bool(now["status"] and not before["status"])
                continue
            verdict = self._verdict(check, now, changed)
            survivors = judge.survivors(self._verdict(check, before, {}), verdict)
            old += survivors
            new += [finding for finding in verdict.findings if finding not in survivors]
            unreached.update(check.unreached(now["output"], root))
        timed = [run for check, run in zip(self._checks, runs, strict=True) if check.is_timed]
        seconds, megabytes = sum(run["seconds"] for run in timed), max(run["megabytes"] for run in timed)
        return Outcome(new, old, unreached, fails_elsewhere, seconds, megabytes)

    def rebuild(self):
        """Leave what the commands write, such as generated types, as it is for the release."""
        if (self._folder / "outdated").exists():
            self._checkout.show({})
            for check in self._checks:
                self._run(check)
            (self._folder / "outdated").unlink()

    def _verdict(self, check, run, changed):
        findings = sorted(set(check.read(run["output"], self._checkout.root)))
        # A command that crashed, or whose output is misread, must not pass for a verdict.
        if bool(run["status"]) != any(finding.severity == "error" for finding in findings):
            raise RuntimeError(f"`{check.command}` ended with {run['status']}, against its output:\n{run['output']}")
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
