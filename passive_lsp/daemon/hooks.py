"""Answers one hook: drafts the text, hands it over, and stores the conversation."""

from collections.abc import Awaitable, Callable

from passive_lsp.daemon.conversations import Conversations
from passive_lsp.daemon.moments import Hook, draft_for
from passive_lsp.engine import log_delivery

_TO_HAND_OVER = 2.0  # This many seconds of the hook's time are kept for handing the text over.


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
        draft = await draft_for(hook, loaded.conversation, max(seconds_left() - _TO_HAND_OVER, 0.001))
        notice = loaded.conversation.draft_notice() if hook.moment == "stop" else None
        texts = draft.attachment.text if draft else "", notice.text if notice else ""
        if any(texts) and await hand_over(*texts):
            if draft:
                log_delivery(draft.deliver())
            if notice:
                notice.commit()
        # After a silent turn with no change, the hook need not wait for the record: a new daemon would lose nothing.
        is_uneventful = draft is None and hook.moment == "tools" and not (hook.forget or hook.background_started)
        must_be_stored = not (is_uneventful and loaded.is_stored)
        if not must_be_stored:
            release()
        await conversations.save(loaded)
        if must_be_stored:
            release()
