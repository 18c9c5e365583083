"""What each moment in an agent's life means for its conversation. Hosts' own events were translated already."""

from collections.abc import Awaitable, Callable
from typing import Literal

from attrs import frozen

from passive_lsp.core.attachment import Draft
from passive_lsp.core.edits import Edits
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine.conversation.recorder import log_delivery
from passive_lsp.engine.conversation.turn import TurnRunner

_TO_HAND_OVER = 2.0  # seconds kept back from the hook's time


@frozen(kw_only=True)
class Hook:
    host: str
    moment: Literal["begin", "open", "prompt", "tools", "scan_only", "stop"]
    """*begin* is a new history and *open* may be an old one. After *scan_only*, the host would drop any text."""
    conversation: str
    parent: str | None = None
    edited: tuple[str, ...] = ()
    forget: bool = False


async def answer(
    hook: Hook,
    conversations: Conversations,
    seconds_left: Callable[[], float],
    hand_over: Callable[[str], Awaitable[bool]],
    release: Callable[[], None],
) -> None:
    """*release* lets the hook's process go."""
    async with conversations.use(hook.conversation, hook.parent, anew=hook.moment == "begin") as live:
        draft = await _draft(hook, live.history, max(seconds_left() - _TO_HAND_OVER, 0.001))
        if draft and await hand_over(draft.attachment.text):
            log_delivery(draft.deliver())
        is_worth_waiting = draft is not None or hook.moment != "tools" or not live.saved or hook.forget
        if not is_worth_waiting:  # a successor would find the same changes again
            release()
        await conversations.save(live)
        if is_worth_waiting:
            release()


async def _draft(hook: Hook, history: TurnRunner, seconds: float) -> Draft | None:
    hub, memory = history.hub, history.memory
    for path in hook.edited:
        history.claim(path)
    if hook.forget:
        history.forget()
    match hook.moment:
        case "tools":
            return await history.draft_turn(at_most=seconds)
        case "prompt":
            await hub.scan()
            hub.disown(memory, memory.recent.changes)  # the agent was not running, so a person made these
            return await history.draft_turn(at_most=seconds)
        case "stop":
            return await history.draft_stop(min(hub.site.settings.stop_wait, seconds))
        case "scan_only":
            await hub.scan()
            memory.recent = Edits()
    return None
