"""Lists the problems in some files, or all that are new since a commit."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import define, evolve, field, frozen

from passive_lsp.catalog.classify import role_of
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, Severity
from passive_lsp.core.drafter import notes_in_place
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.render import MESSAGE_LIMIT, count, escaped, findings, one_line, some, tally
from passive_lsp.core.rivals import without_rival_findings
from passive_lsp.files.content import decode_or_none
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.system.paths import StrPath
from passive_lsp.tools.answer import Answer, ToolError, as_data, cut_note
from passive_lsp.tools.arguments import BadPath, has_unknown_type, path_in_root, require_text, why_no_server
from passive_lsp.tools.context import ToolContext

ERRORS, NO_VERDICT = 1, 2
# Files are checked in batches of this size, so that the conversations' own checks can run in between.
_BATCH = 64


@frozen
class SkippedFile:
    """A file that was not checked, and the reason."""

    path: str
    reason: str
    is_unknown_type: bool = False
    is_gap: bool = True
    """Whether the file should have been checked. It is false where a server is optional, as for Markdown."""


@define
class CheckResults:
    """The diagnostics that one check has collected, by server and file, and the files that it skipped."""

    reports: dict[ResultKey, FileDiagnostics] = field(factory=dict)
    skipped: dict[SkippedFile, None] = field(factory=dict)
    """The dict serves as an ordered set."""
    has_failed: bool = False
    """A checker gave no result for a file that it should have checked."""

    def skip(self, paths: Iterable[str], reason: str) -> None:
        self.skipped |= {SkippedFile(path, reason): None for path in paths}

    def skip_without_server(self, router: Router, path: str) -> None:
        is_gap = bool(router.route(path).obstacles) or router.is_out_of_scope(path)
        self.skipped[SkippedFile(path, why_no_server(router, path), has_unknown_type(router, path), is_gap)] = None


async def check(context: ToolContext, paths: Sequence[StrPath], limit: int) -> Answer:
    results = await context.on_stable_files(lambda: _check_requested(context, paths))
    for key, report in results.reports.items():
        if report.uncovered:
            results.skip([key.path], report.uncovered)
    checked = sorted({key.path for key, report in results.reports.items() if not report.uncovered})
    problems = [d for d in _merged_findings(context.router, results.reports) if d.line]
    if not (checked or results.skipped):
        message = "No file has been edited, so none was checked. Name files or folders to check them."
        return Answer(message, _answer([], [], results, limit).data, NO_VERDICT)
    return _answer(problems, checked, results, limit)


async def check_since(context: ToolContext, paths: Sequence[StrPath], ref: str, limit: int) -> Answer:
    results = CheckResults()
    earlier, unknown = await context.on_stable_files(lambda: asyncio.to_thread(_texts_at, context, ref))
    async with context.tracking_problems(earlier) as new_problems:
        problems, unchecked = await new_problems()
    scope = set(_expand(context, paths, results))
    for item in unchecked:
        results.skip([item.path], item.reason)
    # A change to prose or data passes. So does a change to a file that the project's own checks leave out.
    results.has_failed = any(not context.is_left_out(item) for item in unchecked)
    unknown = [path for path in unknown if path in scope or not paths]
    results.skip(unknown, "git stores it converted, so its earlier text is not known; check it by name")
    changed = [path for path in earlier if path in context.paths() and (path in scope or not paths)]
    for path in changed:
        if not context.router.route(path).checkers:
            results.skip_without_server(context.router, path)
    checked = sorted(set(changed) - {item.path for item in results.skipped})
    answer = _answer(
        [d for d in problems if d.path in scope or not (paths and d.line)], checked, results, limit, since=ref
    )
    expected_a_check = results.has_failed or unknown or (paths and not scope)
    return answer if answer.status != NO_VERDICT or expected_a_check else Answer(answer.text, answer.data)


async def check_files(context: ToolContext, paths: Iterable[str]) -> CheckResults:
    results = CheckResults()
    by_server: dict[str, tuple[ResolvedServer, list[str]]] = {}
    for path in paths:
        route = context.router.route(path)
        try:
            if route.resolved_servers or not (context.root / path).is_file():
                require_text(context.root, path)
        except (BadPath, OSError) as error:
            results.skip([path], error.reason if isinstance(error, BadPath) else str(error.strerror))
            continue
        if not route.resolved_servers:
            results.skip_without_server(context.router, path)
            continue
        for reason in route.obstacles:
            results.skip([path], reason)
        for resolved in route.resolved_servers:
            by_server.setdefault(resolved.key, (resolved, []))[1].append(path)
    await asyncio.gather(
        *(_check_with_server(context, resolved, files, results) for resolved, files in by_server.values())
    )
    return results


async def _check_requested(context: ToolContext, paths: Sequence[StrPath]) -> CheckResults:
    invalid = CheckResults()
    files = _expand(context, paths, invalid) if paths else await _edited_files(context)
    results = await check_files(context, files)
    return evolve(results, skipped=invalid.skipped | results.skipped)


class _Found(NamedTuple):
    server: str
    diagnostic: Diagnostic
    told: bool = False


def _merged_findings(router: Router, reports: Mapping[ResultKey, FileDiagnostics]) -> list[Diagnostic]:
    """Where two checkers of one role speak of the same line, only one is kept, as in a turn."""
    roles = {one.key: role_of(one.server) for key in reports for one in router.route(key.path).resolved_servers}
    found = [_Found(key.server, d) for key, report in reports.items() for d in report.diagnostics]

    def checked_by(path: str) -> list[str]:
        return [server for server in roles if (report := reports.get(ResultKey(server, path))) and not report.uncovered]

    return [one.diagnostic for one in without_rival_findings(found, roles, checked_by)]


def _expand(context: ToolContext, paths: Sequence[StrPath], results: CheckResults) -> list[str]:
    """Replace each folder by the files in it. A path that cannot be used is recorded in *results* as skipped."""
    files: list[str] = []
    for given in paths:
        try:
            path = path_in_root(context.root, given)
            if not (context.root / path).is_dir():
                files.append(path)
            elif below := sorted(p for p in context.paths() if path == "." or p.startswith(f"{path}/")):
                files += below
            else:
                raise BadPath(path, "it holds no file, or only ignored ones")
        except BadPath as error:
            results.skip([error.path], error.reason)
        except OSError as error:
            results.skip([str(given)], str(error.strerror))
    return list(dict.fromkeys(files))


async def _edited_files(context: ToolContext) -> list[str]:
    """Return the edited files. For a call that belongs to no conversation, these include all uncommitted changes."""
    edited, has_conversation = context.edited()
    if not has_conversation and (repository := await asyncio.to_thread(Repository.at, context.root)):
        edited |= await asyncio.to_thread(lambda: repository.changed_since(repository.commit_of("HEAD")))
    return sorted(edited.intersection(context.paths()))


async def _check_with_server(
    context: ToolContext, resolved: ResolvedServer, paths: list[str], results: CheckResults
) -> None:
    size = min(_BATCH, resolved.server.max_open)
    for start in range(0, len(paths), size):
        batch = paths[start : start + size]
        answers, cause = await context.check(resolved, batch)
        results.reports |= {ResultKey(resolved.key, path): answers[path] for path in batch if path in answers}
        results.has_failed |= not answers.keys() >= set(batch)
        # If the server answered for no file of this batch, the later batches are skipped too.
        results.skip(
            [p for p in (batch if answers else paths[start:]) if p not in answers], f"{resolved.server.name} {cause}"
        )
        if not answers:
            return


def _texts_at(context: ToolContext, ref: str) -> tuple[dict[str, str | None], list[str]]:
    """Return the texts at *ref* of the files that have changed since, and the files whose text there is unknown.

    The text is None for a file that did not exist at *ref*.
    """
    if (repository := Repository.at(context.root)) is None:
        raise ToolError(f"{context.root} is in no git repository, so there is no commit to compare with.")
    if (commit := repository.commit_of(ref)) is None:
        raise ToolError(f"git knows no commit {ref!r}. In a shallow clone, fetch it first.")
    try:
        blobs, paths = (
            repository.blobs_of(commit),
            sorted(filter(context.router.wants_listed_text, repository.changed_since(commit))),
        )
        unknown = repository.converted([path for path in paths if path in blobs])
        old = [path for path in paths if path in blobs and path not in unknown]
        contents = dict(zip(old, repository.read([blobs[path] for path in old]), strict=True))
    except GitError as error:
        raise ToolError(f"git could not read {ref!r}: {error}") from None
    return {path: decode_or_none(contents.get(path), path) for path in paths if path not in unknown}, sorted(unknown)


def by_severity(problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(set(problems), key=lambda d: (d.severity.rank, d.path, d.text_line, d.column, d.finding))


def skipped_lines(skipped: Iterable[SkippedFile]) -> list[str]:
    """Return one line for each reason. Files of an unknown type come last, since the caller can do least about them."""
    groups: dict[str, list[str]] = {}
    for item in sorted(skipped, key=lambda item: item.is_unknown_type):
        groups.setdefault(item.reason, []).append(escaped(item.path))
    return [f"Skipped: {some(paths)} ({one_line(reason, MESSAGE_LIMIT)})." for reason, paths in groups.items()]


def _answer(
    diagnostics: list[Diagnostic], checked: list[str], results: CheckResults, limit: int, since: str = ""
) -> Answer:
    problems = by_severity(d for d in diagnostics if not d.is_hidden)
    shown, new, after = problems[:limit], "new " if since else "", since and f" since {escaped(since)}"
    servers = sorted({key.server for key in results.reports})
    if problems:
        lines = [f"{tally(problems, new)}{after}{cut_note(shown, len(problems))}", *findings(shown)]
    elif not checked:
        lines = [f"Nothing was checked{after}."]
    elif missed := {item.path for item in results.skipped if item.is_gap}:
        gap = f"{count(len(missed), 'file')} could not be checked in full"
        lines = [f"Incomplete: {gap}. The checks that ran found no {new}problems{after}."]
    else:
        lines = [f"No {new}problems{after}."]
    if checked:
        what = count(len(checked), "changed file" if since else "file")
        how = " and what depends on that" if since else f" with {escaped(', '.join(servers))}"
        lines.append(f"Checked {what}{how}: {some(list(map(escaped, checked)))}.")
    lines += skipped_lines(results.skipped)
    lines += notes_in_place(doubt for d in diagnostics for doubt in d.doubts)
    data = {
        "diagnostics": as_data(shown),
        "total": len(problems),
        "cut": len(problems) - len(shown),
        "checked": checked,
        "skipped": [{"path": item.path, "reason": item.reason} for item in results.skipped],
    }
    has_errors = any(d.severity is Severity.ERROR or (since and d.fails_checks) for d in problems)
    has_verdict = (checked or problems) and not results.has_failed
    return Answer("\n".join(lines), data, ERRORS if has_errors else 0 if has_verdict else NO_VERDICT)
