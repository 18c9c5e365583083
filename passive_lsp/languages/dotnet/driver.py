"""The driver of `dotnet build`, which runs offline, with all that it writes kept outside the project.

Invariant: a file is clean only if the compiler got through its project, in this run or with the same sources before.
"""

import asyncio
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from filelock import AsyncFileLock

from passive_lsp.catalog.process_environment import cache_folder
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.command.plain import in_workspace, matching
from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Severity, search_finding
from passive_lsp.core.render import some
from passive_lsp.files.content import Stamp
from passive_lsp.languages.dotnet.msbuild import Compilation, compilations, forget_outdated, projects_of, targets_in
from passive_lsp.system.state_dir import shipped

_FIXED_OPTIONS = ("--disable-build-servers", "-nologo", "-v:quiet", "-tl:off", "-clp:NoSummary;ForceNoAlign")
# These would reach the network, or write beside the project's files.
_SWITCHED_OFF = ("NuGetAudit", "RestoreLockedMode", "GeneratePackageOnBuild", "EmitCompilerGeneratedFiles")
_EMPTIED = ("PreBuildEvent", "PostBuildEvent", "ErrorLog")
_FINDING = re.compile(
    r"^\s*(?P<path>.+?)\((?P<line>\d+),(?P<column>\d+)(?:,(?P<end_line>\d+),(?P<end_column>\d+))?\): "
    r"(?P<severity>error|warning) (?P<code>(?!MSB|NETSDK|NU\d)\w+): (?P<message>.*?)(?: \(https://\S+\))?"
    r" \[(?:[A-Za-z]:)?[/\\].*\]$"
)
_ERROR = re.compile(r": error (?P<cause>(?P<code>\w*) ?: .*?)(?: \[(?P<project>(?:[A-Za-z]:)?[/\\].*?)(?:::.*)?\])?$")
_NOT_RESTORED = re.compile(r"NU1(10[0-3]|60[13])|NETSDK10(04|05|64)")


class DotnetDriver(Driver):
    """Owns the build's folders while it runs."""

    fills_a_cache = True

    def __init__(self, command: Command) -> None:
        self._command, self._resolved = command, command.resolved
        self._folder = cache_folder(self._resolved)
        self._is_restored = False
        """A change to a project file makes a new driver."""

    async def check(self, files: Mapping[str, Stamp]) -> Outcome:
        if not (targets := targets_in(self._resolved.root)):
            return Outcome(uncovered=dict.fromkeys(files, "no .csproj or .fsproj file is above it"))
        (self._folder / "no-packages").mkdir(parents=True, exist_ok=True)
        # An application and the daemon may both check this project.
        async with AsyncFileLock(self._folder / "lock", run_in_executor=False):
            await asyncio.to_thread(forget_outdated, self._folder, files)
            shutil.rmtree(self._folder / "run", ignore_errors=True)
            runs = [run for target in targets for run in await self._build(target)]
            output = Output(
                max(run.exit_code for run in runs),
                "\n".join(run.stdout for run in runs),
                "\n".join(run.stderr for run in runs),
            )
            self._is_restored = not _restore_failed(output)
            return await asyncio.to_thread(self._read, output, files)

    async def _build(self, target: Path) -> list[Output]:
        words, run = [*self._command.words(), str(target), *self._options()], self._command.runner.run
        first = [] if self._is_restored else [await run(words)]
        # One project that cannot be restored ends the whole command. Without the restore, the others are built.
        if first and not _restore_failed(first[0]):
            return first
        return [*first, await run([*words, "--no-restore"])]

    def _options(self) -> list[str]:
        paths = {
            "PassiveLspFolder": self._folder,
            "RestoreSources": self._folder / "no-packages",
            "CustomAfterDirectoryBuildProps": shipped("config/msbuild/early.props"),
            "CustomBeforeMicrosoftCommonTargets": shipped("config/msbuild/late.targets"),
            "CustomBeforeMicrosoftCommonCrossTargetingTargets": shipped("config/msbuild/late.targets"),
        }
        values = {name: re.sub(r"[%;,$@'\"]", lambda c: f"%{ord(c[0]):X}", str(path)) for name, path in paths.items()}
        values |= dict.fromkeys(_SWITCHED_OFF, "false") | dict.fromkeys(_EMPTIED, "")
        return [*_FIXED_OPTIONS, *(f"-p:{name}={value}" for name, value in values.items())]

    def _read(self, output: Output, files: Mapping[str, Stamp]) -> Outcome:
        if output.exit_code and not _errors(output.lines):
            raise output.failure()
        findings: list[Diagnostic] = []
        checked: set[str] = set()
        unfinished = set(projects_of(self._resolved.root) if output.exit_code else ())
        stopped = ""
        for one in compilations(self._folder):
            stamps = {path: files[path] for path in map(self._command.path_of, one.sources) if path and path in files}
            findings += (found := self._findings(one, output, stamps))
            errors = [d for d in found if d.severity is Severity.ERROR and d.path in files]
            if broken := next(filter(self._is_syntax, errors), None):
                stopped = f"stopped at the syntax error at {broken.path}:{broken.line}"
            elif errors or one.has_passed:
                unfinished.discard(one.project)
                checked.update(stamps)
        findings = list(dict.fromkeys(findings))  # Each target framework has its say.
        if stopped or unfinished or (output.exit_code and not findings):
            return Outcome(
                findings, stopped_early=stopped or _why_not_built(unfinished, output), checked=sorted(checked)
            )
        return Outcome(findings, dict.fromkeys(files.keys() - checked, "no project in the build compiles it"))

    def _findings(self, one: Compilation, output: Output, stamps: Mapping[str, Stamp]) -> list[Diagnostic]:
        # The F# compiler joins the lines of a message with a group separator.
        lines = (line.replace("\x1d", " ") for line in _lines_of(one.project, output))
        found = in_workspace(self._command, matching(_FINDING, lines))
        if one.is_up_to_date:
            return [*one.recalled(), *found]
        if one.has_passed:
            one.record(found, stamps)
        return found

    def _is_syntax(self, d: Diagnostic) -> bool:
        return bool(search_finding(self._resolved.server.syntax, d))


def _lines_of(project: Path, output: Output) -> list[str]:
    return [line for line in output.lines if line.endswith(f"[{project}]") or f"[{project}::" in line]


def _errors(lines: Iterable[str]) -> list[re.Match[str]]:
    return list(filter(None, map(_ERROR.search, lines)))


def _restore_failed(output: Output) -> bool:
    return any(error["code"].startswith("NU") for error in _errors(output.lines))


def _why_not_built(projects: Collection[Path], output: Output) -> str:
    """A project without errors of its own was skipped, since one that it needs has some."""
    lead = f"did not build {some(sorted(project.name for project in projects)) or 'the project'}"
    own = _errors(line for project in sorted(projects) for line in _lines_of(project, output))
    errors = own or _errors(output.lines)
    if missing := next((error for error in errors if _NOT_RESTORED.fullmatch(error["code"])), None):
        return f"{lead}, since it downloads no packages. Run `dotnet restore`. {missing['cause']}"
    if not own and errors[0]["project"] and _FINDING.search(errors[0].string):
        return f"{lead}, since {Path(errors[0]['project']).name} has errors"
    return f"{lead}: {errors[0]['cause']}"
