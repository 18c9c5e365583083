"""For LangChain: `create_agent(model, tools, middleware=[PassiveLsp()])`."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from passive_lsp.api.conversation import Conversation
from passive_lsp.api.loop_thread import run_on_new_loop
from passive_lsp.integrations._conversations import ConversationCache, Project, running_tool
from passive_lsp.integrations._extras import needs_extra
from passive_lsp.integrations._tool_reports import EditsOf, ToolCall

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest, hook_config
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langgraph.runtime import Runtime
    from langgraph.types import Command

__all__ = ["PassiveLsp"]

_MARK = {"lc_source": "passive_lsp"}
_Result = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    """The agent's state, extended with the private key of its conversation."""

    passive_lsp_history: NotRequired[Annotated[str, PrivateStateAttr]]


class PassiveLsp(AgentMiddleware[_State, Any, Any]):
    """Middleware that tells the model what its edits broke. It keeps a conversation for each thread and subagent run.

    *project* is a folder, or an open workspace or conversation. *wait* is passed to `before_turn`. With *hold_stop*,
    errors that remain at the end give the model another turn. *edits_of* says which files a tool call edits, so that
    other people's changes are not taken for the agent's.
    """

    state_schema = _State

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

    def before_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_on_new_loop(self.abefore_model(state, runtime))

    async def abefore_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        key = _conversation_key(state, runtime)
        visible = [message.text for message in state["messages"] if _MARK.items() <= message.additional_kwargs.items()]
        update: dict[str, Any] = {} if "passive_lsp_history" in state else {"passive_lsp_history": key}
        if text := await self._conversations.before_turn(
            key, lambda tools: tools.before_turn(_last_calls(state)), visible
        ):
            update["messages"] = [_message(text)]
        return update or None

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_on_new_loop(self.aafter_agent(state, runtime))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        if not _model_has_answered(state):
            return None
        outcome = await self._conversations.before_stop(_conversation_key(state, runtime), holds=self._hold_stop)
        outcome.warn()
        return {"messages": [_message(outcome.text)], "jump_to": "model"} if outcome.text else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        # A run that was interrupted in another process resumes at its tool calls, before we have a baseline.
        with running_tool(run_on_new_loop(self._begin(request))):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        with running_tool(await self._begin(request)):
            return await handler(request)

    async def _begin(self, request: ToolCallRequest) -> Conversation | None:
        key = request.state.get("passive_lsp_history")
        return await self._conversations.begin(key) if key else None


def _conversation_key(state: _State, runtime: Runtime[Any]) -> str:
    """Return the conversation's key.

    It uses the first message's id, to recognise messages that the caller passes back in. The key is saved in the state,
    so it survives when the messages are summarized.
    """
    if "passive_lsp_history" in state:
        return state["passive_lsp_history"]
    thread = runtime.execution_info and runtime.execution_info.thread_id
    return f"{thread}/{state['messages'][0].id if state['messages'] else uuid4()}"


def _last_calls(state: _State) -> list[ToolCall]:
    calls = next((message.tool_calls for message in reversed(state["messages"]) if isinstance(message, AIMessage)), ())
    return [(call["name"], call["args"]) for call in calls]


def _model_has_answered(state: _State) -> bool:
    """Return False if a tool ended the run, because that tool's result must stay the last message."""
    return any(isinstance(last, AIMessage) and not last.tool_calls for last in state["messages"][-1:])


def _message(text: str) -> HumanMessage:
    return HumanMessage(text, additional_kwargs=dict(_MARK))
