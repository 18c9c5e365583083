"""What each moment in an agent's life means for its conversation. Hosts' own events were translated already."""

import time
from typing import Literal

from attrs import field, frozen

from passive_lsp.core.attachment import Draft
from passive_lsp.core.authors.activity import ALWAYS_WAITING, AgentActivity, Caller, Statement
from passive_lsp.core.authors.change_log import Claim
from passive_lsp.engine import EngineConversation


@frozen(kw_only=True)
class Hook:
    """One call of a host's hook, in terms that are the same for every host."""

    host: str
    moment: Literal["begin", "open", "prompt", "before_tool", "tools", "scan_only", "stop"]
    """*begin* starts a new history, and *open* may resume an old one. At *scan_only* the host would drop any text."""
    conversation: str
    parent: str | None = None
    began: int = field(factory=time.time_ns)
    """When the host ran the hook, in nanoseconds."""
    edited: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    forget: bool = False
    ran_commands: bool = False
    """A shell command or a tool that we do not know may have run since the last hook."""
    calls: tuple[str, ...] = ()
    """The ids of those calls. At *before_tool*, they are about to run."""
    may_write: bool = False
    """One of the commands may have changed files that it does not name."""
    targets: tuple[str, ...] = ()
    """The files that the commands were told to write."""
    likely_targets: tuple[str, ...] = ()
    """The files in the arguments of tools that we do not know."""
    background_targets: tuple[str, ...] = ()
    """The files that commands in the background were told to write."""
    detaches: bool = False
    """A command has left something running, of whose end no host will tell."""
    has_tool_calls: bool = True
    """False at a compaction."""
    may_overlap: bool = False
    """The hook is about one tool call, and others of the same turn may be running."""
    ends_turn: bool = False
    background_started: tuple[str, ...] = ()
    background_ended: tuple[str, ...] = ()
    """These two hold the ids of tool calls. An id is empty if the host gave none."""
    is_background_over: bool = False
    """The host says that none of the background commands that it knows still runs."""
    is_unawaited: bool = False
    """The agent goes on working while this hook opens its conversation."""
    drops_text: bool = False
    """The host would drop any text at this prompt."""
    is_background_report: bool = False
    """The prompt only reports the agent's own background work."""


async def catch_up(missed: Hook, conversation: EngineConversation) -> None:
    """Apply a hook that got no answer to the changes of its time. It does no harm if the daemon did hear it."""
    _claim_edits(missed, conversation, at=missed.began)
    with conversation.stating(statement_of(missed, conversation.activity), Caller(missed.began, lambda: False)):
        await conversation.scan()


async def draft_for(
    hook: Hook, conversation: EngineConversation, seconds: float, caller: Caller = ALWAYS_WAITING
) -> Draft | None:
    if hook.moment in ("begin", "open"):
        conversation.activity.forget_process()
        return None
    if hook.moment == "prompt":
        conversation.activity.reset_holds()
    _claim_edits(hook, conversation)
    if hook.forget:
        conversation.forget()
    statement = statement_of(hook, conversation.activity)
    has_only_read = hook.moment == "tools" and statement.claim is Claim.DENIED and not hook.edited
    if has_only_read and conversation.pass_turn(statement):
        return None
    with conversation.stating(statement, caller):
        if hook.moment == "scan_only" or hook.drops_text:
            await conversation.scan()
            return None
        if hook.moment == "stop":
            return await conversation.draft_stop(at_most=seconds)
        is_persons_prompt = hook.moment == "prompt" and not hook.is_background_report
        return await conversation.draft_turn(at_most=seconds, with_open_files=is_persons_prompt)


def _claim_edits(hook: Hook, conversation: EngineConversation, at: int | None = None) -> None:
    for path in hook.edited:
        conversation.claim(path, at=at)
    # A prompt before the first edit does not count, or every stop would need a restart.
    if hook.ran_commands and (hook.moment != "prompt" or conversation.edited_paths):
        conversation.mark_command_run()


def statement_of(hook: Hook, activity: AgentActivity) -> Statement:
    activity.add_background(hook.background_started, hook.background_targets, detaches=hook.detaches)
    # That a tool writes nothing else is only a guess, so it leaves a doubt about the other files.
    claim = Claim.COMMAND if hook.may_write else Claim.UNSURE if hook.ran_commands else Claim.DENIED
    if hook.moment == "prompt":
        statement = activity.at_prompt(is_background_report=hook.is_background_report)
    elif (ends_turn := hook.ends_turn or hook.moment == "stop") or not hook.has_tool_calls:
        statement = activity.without_tools(claim, ends_turn=ends_turn)
    else:
        targets = dict.fromkeys(hook.likely_targets, Claim.COMMAND) | dict.fromkeys(hook.targets, Claim.TARGETED)
        statement = activity.after_tools(claim, targets, hook.calls, may_overlap=hook.may_overlap)
    # A command that has ended may have written before it did, so its end counts only from the next hook on.
    activity.end_background(hook.background_ended, all_ended=hook.is_background_over)
    return statement
