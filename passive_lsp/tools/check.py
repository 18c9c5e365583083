"""Lists the problems in some files, or all that are new since a commit."""

import asyncio
from collections.abc import Iterable, Sequence

from attrs import define, field

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.attachment import NO_ENVIRONMENT
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics, Severity
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.render import MESSAGE_LIMIT, count, escaped, findings, one_line, some, tally
from passive_lsp.files.content import decode_or_none
from passive_lsp.files.git import GitError, Repository
from passive_lsp.lsp.client import LspClient
from passive_lsp.source import NoAnswer
from passive_lsp.tools.answer import Answer, ToolError, as_data, cut_note
from passive_lsp.tools.arguments import UNKNOWN_TYPE, BadPath, StrPath, inside, source_of, why_unserved
from passive_lsp.tools.context import ToolContext

ERRORS, NOTHING_CHECKED = 1, 2
_BATCH = 64  # files; the conversations' own checks go between batches


@define
class Findings:
    reports: dict[ResultKey, FileDiagnostics] = field(factory=dict)
    skipped: dict[tuple[str, str], None] = field(factory=dict)
    """Each a path and a reason."""

    def skip(self, paths: Iterable[str], reason: str) -> None:
        self.skipped |= {(path, reason): None for path in paths}


async def check(context: ToolContext, paths: Sequence[StrPath], limit: int) -> Answer:
    found = await context.steady(lambda: _examine_given(context, paths))
    checked = sorted({key.path for key in found.reports})
    problems = [d for report in found.reports.values() for d in report.diagnostics]
    if not (checked or found.skipped):
        advice = "No file has been edited, so none was checked. Name files or folders to check them."
        return Answer(advice, _answer([], [], found, limit).data, NOTHING_CHECKED)
    return _answer(problems, checked, found, limit)


async def check_since(context: ToolContext, paths: Sequence[StrPath], ref: str, limit: int) -> Answer:
    found = Findings()
    earlier, unknown = await context.steady(lambda: asyncio.to_thread(_texts_at, context, ref))
    async with context.observe(earlier) as survey:
        problems, unchecked = await survey()
    scope = set(_expand(context, paths, found))
    for item in unchecked:
        found.skip([item.path], item.reason)
    unknown = [path for path in unknown if path in scope or not paths]
    found.skip(unknown, "git stores it converted, so its earlier text is not known; check it by name")
    changed = [path for path in earlier if path in context.paths() and (path in scope or not paths)]
    for path in changed:
        if not context.router.route(path).resolved_servers:
            found.skip([path], why_unserved(context.router, path))
    checked = sorted(set(changed) - {path for path, _ in found.skipped})
    answer = _answer([d for d in problems if d.path in scope or not paths], checked, found, limit, since=ref)
    # A commit that only touches prose or data has not failed its check.
    should_have = unchecked or unknown or (paths and not scope)
    return answer if answer.status != NOTHING_CHECKED or should_have else Answer(answer.text, answer.data)


async def examine(context: ToolContext, paths: Iterable[str]) -> Findings:
    found = Findings()
    shares: dict[str, tuple[ResolvedServer, list[str]]] = {}
    for path in paths:
        route = context.router.route(path)
        try:
            if route.resolved_servers or not (context.root / path).is_file():
                source_of(context.root, path)
        except (BadPath, OSError) as error:
            found.skip([path], error.reason if isinstance(error, BadPath) else str(error.strerror))
            continue
        for reason in route.obstacles if route.resolved_servers else [why_unserved(context.router, path)]:
            found.skip([path], reason)
        for resolved in route.resolved_servers:
            shares.setdefault(resolved.key, (resolved, []))[1].append(path)
    await asyncio.gather(*(_ask(context, resolved, files, found) for resolved, files in shares.values()))
    return found


async def _examine_given(context: ToolContext, paths: Sequence[StrPath]) -> Findings:
    bad = Findings()
    files = _expand(context, paths, bad) if paths else await _edited(context)
    found = await examine(context, files)
    return Findings(found.reports, bad.skipped | found.skipped)


def _expand(context: ToolContext, paths: Sequence[StrPath], found: Findings) -> list[str]:
    files: list[str] = []
    for given in paths:
        try:
            path = inside(context.root, given)
            if not (context.root / path).is_dir():
                files.append(path)
            elif below := sorted(p for p in context.paths() if path == "." or p.startswith(f"{path}/")):
                files += below
            else:
                raise BadPath(path, "it holds no file, or only ignored ones")
        except BadPath as error:
            found.skip([error.path], error.reason)
        except OSError as error:
            found.skip([str(given)], str(error.strerror))
    return list(dict.fromkeys(files))


