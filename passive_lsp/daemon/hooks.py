"""What each moment in an agent's life means for its conversation. Hosts' own events were translated already."""

from collections.abc import Awaitable, Callable
from typing import Literal

from attrs import frozen

from passive_lsp.core.attachment import Draft
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine import EngineConversation, log_delivery

_TO_HAND_OVER = 2.0  # This many seconds of the hook's time are kept for handing the text over.


@frozen(kw_only=True)
class Hook:
    """One call of a host's hook, in terms that are the same for every host."""

    host: str
    moment: Literal["begin", "open", "prompt", "tools", "scan_only", "stop"]
    """*begin* starts a new history, and *open* may resume an old one. At *scan_only* the host would drop any text."""
    conversation: str
    parent: str | None = None
    edited: tuple[str, ...] = ()
    forget: bool = False
    ran_commands: bool = True
    """False only if the host says that nothing but file tools has run since the last hook."""


async def answer(
    hook: Hook,
    conversations: Conversations,
    seconds_left: Callable[[], float],
    hand_over: Callable[[str, str], Awaitable[bool]],
    release: Callable[[], None],
) -> None:
    """*hand_over* takes the texts for the model and the person, and returns whether the host has them.

    *release* lets the hook's process exit."""
    async with conversations.use(hook.conversation, hook.parent, anew=hook.moment == "begin") as loaded:
        draft = await _draft(hook, loaded.conversation, max(seconds_left() - _TO_HAND_OVER, 0.001))
        notice = loaded.conversation.draft_notice() if hook.moment == "stop" else None
        texts = draft.attachment.text if draft else "", notice.text if notice else ""
        if any(texts) and await hand_over(*texts):
            if draft:
                log_delivery(draft.deliver())
            if notice:
                notice.commit()
        # After a silent turn the hook need not wait for the record: a new daemon would find the same changes again.
        must_be_stored = draft is not None or hook.moment != "tools" or not loaded.last_record or hook.forget
        if not must_be_stored:
            release()
        await conversations.save(loaded)
        if must_be_stored:
            release()


async def _draft(hook: Hook, conversation: EngineConversation, seconds: float) -> Draft | None:
    for path in hook.edited:
        conversation.claim(path)
    # A start or a prompt before the first edit does not count, or every stop would need a restart.
    if hook.ran_commands and (hook.moment in ("tools", "scan_only", "stop") or conversation.edited_paths):
        conversation.note_command()
    if hook.forget:
        conversation.forget()
    match hook.moment:
        case "tools":
            return await conversation.draft_turn(at_most=seconds)
        case "prompt":
            await conversation.end_interval(by_user=True)  # The agent was not running, so a person made the changes.
            return await conversation.draft_turn(at_most=seconds)
        case "stop":
            return await conversation.draft_stop(at_most=seconds)
        case "scan_only":
            await conversation.end_interval(by_user=False)
    return None
