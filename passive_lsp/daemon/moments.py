"""What each moment in an agent's life means for its conversation. Hosts' own events were translated already."""

from typing import Literal

from attrs import frozen

from passive_lsp.core.attachment import Draft
from passive_lsp.engine import EngineConversation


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
    commands: str = ""
    """The text of the shell commands that have run."""
    may_overlap: bool = False
    """The hook is about one tool call, and others of the same turn may be running."""
    ends_turn: bool = False
    background_started: tuple[str, ...] = ()
    background_ended: tuple[str, ...] = ()
    """These two hold the ids of tool calls. An id is empty if the host gave none."""
    is_background_report: bool = False
    """The prompt only reports the agent's own background work."""


async def draft_for(hook: Hook, conversation: EngineConversation, seconds: float) -> Draft | None:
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
