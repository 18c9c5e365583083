"""Gathers the facts of one conversation's turns for the journal and the log."""

import time
from collections.abc import Callable, Sequence

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked
from passive_lsp.core.verdict import History, verdict_on
from passive_lsp.engine.checking.server_state import ServerStatus
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.journal.journal import ServerFacts, TurnFacts
from passive_lsp.log import log


class TurnRecorder:
    """Owns one conversation's bookmark in the journal."""

    def __init__(self, engine: Engine, state: ConversationState) -> None:
        self._engine, self._context, self._state = engine, engine.context, state
        self._bookmark = engine.context.journal.bookmark()

    def begin(
        self, began: float, unchecked: Sequence[Unchecked], *, at_stop: bool
    ) -> Callable[[Attachment | None], None]:
        """Call this before the draft. Call what it returns once the model has the text, or if there is none."""
        drafter, context = self._state.drafter, self._context
        paths = drafter.just_edited()

        def finish(told: Attachment | None) -> None:
            if not context.journal.is_on:
                return
            is_eventful = bool(paths or told or at_stop)
            fates = drafter.fates(told, at_stop=at_stop) if is_eventful else {}
            facts = TurnFacts(
                conversation=self._state.name,
                at_stop=at_stop,
                seconds=time.monotonic() - began,
                servers=list(map(_server_facts, self._engine.server_statuses())) if is_eventful else [],
                changed={path: context.scanner.text(path) for path in paths},
                fates=fates | self._dropped([*paths, *(d.path for d in fates)], fates),
                unchecked=[*unchecked, *self._unserved(paths, unchecked)],
                attachment=told,
                standing=sum(not problem.dismissed for problem in drafter.tracker.tracked),
            )
            self._bookmark = context.journal.record(self._bookmark, facts)

        return finish

    def _dropped(self, paths: Sequence[str], new: dict[Diagnostic, str]) -> dict[Diagnostic, str]:
        """Why the other problems of these files never counted as new."""
        tracker = self._state.tracker
        keys = filter(tracker.is_judged, (key for path in set(paths) for key in tracker.registry.keys_of(path)))
        old, filtered = "dropped as older than the conversation", "dropped by the application's `keep`"
        return {
            d: _fate_of_hidden(d) if d.is_hidden else old if tracker.wanted(d) else filtered
            for report in filter(None, map(tracker.registry.fresh, sorted(keys)))
            for d in report.diagnostics
            if d not in new
        }

    def _unserved(self, paths: Sequence[str], known: Sequence[Unchecked]) -> list[Unchecked]:
        """The model is not told of these, but a reader of the journal will wonder."""
        router, named = self._context.router, {item.path for item in known}
        unserved = (path for path in paths if path not in named and not router.route(path).checkers)
        return [Unchecked(path, "no server covers it", pending=False) for path in unserved]


def _fate_of_hidden(diagnostic: Diagnostic) -> str:
    return verdict_on(diagnostic, diagnostic.doubts, History()).fate(at_stop=False)


def _server_facts(status: ServerStatus) -> ServerFacts:
    server, source = status.resolved.server, status.source
    return ServerFacts(
        key=status.resolved.key,
        version=source.version if source else "",
        command=server.command,
        proof=server.proof,
        capabilities=source.capabilities if source else None,
        registered=source.registered if source else (),
    )


def log_delivery(told: Attachment) -> None:
    log().info(
        "attachment.delivered",
        diagnostics=len(told.diagnostics),
        omitted=told.omitted,
        fixed=told.fixed,
        unchecked=len(told.unchecked),
        characters=len(told.text),
    )
    if paths := [d.path for d in told.diagnostics if d.from_editor]:
        log().info("editor.diagnostics_injected", diagnostics=len(paths), files=len(set(paths)))
    if told.has_open_files:
        log().info("editor.open_files_injected")
