"""The driver of the project's mypy. It uses the project's settings, and writes nothing into the project."""

import asyncio
import re
import secrets
import shutil
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import environ, pathsep, utime
from pathlib import Path

from attrs import evolve, frozen
from filelock import AsyncFileLock

from passive_lsp.catalog.markers import folders_above
from passive_lsp.catalog.process_environment import cache_folder
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.command.plain import in_workspace, matching
from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Weight
from passive_lsp.files.content import CHANGED, MODIFIED, Stamp, stamp_of
from passive_lsp.languages.python.mypy_daemon import DaemonUnusable, MypyCall, MypyDaemon
from passive_lsp.languages.python.mypy_targets import (
    MypySettings,
    Targets,
    base_of,
    configured_targets,
    guessed_targets,
    import_bases,
)
from passive_lsp.languages.python.toolchain import PythonEnvironment
from passive_lsp.source import NoAnswer
from passive_lsp.system.file_times import SECOND
from passive_lsp.system.paths import WINDOWS

TARGETS = "${targets}"
# These override whatever the settings say of the output's form. Plain text is read, since JSON came only in 1.11.
_FIXED_OPTIONS = (
    "--no-pretty", "--no-color-output", "--no-error-summary", "--hide-error-context", "--show-column-numbers",
    "--show-error-codes", "--soft-error-limit=-1", "--no-install-types", "--interactive",
)  # fmt: skip
_ERROR = re.compile(
    r"^(?P<path>.+?)(?::(?P<line>-?\d+)(?::(?P<column>\d+)(?::\d+:\d+)?)?)?: error: "
    r"(?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$"
)
_FOUND_TWICE = re.compile(r'Source file found twice under different module names: "(.+)" and "(.+)"')
_STOPPED_EARLY = 2  # mypy's exit code after a syntax error or another that it cannot get past
_MOST_DROPPED_ONE_BY_ONE = 2
_MOST_SHADOWED = 50  # mypy compares each shadow file with every source.
_CLOCK_TICK = 5 * 10**7  # nanoseconds

_Run = Callable[[MypyCall], Awaitable[Output]]


@frozen
class _Blocker:
    """An error outside the project's packages that keeps mypy from checking anything."""

    findings: Sequence[Diagnostic]
    stamp: Stamp
    """That of its file, which is tried again once it changes."""


