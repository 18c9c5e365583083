"""For Pydantic AI: `Agent(model, capabilities=[PassiveLsp()])`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from passive_lsp.integrations._conversations import ConversationCache, Project, running_tool
from passive_lsp.integrations._extras import needs_extra
from passive_lsp.integrations._tool_reports import EditsOf, ToolCall

with needs_extra("pydantic-ai"):
    from pydantic_ai import DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability, AgentNode, NodeResult
    from pydantic_ai.messages import (
        DataCapabilityPart,
        ModelResponse,
        OperatorSource,
        ToolCallPart,
        post_compaction_window,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_graph import End

__all__ = ["DiagnosticsPart", "PassiveLsp"]


@dataclass(kw_only=True)
class DiagnosticsPart(DataCapabilityPart[str], namespace="passive_lsp", tag="diagnostics"):
    """An attachment in the message history."""


class PassiveLsp(AbstractCapability[Any]):
    """A capability that tells the model what its edits broke. It keeps a conversation for each `conversation_id`.

    *project* is a folder, or an open workspace or conversation. *wait* is passed to `before_turn`. With *hold_stop*,
    errors that remain at the end give the model another turn. *edits_of* says which files a tool call edits, so that
    other people's changes are not taken for the agent's.
    """

    def __init__(
        self,
        project: Project = ".",
        *,
        wait: float | None = None,
        hold_stop: bool = True,
        edits_of: EditsOf | None = None,
    ) -> None:
        self._conversations = ConversationCache(project, wait, edits_of)
        self._hold_stop = hold_stop

    def close(self) -> None:
        """Ends what the adapter opened. A workspace or conversation that was passed in stays open."""
        self._conversations.close()

    async def before_run(self, ctx: RunContext[Any]) -> None:
        # A run that resumes with approved calls runs tools before its first request.
        await self._conversations.begin(ctx.conversation_id)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parts = [part for message in post_compaction_window(ctx.messages) for part in message.parts]
        visible = [part.content for part in parts if isinstance(part, DiagnosticsPart)]
        text = await self._conversations.before_turn(
            ctx.conversation_id, lambda tools: tools.before_turn(_last_calls(ctx)), visible
        )
        _enqueue(ctx, text)
        return request_context

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, args: Any, handler: Callable[[Any], Awaitable[Any]], **call: Any
    ) -> Any:
        with running_tool(await self._conversations.begin(ctx.conversation_id)):
            return await handler(args)

    async def after_node_run(
        self, ctx: RunContext[Any], *, node: "AgentNode[Any]", result: "NodeResult[Any]"
    ) -> "NodeResult[Any]":
        if isinstance(result, End) and not isinstance(result.data.output, DeferredToolRequests):
            outcome = await self._conversations.before_stop(ctx.conversation_id, holds=self._hold_stop)
            outcome.warn()
            _enqueue(ctx, outcome.text)
        return result


def _last_calls(ctx: RunContext[Any]) -> list[ToolCall]:
    parts = next((message.parts for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), ())
    return [(part.tool_name, part.args) for part in parts if isinstance(part, ToolCallPart)]


def _enqueue(ctx: RunContext[Any], text: str | None) -> None:
    if text:
        ctx.enqueue(DiagnosticsPart(content=text, source=OperatorSource()))
