"""How the hosts' hook protocols differ from Claude Code's, which the others took as their model.

Every hook loads this module, so the table uses plain classes, which need no import.
"""

_SHARED = {"SessionStart": "open", "UserPromptSubmit": "prompt", "SubagentStart": "open", "Stop": "stop"}


class Traits:
    """One host's hook protocol."""

    def __init__(
        self,
        moments: dict[str, str],
        *,
        reports_every_tool: bool = False,
        lists_background_at_stop: bool = False,
        stop_decision: str = "",
        seconds: dict[str, float] | None = None,
        prompts_itself: bool = False,
        drops_text_at_compaction: bool = False,
        takes_bare_context: bool = False,
        shows_progress_lines: bool = False,
        shows_notices_only_at_stop: bool = False,
        drops_text_of_failed_tools: bool = False,
        subagents_are_sessions: bool = False,
        unnamed_subagent_tools: tuple[str, ...] = (),
        final_tools: tuple[str, ...] = (),
    ) -> None:
        self.moments = moments
        """The daemon's moment for each event that we handle."""
        self.reports_every_tool = reports_every_tool
        """A hook runs after every tool, even one that fails, so no command can come unannounced before a stop."""
        self.lists_background_at_stop = lists_background_at_stop
        """A stop's `background_tasks` names every command that still runs."""
        self.stop_decision = stop_decision
        """The decision that makes the host continue instead of stopping. Without one, added context does that."""
        self.seconds = seconds or {}
        """Our time for each event that the host cuts short, whatever timeout its settings give."""
        self.prompts_itself = prompts_itself
        """The prompt event also fires when the host continues by itself."""
        self.drops_text_at_compaction = drops_text_at_compaction
        """Text given at a compaction would not join the history, so it waits for the next hook."""
        self.takes_bare_context = takes_bare_context
        """`additionalContext` stands at the top of the reply, and `hookSpecificOutput` is ignored."""
        self.shows_progress_lines = shows_progress_lines
        """The person sees a progress line that precedes the reply, and no `systemMessage`."""
        self.shows_notices_only_at_stop = shows_notices_only_at_stop
        self.drops_text_of_failed_tools = drops_text_of_failed_tools
        self.subagents_are_sessions = subagents_are_sessions
        """A subagent's events have a session id of its own, and name the parent."""
        self.unnamed_subagent_tools = unnamed_subagent_tools
        """These run a subagent whose events look like the parent's. What it was told is repeated when it returns."""
        self.final_tools = final_tools
        """No request follows these, so text would be lost."""


TRAITS = {
    "claude": Traits(
        _SHARED | dict.fromkeys(("PostToolBatch", "PostToolUse", "PostToolUseFailure"), "tools"),
        reports_every_tool=True,
        lists_background_at_stop=True,
    ),
    "codex": Traits(_SHARED | {"PostToolUse": "tools"}, stop_decision="block"),
    "copilot": Traits(
        _SHARED | dict.fromkeys(("PostToolUse", "PostToolUseFailure"), "tools") | {"PreCompact": "scan_only"},
        reports_every_tool=True,
        stop_decision="block",
        prompts_itself=True,
        drops_text_at_compaction=True,
        takes_bare_context=True,
        shows_progress_lines=True,
        subagents_are_sessions=True,
    ),
    "gemini": Traits(
        {"SessionStart": "open", "BeforeAgent": "prompt", "AfterTool": "tools", "AfterAgent": "stop"},
        stop_decision="deny",
        prompts_itself=True,
        drops_text_of_failed_tools=True,
        unnamed_subagent_tools=("invoke_agent",),
        final_tools=("complete_task",),
    ),
    "opencode": Traits(_SHARED | {"PostToolUse": "tools"}, subagents_are_sessions=True),
    "pi": Traits(_SHARED | {"PostToolBatch": "tools"}, reports_every_tool=True, drops_text_at_compaction=True),
    "qwen": Traits(
        _SHARED | {"PostToolBatch": "tools"},
        reports_every_tool=True,
        stop_decision="block",
        seconds={"PostToolBatch": 12},  # Qwen Code goes on after 15 seconds.
        prompts_itself=True,
        drops_text_at_compaction=True,  # It would come a request late, and stay in the system prompt.
        shows_notices_only_at_stop=True,
    ),
}
