"""Finds the files for which silence would not mean clean."""

from collections.abc import Iterator

from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.missing_result import Cause, MissingResult
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.content import REPLACEMENT, bytes_if_not_utf8

_NOT_JUDGED = "the findings are still being compared with the old ones"


def missing_results(engine: Engine, state: ConversationState) -> list[MissingResult]:
    """For a turn, which speaks only of the files that it is still waiting for."""
    state.tracker.catch_up()
    edited = [item for path in sorted(state.awaited) for item in _of_edited_file(engine, state, path)]
    others = [item for checker in engine.dispatcher.checkers for item in _of_other_files(checker, state)]
    named = {item.path for item in (*edited, *others) if item.cause is Cause.PENDING}
    postponed = sorted({key.path for key in state.tracker.postponed} - named)
    others += [MissingResult(path, Cause.PENDING, _NOT_JUDGED) for path in postponed]
    return list(dict.fromkeys([*edited, *others]))


def without_result(engine: Engine, state: ConversationState) -> list[MissingResult]:
    """Every edited file that has no result, and every file with a problem that could not be checked again."""
    missing = missing_results(engine, state)
    edited = {*state.edits.changes, *state.unreadable} - state.awaited
    earlier = sorted(filter(engine.context.scanner.paths.__contains__, edited))
    missing += [item for path in earlier for item in _of_edited_file(engine, state, path)]
    named = {item.path for item in missing}
    for key in state.tracker.tracked.standing:
        checker = engine.dispatcher.find(key.server)
        if (
            checker
            and key.path not in named
            and not checker.resolved.server.runs_at_stop
            and not state.tracker.is_judged(key)
        ):
            pending = MissingResult(key.path, Cause.PENDING, f"{checker.resolved.server.name} has not finished")
            missing.append(checker.missing_result(key.path) or pending)
    return list(dict.fromkeys(missing))


def _of_edited_file(engine: Engine, state: ConversationState, path: str) -> Iterator[MissingResult]:
    route = engine.context.router.route(path)
    if path in state.unreadable:
        if route.checkers:
            yield MissingResult(path, Cause.FILE_FAILED, state.unreadable[path])
        return
    if path in engine.context.scanner.paths:
        if fault := _fault_in_encoding(engine, state.edits.changes.get(path)):
            yield MissingResult(path, Cause.FILE_FAILED, fault)
        for obstacle in route.obstacles:
            yield MissingResult(path, Cause.SERVER_FAILED, obstacle, awaits_trust=obstacle in route.awaiting_trust)
        if engine.context.router.is_out_of_scope(path):
            yield MissingResult(path, Cause.FILE_FAILED, "the checker's own configuration leaves it out")
    for checker in engine.dispatcher.checkers:
        missing = checker.missing_result(path)
        if missing and not (missing.cause is Cause.FILE_FAILED and _is_left_to_another(engine, state, checker, path)):
            yield missing


def _is_left_to_another(engine: Engine, state: ConversationState, checker: Checker, path: str) -> bool:
    """A project that runs several tools for one job may well give each its own files."""
    if path not in checker.uncovered:
        return False
    roles, answered = engine.dispatcher.roles, filter(None, map(engine.dispatcher.find, state.tracker.checked_by(path)))
    return any(one.resolved.chosen and roles[one.key].name == roles[checker.key].name for one in answered)


def _fault_in_encoding(engine: Engine, change: Change | None) -> str:
    """Why the project's tools cannot read an edited file, although a server may find nothing wrong in its text."""
    if change is None or REPLACEMENT not in (change.after or ""):
        return ""
    data = bytes_if_not_utf8(engine.context.scanner.root / change.path)
    return engine.context.router.languages.of_file(change.path).fault_in_encoding(data) if data else ""


def _of_other_files(checker: Checker, state: ConversationState) -> Iterator[MissingResult]:
    if checker.has_unfinished_changes:
        # A check may find a problem between two turns, and the next edit expire it before it was told.
        for path in sorted(state.tracker.withheld(checker.key)):
            if path not in checker.failed and not (path in state.awaited and checker.missing_result(path)):
                yield MissingResult(path, Cause.PENDING, f"{checker.resolved.server.name} has not finished")
    if checker.failed and checker.scope.is_changed_by(state.edits):
        yield from (item for path, item in checker.failed.items() if path not in state.awaited)
