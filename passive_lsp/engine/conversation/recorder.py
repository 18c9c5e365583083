"""Gathers the facts of one conversation's turns for the journal."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log


class TurnRecorder:
    def __init__(self, hub: Engine, memory: ConversationState) -> None:
        self._hub, self._memory = hub, memory
        self._bookmark = hub.site.journal.bookmark()
        self._stand_in_name = os.urandom(4).hex()

    def begin(self, moment: str, began: float, unchecked: Sequence[Unchecked]) -> Callable[[Attachment | None], None]:
        """To be called before the draft. What it returns is called once the model has the text, or needs none."""
        builder, site = self._memory.builder, self._hub.site
        paths = [path for path, turn in builder.edited_in_turn.items() if turn == builder.turn]

        def finish(told: Attachment | None) -> None:
            if not site.journal.is_on:
                return
            is_eventful = bool(paths or told or moment == "stop")
            facts = {
                "conversation": self._memory.name or self._stand_in_name,
                "moment": moment,
                "seconds": round(time.monotonic() - began, 4),
                "servers": list(map(_server, self._hub.checkers.values())) if is_eventful else [],
            }
            fates = builder.fates(told, at_stop=moment == "stop") if is_eventful else {}
            site.journal.record(
                self._bookmark,
                facts,
                changed={path: site.tree.text(path) for path in paths},
                fates=fates | self._not_news([*paths, *(d.path for d in fates)], fates),
                unchecked=[*unchecked, *self._unserved(paths, unchecked)],
                attachment=told,
                standing=sum(not problem.dismissed for problem in builder.tracker.tracked),
            )

        return finish

    def _not_news(self, paths: Sequence[str], new: dict[Diagnostic, str]) -> dict[Diagnostic, str]:
        tracker = self._memory.tracker
        keys = (
            key
            for path in dict.fromkeys(paths)
            for key in tracker.registry.keys_of(path)
            if key not in tracker.unjudged
        )
        return {
            d: "dropped as older than the conversation" if tracker.wanted(d) else "dropped by the application's `keep`"
            for report in filter(None, map(tracker.registry.fresh, keys))
            for d in report.diagnostics
            if d not in new
        }

    def _unserved(self, paths: Sequence[str], known: Sequence[Unchecked]) -> list[Unchecked]:
        """The model is not told of these, but a reader of the journal will wonder."""
        site, named = self._hub.site, {item.path for item in known}
        unserved = (path for path in paths if path not in named and not site.router.route(path).resolved_servers)
        return [Unchecked(path, "no server covers it", pending=False) for path in unserved]


def _server(checker: Checker) -> dict[str, Any]:
    server, session = checker.resolved.server, checker.supervisor.client and checker.supervisor.client.session
    return {
        "name": checker.key,
        "version": session.version if session else "",
        "command": server.command,
        "proof": server.proof,
        "capabilities": session.capabilities if session else None,
        "registered": sorted(set(session.handlers.registered.values())) if session else [],
    }


def log_delivery(told: Attachment) -> None:
    log().info(
        "attachment.delivered",
        diagnostics=len(told.diagnostics),
        omitted=told.omitted,
        fixed=told.fixed,
        unchecked=len(told.unchecked),
        characters=len(told.text),
    )