class MypyDriver(Driver):
    """Owns mypy's cache while it runs, its daemon, and the list of files that would stop it."""

    fills_a_cache = True

    def __init__(self, command: Command) -> None:
        self._command, self._resolved = command, command.resolved
        self._folder = cache_folder(self._resolved)
        self._daemon = MypyDaemon(command, self._folder)
        self._blockers: dict[str, _Blocker] = {}
        self._omits_all_others = False
        self._last_began: int | None = None
        self._bases: dict[str, str] = {}
        """For a folder that is a namespace package, the folder from which it is imported."""

    @property
    def pid(self) -> int | None:
        return self._daemon.pid

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        self._folder.mkdir(parents=True, exist_ok=True)
        await self._inherit_cache()
        # An application and the daemon may both check this project.
        async with AsyncFileLock(self._folder / "lock", run_in_executor=False):
            shadows, runs = await self._shadows(files), []

            async def run(call: MypyCall) -> Output:
                words = [self._resolved.server.command[0], *call.arguments(self._folder / "arguments", *shadows)]
                runs.append((call, output := await self._command.runner.run(words, **call.variables)))
                return output

            outcome = await self._check(run, files)
        if runs and not outcome.stopped_early:
            self._daemon.compare(runs[-1][0], self._all_stamps(files), runs[-1][1])
        return outcome

    async def estimate(self, files: Mapping[str, Stamp]) -> Outcome | None:
        """An error that stops mypy is left to mypy, which is quick to find it."""
        if self._daemon.is_ready and not self._blockers:
            with suppress(DaemonUnusable):
                return await self._check(partial(self._run_daemon, self._all_stamps(files)), files)
        return None

    async def close(self) -> None:
        await self._daemon.close()

    async def _run_daemon(self, files: Mapping[str, Stamp], call: MypyCall) -> Output:
        output = await self._daemon.run(call, files)
        if output.exit_code == _STOPPED_EARLY or "[syntax]" in output.stdout:
            raise DaemonUnusable
        return output

    async def _check(self, run: _Run, files: Mapping[str, Stamp]) -> Outcome:
        settings = self._settings()
        options, names = self._options(settings), {self._name_of(path): path for path in files}
        targets = await asyncio.to_thread(self._targets, settings, names)
        uncovered = {names[name]: cause for name, cause in targets.left_out.items()}
        if settings.names_targets or TARGETS not in self._resolved.server.command:
            return evolve(await self._run(run, options, (), files, {}), uncovered=uncovered)
        own, others = ([names[name] for name in part] for part in (targets.own, targets.others))
        outcome = await self._run_past_blockers(run, options, own, others, files)
        sure = set(own)
        weighed = [d if d.path in sure else evolve(d, weight=Weight.PASSES) for d in outcome.findings]
        return Outcome(weighed, {**uncovered, **outcome.uncovered}, outcome.stopped_early)

    def _settings(self) -> MypySettings:
        """A declared check runs only in a trusted folder, and mypy would look as far up as the repository's top."""
        root = self._resolved.root
        folders = folders_above(root, self._resolved.workspace) if self._resolved.server.declared else ()
        return next((found for found in map(MypySettings.read, folders) if found.file), None) or MypySettings.read(root)

    def _name_of(self, path: str) -> str:
        return Path(self._command.argument_for(path)).as_posix()

    def _targets(self, settings: MypySettings, names: Mapping[str, str]) -> Targets:
        if TARGETS not in self._resolved.server.command:
            return Targets()
        if settings.names_targets:
            return configured_targets(settings, names)
        return guessed_targets(settings, names, self._resolved.packages)

    async def _run_past_blockers(
        self, run: _Run, options: list[str], own: list[str], others: list[str], files: Mapping[str, Stamp]
    ) -> Outcome:
        """A broken example or fixture must not keep the project's packages from being checked."""
        if changed := [path for path, blocker in self._blockers.items() if files.get(path) != blocker.stamp]:
            self._blockers = {path: blocker for path, blocker in self._blockers.items() if path not in changed}
            self._omits_all_others = False
        tries = 0
        while True:
            given = [] if self._omits_all_others else [path for path in others if path not in self._blockers]
            outcome = await self._run_on_guess(run, options, [*own, *given], files) if own or given else Outcome()
            blocking = {d.path for d in outcome.findings} if outcome.stopped_early else set()
            if not (given and blocking and blocking.issubset(others)):
                break
            self._omits_all_others = tries >= _MOST_DROPPED_ONE_BY_ONE or blocking.issubset(self._blockers)
            for path in blocking:
                self._blockers[path] = _Blocker([d for d in outcome.findings if d.path == path], files[path])
            tries += 1
        cause = f"mypy cannot get past an error in {min(self._blockers, default='')}"
        blocked = [d for blocker in self._blockers.values() for d in blocker.findings]
        uncovered = dict.fromkeys(others if self._omits_all_others else (), cause)
        return Outcome([*outcome.findings, *blocked], uncovered, outcome.stopped_early)

    async def _run_on_guess(
        self, run: _Run, options: list[str], paths: Sequence[str], files: Collection[str]
    ) -> Outcome:
        """A file's path does not show a namespace package above it. mypy finds that out from the first import."""
        while True:
            variables, more = {}, []
            if self._bases:
                guessed = import_bases(map(self._name_of, paths), set(map(self._name_of, files)))
                prepared = self._resolved.server.env.get("MYPYPATH", environ.get("MYPYPATH"))
                search_path = [*(self._bases.get(base, base) or "." for base in guessed), prepared]
                variables, more = {"MYPYPATH": pathsep.join(filter(None, search_path))}, ["--explicit-package-bases"]
            outcome = await self._run(run, [*options, *more], paths, (), variables)
            twice = next(((d, found) for d in outcome.findings if (found := _FOUND_TWICE.match(d.message))), None)
            if twice is None:
                return outcome
            finding, names = twice
            given, imported = (base_of(self._name_of(finding.path), name) for name in names.groups())
            if given in self._bases or not names[2].endswith(f".{names[1]}"):
                raise NoAnswer(f"finds {finding.path} under two module names. Set `files` or `packages` for it")
            self._bases[given] = imported

    async def _run(
        self, run: _Run, options: list[str], paths: Sequence[str], files: Collection[str], variables: dict[str, str]
    ) -> Outcome:
        # Before Python 3.12, mypy would read a file of arguments in the code page on Windows.
        variables = variables | ({"PYTHONUTF8": "1"} if WINDOWS else {})
        words, targets = self._command.words(TARGETS, (), files)[1:], map(self._command.argument_for, paths)
        output = await run(MypyCall(tuple(words), tuple(options), tuple(targets), variables))
        findings = await asyncio.to_thread(in_workspace, self._command, matching(_ERROR, output.lines))
        has_crashed = "INTERNAL ERROR" in output.stderr or "Traceback (most recent call last)" in output.stderr
        if has_crashed or (output.exit_code and not findings):
            raise output.failure()
        if output.exit_code != _STOPPED_EARLY:
            return Outcome(findings)
        first = findings[0]
        return Outcome(findings, stopped_early=f"stopped at {first.path}:{first.line}: {first.message}")

    def _options(self, settings: MypySettings) -> list[str]:
        """An empty `--config-file` keeps mypy from looking above the root, which may lie outside the trusted folder."""
        options = [*_FIXED_OPTIONS, f"--cache-dir={self._folder / 'cache'}"]
        server, environment = (self._resolved.copy_of or self._resolved).server, self._resolved.environment
        if settings.root == self._resolved.root and not any(word.startswith("--config") for word in server.command):
            options.append(f"--config-file={settings.file}")
        # A mypy that tox or pre-commit has installed looks in its own environment.
        is_pinned = server.declared and Path(server.command[0]).parent in server.declared.program_folders
        is_told = "python_executable" in settings.values or any(
            word.startswith("--python-exe") for word in server.command
        )
        if isinstance(environment, PythonEnvironment) and not (is_pinned or is_told):
            options.append(f"--python-executable={environment.python}")
        written = (key for key in settings.values if re.fullmatch(r"junit_xml|\w+_(report|stats)", key))
        return options + [f"--{key.replace('_', '-')}={self._folder / key}" for key in written if key != "cache_stats"]

    async def _shadows(self, files: Mapping[str, Stamp]) -> list[str]:
        """mypy takes a file for unchanged if its size and its time, in whole seconds, are as they were.

        So a file that has just changed is read from a copy with a random time, which makes mypy compare the text.
        """
        now = time.time_ns()
        since = ((self._last_began or now) - _CLOCK_TICK) // SECOND * SECOND
        self._last_began = now
        stamps = self._all_stamps(files).items()
        recent = [path for path, stamp in stamps if max(stamp[CHANGED], stamp[MODIFIED]) >= since]
        if self._resolved.copy_of:  # Nobody edits a copy.
            return []
        if len(recent) > _MOST_SHADOWED:
            await asyncio.sleep((SECOND - now % SECOND + _CLOCK_TICK) / SECOND)
            return []
        options = []
        for number, path in enumerate(recent):
            shadow, moment = self._folder / f"shadow{number}", secrets.randbelow(SECOND)
            shutil.copyfile(self._resolved.workspace / path, shadow)
            utime(shadow, (moment, moment))
            options += ["--shadow-file", self._command.argument_for(path), str(shadow)]
        return options

    def _all_stamps(self, files: Mapping[str, Stamp]) -> dict[str, Stamp]:
        """With those of the changed files that mypy may only import."""
        others = (path for path in self._command.changed if path not in files)
        workspace = self._resolved.workspace
        return {**files, **{p: stamp for p in others if (stamp := stamp_of(workspace / p, follow_links=True))}}

    async def _inherit_cache(self) -> None:
        """A copy of the project starts with the project's cache, and so needs no cold run."""
        if self._resolved.copy_of and not (self._folder / "cache").exists():
            original = cache_folder(self._resolved.copy_of)
            if (original / "cache").is_dir():
                async with AsyncFileLock(original / "lock", run_in_executor=False):
                    await asyncio.to_thread(shutil.copytree, original / "cache", self._folder / "cache")
