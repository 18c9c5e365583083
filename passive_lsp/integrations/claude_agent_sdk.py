"""For the Claude Agent SDK: `ClaudeAgentOptions(hooks=PassiveLsp().hooks())`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, cast

import cattrs

from passive_lsp.core.render import one_line
from passive_lsp.daemon.moments import Hook, statement_of
from passive_lsp.hosts.claude import HOST
from passive_lsp.hosts.payloads import replies, translate
from passive_lsp.integrations._conversations import ConversationCache, Project
from passive_lsp.integrations._extras import needs_extra
from passive_lsp.integrations._tool_reports import ToolReport, ToolReporter
from passive_lsp.log import log

with needs_extra("claude-agent-sdk"):
    from claude_agent_sdk import HookContext, HookInput, HookJSONOutput, HookMatcher
    from claude_agent_sdk.types import HookEvent

__all__ = ["PassiveLsp"]

# PostToolBatch is the only event that precedes every model request after tool calls. The host sends it, though the
# SDK's types omit it.
_EVENTS = cast(list[HookEvent], ["UserPromptSubmit", "SubagentStart", "PostToolBatch", "PreCompact", "Stop"])
_TIMEOUT_MARGIN = 600  # These seconds are added to our own wait, because the host drops a late answer.


class PassiveLsp:
    """Hooks that tell the model what its edits broke. They keep a conversation for each session and each subagent.

    *project* is a folder, or an open workspace or conversation. *wait* is passed to `before_turn`. With *hold_stop*,
    errors that remain at the end give the model another turn. With *follow_tools*, the tool calls say whose each
    change is, as they do for the command-line hooks.
    """

    def __init__(
        self, project: Project = ".", *, wait: float | None = None, hold_stop: bool = True, follow_tools: bool = False
    ) -> None:
        self._conversations = ConversationCache(project, wait)
        self._hold_stop, self._follows_tools = hold_stop, follow_tools
        self._timeout = (wait or 0) + _TIMEOUT_MARGIN

    def hooks(
        self, others: Mapping[HookEvent, Sequence[HookMatcher]] | None = None
    ) -> dict[HookEvent, list[HookMatcher]]:
        """The value for `ClaudeAgentOptions.hooks`, with your *others* merged in."""
        merged = {event: list(matchers) for event, matchers in (others or {}).items()}
        for event in _EVENTS:
            merged.setdefault(event, []).append(HookMatcher(hooks=[self._answer], timeout=self._timeout))
        return merged

    def close(self) -> None:
        """Ends what the adapter opened. A workspace or conversation that was passed in stays open."""
        self._conversations.close()

    async def _answer(self, payload: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
        event = payload["hook_event_name"]
        try:
            text, notice = await self._texts_for(payload)
        except Exception as error:
            if event != "Stop":
                raise
            log().exception("stop.failed")  # The host would let the stop pass, and show nobody the error.
            text, notice = "", f"passive-lsp: This stop was not checked. {one_line(str(error) or repr(error), 600)}"
        return cast(HookJSONOutput, replies(HOST, event, text, notice)[0])

    async def _texts_for(self, payload: Mapping[str, Any]) -> tuple[str, str]:
        """The texts for the model and for the person."""
        subagent = payload.get("agent_id")
        if subagent and self._conversations.is_shared:
            return "", ""  # In a shared conversation, the subagent would consume the main agent's diagnostics.
        key = payload["session_id"], subagent
        reporting = partial(self._report, payload)
        if subagent:
            await self._conversations.begin(key, await self._conversations.begin((payload["session_id"], None)))
        match payload["hook_event_name"]:
            case "PreCompact":
                await self._conversations.forget(key)
                return "", ""
            case "Stop":
                return await self._conversations.before_stop(key, reporting, holds=self._hold_stop)
            case _:
                return await self._conversations.before_turn(key, reporting) or "", ""

    def _report(self, payload: Mapping[str, Any], tools: ToolReporter) -> ToolReport:
        if not (self._follows_tools and (fields := translate(HOST, dict(payload)))):
            return ToolReport()
        hook = cattrs.structure(fields, Hook)
        return (
            ToolReport() if hook.moment == "begin" else ToolReport.of(statement_of(hook, tools.activity), hook.edited)
        )