async def _edited(context: ToolContext) -> list[str]:
    """Without a conversation of one's own, what is uncommitted counts too."""
    edited, is_own = context.edited()
    if not is_own and (repository := await asyncio.to_thread(Repository.at, context.root)):
        edited |= await asyncio.to_thread(lambda: repository.changed_since(repository.commit_of("HEAD")))
    return sorted(edited.intersection(context.paths()))


async def _ask(context: ToolContext, resolved: ResolvedServer, paths: list[str], found: Findings) -> None:
    size = min(_BATCH, resolved.server.max_open)
    for start in range(0, len(paths), size):
        batch, answers = paths[start : start + size], dict[str, FileDiagnostics]()

        async def job(
            client: LspClient, batch: list[str] = batch, answers: dict[str, FileDiagnostics] = answers
        ) -> None:
            answers.clear()
            await client.check(batch, answers.__setitem__)

        cause = "gave no answer"
        try:
            await context.use(resolved, job)
        except NoAnswer as error:
            cause = str(error)
        found.reports |= {ResultKey(resolved.key, p): context.read(resolved, answers[p]) for p in batch if p in answers}
        found.skip(
            [p for p in (batch if answers else paths[start:]) if p not in answers], f"{resolved.server.name} {cause}"
        )
        if not answers:
            return


def _texts_at(context: ToolContext, ref: str) -> tuple[dict[str, str | None], list[str]]:
    """Of the files that differ now, with None for one that did not exist, and the files whose text is not known."""
    if (repository := Repository.at(context.root)) is None:
        raise ToolError(f"{context.root} is in no git repository, so there is no commit to compare with.")
    if (commit := repository.commit_of(ref)) is None:
        raise ToolError(f"git knows no commit {ref!r}. In a shallow clone, fetch it first.")
    try:
        blobs, paths = (
            repository.blobs_of(commit),
            sorted(filter(context.router.wants_text, repository.changed_since(commit))),
        )
        unknown = repository.converted([path for path in paths if path in blobs])
        old = [path for path in paths if path in blobs and path not in unknown]
        contents = dict(zip(old, repository.read([blobs[path] for path in old]), strict=True))
    except GitError as error:
        raise ToolError(f"git could not read {ref!r}: {error}") from None
    return {path: decode_or_none(contents.get(path)) for path in paths if path not in unknown}, sorted(unknown)


def by_urgency(problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(set(problems), key=lambda d: (d.severity.rank, d.path, d.line, d.column, d.finding))


def skipped_lines(skipped: Iterable[tuple[str, str]]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for path, reason in skipped:
        groups.setdefault(reason, []).append(escaped(path))
    ordered = sorted(groups, key=lambda reason: reason == UNKNOWN_TYPE)
    return [f"Skipped: {some(groups[reason])} ({one_line(reason, MESSAGE_LIMIT)})." for reason in ordered]


def _answer(every: list[Diagnostic], checked: list[str], found: Findings, limit: int, since: str = "") -> Answer:
    problems = by_urgency(d for d in every if d.kind is not DiagnosticKind.NO_ENVIRONMENT)
    shown, new, after = problems[:limit], "new " if since else "", since and f" since {escaped(since)}"
    servers = sorted({key.server for key in found.reports})
    if problems:
        lines = [f"{tally(problems, new)}{after}{cut_note(shown, len(problems))}", *findings(shown)]
    else:
        lines = [f"No {new}problems{after}." if checked else f"Nothing was checked{after}."]
    if checked:
        what = count(len(checked), "changed file" if since else "file")
        how = " and what depends on that" if since else f" with {escaped(', '.join(servers))}"
        lines.append(f"Checked {what}{how}: {some(list(map(escaped, checked)))}.")
    lines += skipped_lines(found.skipped)
    if any(d.kind is DiagnosticKind.NO_ENVIRONMENT for d in every):
        lines.append(NO_ENVIRONMENT)
    data = {
        "diagnostics": as_data(shown),
        "total": len(problems),
        "cut": len(problems) - len(shown),
        "checked": checked,
        "skipped": [{"path": path, "reason": reason} for path, reason in found.skipped],
    }
    has_errors = any(d.severity is Severity.ERROR for d in problems)
    return Answer("\n".join(lines), data, ERRORS if has_errors else 0 if checked or problems else NOTHING_CHECKED)
