"""The one interface to a conversation. The library, the daemon and the tools all use it."""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from typing import Any

from passive_lsp.core.attachment import Draft
from passive_lsp.core.authors.activity import ALWAYS_WAITING, AgentActivity, Caller, Statement
from passive_lsp.core.authors.change_log import Lineage
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.conversation.late_start import join_as_parent, join_late
from passive_lsp.engine.conversation.notices import Notice, Notices
from passive_lsp.engine.conversation.turn import TurnRunner
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.engine.state_factory import StateFactory
from passive_lsp.engine.stored.format import Reader, Writer, decode, encode
from passive_lsp.files.late_changes import Evidence
from passive_lsp.log import log
from passive_lsp.system.paths import path_from_root
from passive_lsp.system.spelling import real_path


class EngineConversation:
    """One model history in an engine. It owns a `ConversationState`, and is used on the engine's event loop."""

    def __init__(self, engine: Engine, factory: StateFactory, state: ConversationState) -> None:
        self._engine, self._factory, self._state = engine, factory, state
        self._turns = TurnRunner(engine, state)
        self._notices = Notices()

    @classmethod
    async def begin(
        cls,
        engine: Engine,
        name: str = "",
        parent: str | Lineage | None = None,
        *,
        keep: Callable[[Diagnostic], bool] | None = None,
        max_bytes: int | None = None,
        read_only: bool = False,
        warm: bool = True,
        late: Evidence | None = None,
    ) -> "EngineConversation":
        """Whatever is wrong now is old to it. A *read_only* conversation is never open, so it is told nothing.

        Without *warm*, no server starts before an edit. With *late*, it may have made its first edits already.
        """
        await engine.scan()
        factory = _factory(engine, keep, max_bytes)
        state = factory.blank(_lineage(name, parent))
        conversation = cls(engine, factory, state)
        if late:
            await join_late(engine, state, late, warm=warm)
        elif not read_only:
            engine.join(state, warm=warm)
        return conversation

    @classmethod
    async def begin_earlier(cls, engine: Engine, texts: Mapping[str, str | None]) -> "EngineConversation":
        """Begin as if at the time when these files had these texts. It has a baseline whatever the settings say."""
        await engine.scan()
        factory, now = _factory(engine), engine.context.scanner.snapshot
        state = factory.blank(_lineage(), needs_baseline=True)
        conversation = cls(engine, factory, state)
        if texts:
            state.attribution.begin_after(engine.authors.log.latest)  # It asks about all changes, whoever made them.
            await engine.rejoin(state, now.with_texts(texts, now.git_position), {}, heed_saves=False)
        else:
            engine.join(state)
        return conversation

    @classmethod
    async def restore(
        cls, engine: Engine, name: str, record: Any, reader: Reader, *, max_bytes: int | None = None, warm: bool = True
    ) -> "EngineConversation":
        """Continue a conversation from what `dump` gave. Raises `DamagedRecord`."""
        factory = _factory(engine, max_bytes=max_bytes)
        await engine.scan()
        stored = await asyncio.to_thread(decode, record, name, factory, reader, engine.context.scanner.snapshot)
        conversation = cls(engine, factory, stored.state)
        await engine.rejoin(stored.state, stored.snapshot, stored.environments, warm=warm)
        return conversation

    async def fork(self, name: str) -> "EngineConversation":
        """Begin a subagent's conversation after its first edit. It takes over this one's edits and baseline."""
        await self._engine.scan()
        state = self._factory.child_of(self._state, name)
        child = EngineConversation(self._engine, self._factory, state)
        await self._engine.rejoin(state, self._engine.context.scanner.snapshot, {}, warm=False)
        return child

    async def begin_parent(self, name: str) -> "EngineConversation":
        """Call this as soon as a subagent has begun where its parent has not. The parent answers for its edits."""
        state = self._factory.blank(_lineage(name))
        await join_as_parent(self._engine, state, self._state)
        return EngineConversation(self._engine, self._factory, state)

    @property
    def name(self) -> str:
        return self._state.name

    @property
    def lineage(self) -> Lineage:
        return self._state.attribution.lineage

    @property
    def activity(self) -> AgentActivity:
        return self._state.activity

    @property
    def settled(self) -> int:
        """Grows whenever it has said whose a change was."""
        return self._state.attribution.settled

    @property
    def is_open(self) -> bool:
        return self._turns.is_open

    @property
    def caps(self) -> Caps:
        return self._state.drafter.caps

    @property
    def edited_paths(self) -> Collection[str]:
        """The files of the project that it has changed. Mere inputs are left out."""
        return [path for path in self._state.edits.changes if not self._engine.context.scanner.is_input(path)]

    async def draft_turn(
        self, wait: float | None = None, *, at_most: float | None = None, with_open_files: bool = True
    ) -> Draft | None:
        """*wait* covers all unfinished work. Without it the `wait` setting applies.

        A hook gives the time that it has as *at_most*. Slow checkers then get their `hook_wait`, within that time.
        """
        return await self._turns.draft_turn(wait, at_most, with_open_files=with_open_files)

    async def draft_stop(self, wait: float | None = None, *, at_most: float | None = None) -> Draft | None:
        """Without *wait* the `stop_wait` setting applies, cut to *at_most*."""
        return await self._turns.draft_stop(wait, at_most)

    async def check_everything(self, wait: float) -> tuple[list[Diagnostic], list[Unchecked]]:
        """Check as widely as for a stop. Returns all that is new and all that has no result, and delivers nothing."""
        return await self._turns.check_everything(wait)

    def unchecked(self) -> list[Unchecked]:
        """The edited files that have no result now, whether or not the model was told."""
        return self._turns.unchecked()

    def draft_notice(self) -> Notice:
        """What a person should hear at a stop: the files without a result, and what waits for trust."""
        awaiting_trust = self._engine.context.router.awaiting_trust(self.edited_paths)
        return self._notices.draft(self._turns.without_result(), awaiting_trust)

    def mark_command_run(self) -> None:
        """Say that more than edit tools may have run. A stop is then held only on the word of a new server process."""
        self._turns.mark_command_run()

    def claim(self, path: str | os.PathLike[str], *, at: int | None = None) -> None:
        """Say that it has edited a file, just now or *at* that time. This takes effect with the next scan."""
        root = self._engine.catalog.root
        try:
            inside = path_from_root(root, path)
        except ValueError as error:
            log().warning("edit_hint.ignored", path=os.fspath(path), cause=str(error))
            return
        if inside is not None:
            self._engine.authors.claim(self._state, inside, at)
        else:
            self._turns.report_as_outside(real_path(root / path))

    def prepare_to_edit(self, paths: Collection[str]) -> None:
        """Say that the agent has read these files of the project, so that their checkers get ready for an edit."""
        self._engine.dispatcher.warm_up_for(paths)

    async def begin_calls(self, calls: Collection[str], caller: Caller) -> None:
        """Say that these tool calls are about to run, so that no earlier change counts as theirs."""
        await self._engine.scan()
        if caller.is_waiting():  # Otherwise they may have begun before the scan.
            self._state.activity.begin_calls(calls, self._engine.authors.log.latest)

    def stating(self, statement: Statement, caller: Caller = ALWAYS_WAITING) -> AbstractContextManager[None]:
        """Say who made the changes that `claim` has not named. Take a turn, or `scan`, inside the block."""
        return self._engine.authors.stating(self._state, statement, caller)

    def pass_turn(self, statement: Statement) -> bool:
        """For a turn whose tools have only read. If this returns True the turn is over, and its scan runs behind it."""
        if has_passed := self._turns.pass_turn():
            self._engine.authors.state_up_to_now(self._state, statement)
            self._engine.scan_behind_turn()
        return has_passed

    async def scan(self) -> None:
        await self._engine.scan()

    def add_note(self, note: str) -> None:
        """The model is told this once, in the next turn."""
        self._state.add_note(note)

    def forget(self) -> None:
        self._state.forget()

    def standing(self) -> list[Diagnostic]:
        return self._state.drafter.standing() if self.is_open else []

    def remaining(self) -> list[Diagnostic]:
        return self._state.drafter.remaining()

    def dismiss(self, diagnostic: Diagnostic) -> None:
        self._state.drafter.dismiss(diagnostic)

    def dump(self, writer: Writer) -> dict[str, Any]:
        snapshot, environments = self._engine.context.scanner.snapshot, self._engine.dispatcher.environments()
        return encode(self._state, snapshot, environments, writer)

    def close(self) -> None:
        self._engine.leave(self._state)


def _lineage(name: str = "", parent: str | Lineage | None = None) -> Lineage:
    return name or os.urandom(4).hex(), *((parent,) if isinstance(parent, str) else parent or ())


def _factory(
    engine: Engine, keep: Callable[[Diagnostic], bool] | None = None, max_bytes: int | None = None
) -> StateFactory:
    return StateFactory(
        settings=engine.context.settings,
        registry=engine.context.registry,
        servers=engine.dispatcher.rewind_support,
        roles=engine.dispatcher.roles,
        keep=keep,
        max_bytes=max_bytes,
    )
