"""The answer to one hook: its text is drafted and handed over, and the conversation is stored."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, Protocol

from attrs import evolve

from passive_lsp.core import merge
from passive_lsp.core.attachment import Draft
from passive_lsp.core.authors.activity import Caller
from passive_lsp.core.holds import MAX_HOLDS, notice_of_release
from passive_lsp.core.render import AttachmentContent, notice_for_person
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.daemon.moments import Hook, catch_up, draft_for
from passive_lsp.daemon.offers import make_offer
from passive_lsp.daemon.visit import Visit
from passive_lsp.engine import Engine, EngineConversation, log_delivery
from passive_lsp.system.paths import path_from_root
from passive_lsp.system.spelling import real_path

_TO_HAND_OVER = 2.0  # This many seconds of the hook's time are kept for handing the text over.
_WORTH_COUNTING = 0.01  # seconds


class HookProcess(Protocol):
    """The other end of the connection."""

    def seconds_left(self) -> float: ...

    def is_waiting(self) -> bool:
        """False once the process has given up, or was killed."""

    async def left(self) -> None:
        """Return once it no longer waits. Call this only before a message is handed over."""

    def reply(self, message: dict[str, Any]) -> None:
        """Send the last message, which lets the process exit."""

    async def hand_over(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """Send a message, and return the confirmation that the host has its text, if one comes."""


async def answer(
    hook: Hook, missed: Sequence[Hook], visit: Visit, conversations: Conversations, process: HookProcess
) -> None:
    """*missed* are the conversation's earlier hooks that got no answer."""
    if hook.moment == "before_tool":
        # A conversation that is not in memory may have edits to report yet, so only a later hook may open it.
        if known := conversations.loaded.get(hook.conversation):
            await known.conversation.begin_calls(hook.calls, Caller(hook.began, process.is_waiting))
        process.reply({})
        return
    hook = _without_scratch_files(hook, conversations.engine)
    async with conversations.use(hook, visit) as loaded:
        conversation = loaded.conversation
        for earlier in missed:
            await catch_up(_without_scratch_files(earlier, conversations.engine), conversation)
        if (waited := (time.time_ns() - hook.began) / 1e9) > _WORTH_COUNTING:
            conversations.engine.context.journal.add_waiting(hook.conversation, waited)
        seconds, caller = max(process.seconds_left() - _TO_HAND_OVER, 0.001), Caller(hook.began, process.is_waiting)
        draft = await _while_awaited(draft_for(hook, conversation, seconds, caller), process)
        release = ""
        if draft and hook.moment == "stop":
            if conversation.activity.holds < MAX_HOLDS:
                conversation.activity.count_hold()
                await conversations.save(loaded)  # Otherwise a daemon that dies after each hold would hold for ever.
            else:
                release = notice_of_release(merge.under(visit.shown_as, draft.wanted).listed)
                draft = None
        if visit.is_home:  # Elsewhere no server starts before an edit.
            conversation.prepare_to_edit(_paths_read(hook, conversations.engine.catalog.root))
        last_message = await _deliver(draft, conversation, visit, process, release, at_stop=hook.moment == "stop")
        # After a silent turn with no change, the hook need not wait for the record: a new daemon would lose nothing.
        starts_background = hook.background_started or hook.detaches
        is_uneventful = draft is None and hook.moment == "tools" and not (hook.forget or starts_background)
        must_be_stored = not (is_uneventful and loaded.is_stored)
        if not must_be_stored:
            process.reply(last_message)
        await conversations.save(loaded)
        if must_be_stored:
            process.reply(last_message)


async def _while_awaited(drafting: Coroutine[Any, Any, Draft | None], process: HookProcess) -> Draft | None:
    """A turn that nobody waits for is cancelled, so that it does not keep the conversation from the next hook."""
    draft, leaving = asyncio.create_task(drafting), asyncio.create_task(process.left())
    try:
        await asyncio.wait([draft, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        draft.cancel()
        leaving.cancel()
        await asyncio.wait([draft, leaving])
    return None if draft.cancelled() else draft.result()


async def _deliver(
    draft: Draft | None,
    conversation: EngineConversation,
    visit: Visit,
    process: HookProcess,
    release: str,
    *,
    at_stop: bool,
) -> dict[str, Any]:
    """Hand over what there is to say, and commit what the host got. Returns the message that ends the hook."""
    notice = conversation.draft_notice() if at_stop else None
    # A held stop is followed by another, which waits for what is still running.
    unchecked = [item for item in notice.unchecked if not (draft and item.pending)] if notice else []
    for_person = merge.unchecked_under(visit.shown_as, unchecked)
    awaiting_trust = merge.remarks_under(visit.shown_as, notice.awaiting_trust) if notice else []
    is_silent, share = not (draft or for_person or awaiting_trust or release), None
    if visit.is_shared:
        wanted = draft.wanted if draft else AttachmentContent(remaining=conversation.remaining())
        content, has_edits = merge.under(visit.shown_as, wanted), bool(conversation.edited_paths)
        message = make_offer(
            content, conversation.caps, for_person, awaiting_trust, release, has_text=bool(draft), has_edits=has_edits
        )
        if is_silent:
            return message
    else:
        text = draft.attachment.text if draft else ""
        if draft and visit.shown_as:
            text, (share,) = merge.combine([merge.under(visit.shown_as, draft.wanted)], conversation.caps)
        message = {
            "text": text,
            "notice": "\n".join(filter(None, [release, notice_for_person(for_person, awaiting_trust)])),
        }
        if is_silent:
            return {}
    if confirmation := await process.hand_over(message):
        share = merge.Share(**confirmation["share"]) if visit.is_shared else share
        if draft:
            log_delivery((draft.for_part(share.of(draft.wanted)) if share else draft).deliver())
        if notice:
            notice.commit()
    return {}


def _paths_read(hook: Hook, root: Path) -> list[str]:
    files = (Path(real_path(path)) for path in hook.read)
    return [file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)]


def _without_scratch_files(hook: Hook, engine: Engine) -> Hook:
    """An edit outside every project is named as not checked, unless it is a note or the like that nothing checks."""
    root, is_source = engine.catalog.root, engine.context.router.wants_text
    kept = (path for path in hook.edited if is_source(Path(path).name) or path_from_root(root, path))
    return evolve(hook, edited=tuple(kept))
