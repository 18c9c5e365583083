"""For the OpenAI Agents SDK: `RunConfig(call_model_input_filter=PassiveLsp())`.

The SDK does not tell a filter which session it serves, and does not store what the filter adds. So the filter
recognises a message history by its items, and reinserts the earlier attachments in every request.
"""

import hashlib
import inspect
import json
import threading
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from attrs import Factory, define

from passive_lsp.integrations._conversations import MAX_CONVERSATIONS, ConversationCache, Project
from passive_lsp.integrations._extras import needs_extra
from passive_lsp.integrations._tool_reports import EditsOf, ToolCall, ToolReport, ToolReporter
from passive_lsp.system.paths import StrPath

with needs_extra("openai-agents"):
    from agents import TResponseInputItem, get_current_trace
    from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData

__all__ = ["PassiveLsp"]

_MOST_EDITS = 256


class _ItemId(NamedTuple):
    """Identifies one item of a message history. It stays the same after a session stores and reloads the item."""

    call_id: str | None
    is_output: bool
    digest: bytes
    occurrence: int


@define(eq=False)
class _Transcript:
    """One message history: its last request and run, and our attachments, keyed by the item that they follow."""

    last_request: list[_ItemId] = Factory(list)
    last_run: object = None
    begun_meanwhile: list["_Transcript"] = Factory(list)
    """The histories that began after its last request. Each may be an agent that it has called as a tool."""
    edited: deque[StrPath] = Factory(lambda: deque(maxlen=_MOST_EDITS))
    is_continued: bool = False
    """Whether the last request extended the one before it."""
    attachments: dict[_ItemId, list[str]] = Factory(dict)


class PassiveLsp:
    """An input filter that tells the model what its edits broke. It keeps a conversation for each message history.

    *project* is a folder, or an open workspace or conversation. *wait* is passed to `before_turn`. A run accepts only
    one filter, so pass your own as *after*: it runs first. *edits_of* says which files a tool call edits, so
    that other people's changes are not taken for the agent's.
    """

    def __init__(
        self,
        project: Project = ".",
        *,
        wait: float | None = None,
        after: CallModelInputFilter | None = None,
        edits_of: EditsOf | None = None,
    ) -> None:
        self._conversations = ConversationCache(project, wait, edits_of)
        self._earlier_filter = after
        self._lock = threading.Lock()
        self._latest_first: deque[_Transcript] = deque(maxlen=MAX_CONVERSATIONS)

    def close(self) -> None:
        """Ends what the adapter opened. A workspace or conversation that was passed in stays open."""
        self._conversations.close()

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        request = data.model_data
        item_ids = _item_ids(request.input)
        is_partial = _continues_on_server(item_ids)
        run, calls = (get_current_trace(), data.agent.name), _last_calls(request.input)
        transcript = self._recognise(item_ids, run=run, is_partial=is_partial)
        if transcript.is_continued and not calls:  # No filter runs at a stop, but the history now shows one.
            await self._conversations.before_stop(transcript, holds=False)
        if self._earlier_filter:
            filtered = self._earlier_filter(data)
            request = await filtered if inspect.isawaitable(filtered) else filtered
            item_ids = _item_ids(request.input)
        if not item_ids:
            await self._conversations.begin(transcript)
            return request

        attachments = {
            item_id: transcript.attachments[item_id] for item_id in item_ids if item_id in transcript.attachments
        }
        transcript.attachments = attachments
        visible = None if is_partial else [text for texts in attachments.values() for text in texts]
        if text := await self._conversations.before_turn(transcript, partial(self._report, transcript, calls), visible):
            attachments.setdefault(item_ids[-1], []).append(text)

        items: list[TResponseInputItem] = []
        for item, item_id in zip(request.input, item_ids, strict=True):
            items.append(item)
            items.extend({"role": "user", "content": text} for text in attachments.get(item_id, ()))
        return ModelInputData(input=items, instructions=request.instructions)

    def _recognise(self, item_ids: list[_ItemId], *, run: object, is_partial: bool) -> _Transcript:
        calls = {item_id for item_id in item_ids if item_id.call_id}
        with self._lock:
            known = self._latest_first
            extended = [each for each in known if _extends(item_ids, each.last_request)]
            # Runs that begin with the same prompt look alike until their first tool call.
            extended.sort(key=lambda each: (len(each.last_request), each.last_run == run), reverse=True)
            candidates = (
                extended
                or [each for each in known if not calls.isdisjoint(each.last_request)]
                or [each for each in known if is_partial and each.last_run == run]
            )
            transcript = candidates[0] if candidates else _Transcript()
            if candidates:
                known.remove(transcript)
            else:
                for each in known:
                    each.begun_meanwhile = [*each.begun_meanwhile[-MAX_CONVERSATIONS:], transcript]
            known.appendleft(transcript)
            transcript.last_request, transcript.last_run, transcript.is_continued = item_ids, run, bool(extended)
        return transcript

    def _report(self, transcript: _Transcript, calls: list[ToolCall], tools: ToolReporter) -> ToolReport:
        """A filter cannot tell a subagent from a run beside it. Claiming their edits too makes the author unknown."""
        report = tools.before_turn(calls)
        with self._lock:
            others, transcript.begun_meanwhile = transcript.begun_meanwhile, []
            shared = [path for other in others for path in other.edited] if report.changes_by == "agent" else []
            transcript.edited.extend([*report.edited, *shared])
        return ToolReport([*report.edited, *shared], report.changes_by)


def _last_calls(items: Sequence[Mapping[str, Any]]) -> list[ToolCall]:
    """The calls that the last results answer. One that is not a function's, or is not in the request, has no name."""
    answered: list[str] = []
    for item in reversed(items):
        if str(item.get("type")).endswith("_output"):
            answered.append(item.get("call_id", ""))
        elif item.get("role") != "user":
            break
    calls = {item.get("call_id"): item for item in items if item.get("type") == "function_call"}
    return [(calls[one]["name"], calls[one]["arguments"]) if one in calls else ("", None) for one in answered]


def _item_ids(items: Iterable[Mapping[str, Any]]) -> list[_ItemId]:
    seen: Counter[tuple[str | None, bool, bytes]] = Counter()
    item_ids = []
    for item in items:
        content = json.dumps([item.get("role"), item.get("content")], sort_keys=True, default=str)
        name = item.get("call_id"), str(item.get("type")).endswith("_output"), hashlib.sha256(content.encode()).digest()
        item_ids.append(_ItemId(*name, seen[name]))
        seen[name] += 1
    return item_ids


def _extends(request: list[_ItemId], earlier: list[_ItemId]) -> bool:
    return 0 < len(earlier) < len(request) and request[: len(earlier)] == earlier


def _continues_on_server(request: list[_ItemId]) -> bool:
    """With `previous_response_id` or `conversation_id`, results are sent without the calls that they answer."""
    calls = {item_id.call_id for item_id in request if not item_id.is_output}
    return any(item_id.is_output and item_id.call_id and item_id.call_id not in calls for item_id in request)
