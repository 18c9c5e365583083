"""What passive-lsp knows of an agent host. Every hook loads this module, so it keeps its imports to a minimum."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat

_SECONDS = {"before_tool": 2, "stop": 125}
_STOP_IN_ANY_INSTALL = 55  # seconds. No release has written a shorter timeout than this allows.
_OTHER_SECONDS = 25
_MARGIN = 5  # The host's timeout is this many seconds longer, so it never kills a hook that is handing over its text.
_BACKGROUND_ARGUMENTS = ("run_in_background", "is_background")


class Host:
    """One agent host: its events, its tools, the reply that it accepts, and where its hooks are installed.

    The defaults follow Claude Code's protocol, which the other hosts took as their model.
    """

    name: str
    """The name in `passive-lsp hook NAME`, which is also that of the host's program."""

    # Events

    events: dict[str, str]
    """The moment of each event that `install` hooks: one of the daemon's `Hook`, `compaction`, or `launch`.

    *launch* is a start that the host does not wait for, so that the first edit can overtake it. The first hook that
    is awaited then opens the conversation.
    """
    optional_events: dict[str, str] = {}
    """The same for events that are answered only if the user hooks them."""
    batch_event = ""
    """The event that reports all the tool calls of a turn at once."""
    seconds_allowed: dict[str, int] = {}
    """Our time for each event that the host cuts short, whatever timeout its settings give."""
    project_variable = "CLAUDE_PROJECT_DIR"
    """It names the folder in which the session began. Unlike the payload's `cwd`, it does not follow `cd`."""
    reports_every_tool = False
    """A hook runs after every tool, even one that fails, so no command can come unannounced before a stop."""
    lists_background_at_stop = False
    """A stop's `background_tasks` names every command that still runs."""
    prompts_itself = False
    """The prompt event also fires when the host continues by itself."""
    may_begin_with_prompt = False
    """A session's first hook may be that of its prompt."""
    subagents_are_sessions = False
    """A subagent's events have a session id of its own, and name the parent."""

    # Tools. One that is in no list is unknown, and answers only for the files in its arguments.

    shell_tools: tuple[str, ...] = ()
    background_tools: tuple[str, ...] = ()
    """The shell tools that always leave their command running."""
    edit_tools: tuple[str, ...] = ()
    """These change only the files that they name."""
    file_readers: tuple[str, ...] = ()
    """These read the one file that they name."""
    reading_tools: tuple[str, ...] = ()
    """The other tools that change no file of the project."""
    unnamed_subagent_tools: tuple[str, ...] = ()
    """These run a subagent whose events look like the parent's. What it was told is repeated when it returns."""

    # The reply

    stop_decision = ""
    """The decision that makes the host continue instead of stopping. Without one, added context does that."""
    drops_text_at_compaction = False
    """Text given at a compaction would not join the history, so it waits for the next hook."""
    drops_text_at_prompt = False
    """The same for text given at a prompt."""
    notice_moments: tuple[str, ...] = ("open", "begin", "prompt", "tools", "compaction", "stop")
    """The moments at which a notice can reach the person, the earliest first."""

    # Installing

    project_file: str
    shared_file = ""
    """The file that a team commits, if that is another than `project_file`."""
    sibling_files: tuple[str, ...] = ()
    """For a host that wants a file for each event: the names beside each of its files that get the same text."""
    home_variable = ""
    home_default: str
    """What `home_variable` stands for when it is not set."""
    user_file: str
    """The file for all projects, from the host's home."""
    windows_shell = "powershell"
    """Its shell for a hook that names none: also `cmd`, or `pipeline` if the line is put after `$input |`."""
    timeout_units = 1
    """How many units of its timeouts make a second."""
    steps: tuple[str, ...] = ()
    """What the user must do or know after any install."""
    project_steps: tuple[str, ...] = ()
    """The same for an install in one project."""
    borrowers: dict[str, str] = {}
    """Other hosts that run the hooks in `project_file`, each with a variable or a payload's key that only it sets."""

    @property
    def awaits_start(self) -> bool:
        return "launch" not in self.events.values()

    def moment_of(self, event: str) -> str | None:
        return self.events.get(event) or self.optional_events.get(event)

    def event_at(self, *moments: str) -> str:
        """The event of the first of these moments that the host has."""
        return next(event for moment in moments for event in self.events if self.events[event] == moment)

    def seconds_to_answer(self, event: str, project: str) -> float:
        """After this long the hook gives up, since the host would soon drop its text."""
        if event in self.seconds_allowed or self.moment_of(event) != "stop":
            return self.seconds_allowed.get(event) or self._seconds_at(str(self.moment_of(event)))
        from passive_lsp.hosts.installed import timeouts_in

        files = self.hook_paths(project)
        timeouts = [timeout / self.timeout_units for file in files for timeout in timeouts_in(file, event)]
        return max(min(timeouts) - _MARGIN, min(timeouts) / 2) if timeouts else _STOP_IN_ANY_INSTALL

    def normalized(self, payload: "dict[str, Any]") -> "dict[str, Any]":
        """The payload in Claude Code's shape."""
        return payload

    def borrowed(self, payload: "dict[str, Any]") -> "dict[str, Any] | None":
        """The same for a payload that this host gave to Claude Code's hook. None if the hook is to do nothing.

        Those hooks stand in for the host's own, but none of them runs after a tool.
        """
        from passive_lsp.hosts.installed import has_shared_hooks, runs_this_interpreter

        payload = self.normalized(payload)
        project = os.environ.get(self.project_variable) or payload.get("cwd") or ""
        files, stop = self.hook_paths(project), self.event_at("stop")
        has_own = any(has_shared_hooks(file, self.name) or runs_this_interpreter(file, stop) for file in files)
        is_before_tool = self.moment_of(str(payload.get("hook_event_name"))) == "before_tool"
        return None if has_own or is_before_tool else payload | {"hides_tools": True}

    def is_shell_or_unknown(self, tool: str) -> bool:
        return tool not in (*self.edit_tools, *self.file_readers, *self.reading_tools)

    def background_id(self, call: "dict[str, Any]") -> str | None:
        """The id of a call whose work goes on after its result, which is empty if the host gave none. Else None."""
        arguments = call["tool_input"]
        is_always = call.get("tool_name") in self.background_tools and arguments.get("command")
        is_asked = any(map(arguments.get, _BACKGROUND_ARGUMENTS))
        return str(call.get("tool_use_id") or "") if is_always or is_asked else None

    def background_report(self, prompt: str) -> tuple[bool, list[str]]:
        """Whether the host wrote all of a prompt to report on background work, and the ids of what has ended."""
        rest, ended = prompt.strip(), []
        while rest.startswith("<task-notification>"):
            notification, _, rest = rest.partition("</task-notification>")
            rest = rest.lstrip()
            if "<status>" in notification:
                ended.append(notification.partition("<tool-use-id>")[2].partition("</")[0])
        return bool(prompt.strip()) and not rest, ended

    def drops_text_after(self, payload: "dict[str, Any]") -> bool:
        """Whether text given after this tool call, or at this stop, would never reach the model."""
        return False

    def reply(self, event: str, text: str) -> "dict[str, Any]":
        """The reply that gives *text* to the model. At a stop, it also makes the model go on."""
        if self.stop_decision and self.moment_of(event) == "stop":
            return {"decision": self.stop_decision, "reason": text}
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def with_notice(self, reply: "dict[str, Any]", notice: str) -> "list[dict[str, Any]]":
        """The lines that show *notice* to the person, and give the host *reply*, which may be empty.

        A host that shows nothing at the stop has no field for the person at all, so the model is to pass it on.
        """
        if "stop" not in self.notice_moments:
            return [reply or self.reply(self.event_at("tools"), f"Please tell the user this. {notice}")]
        return [{"systemMessage": notice} | reply]

    def settings_format(self) -> "SettingsFormat":
        """A hook never calls this, so it imports what it needs."""
        from passive_lsp.hosts.install.hook_settings import HookSettings

        return HookSettings(self.timeouts(), self.matchers())

    def timeouts(self) -> dict[str, int]:
        """The host's timeout for each event that `install` hooks."""
        return {event: (self._seconds_at(at) + _MARGIN) * self.timeout_units for event, at in self.events.items()}

    def _seconds_at(self, moment: str) -> int:
        may_open = moment == "before_tool" and not self.awaits_start
        return _OTHER_SECONDS if may_open else _SECONDS.get(moment, _OTHER_SECONDS)

    def matchers(self) -> dict[str, str]:
        """A JavaScript pattern for the event before tools, which keeps out those that need no hook."""
        edits = self.edit_tools if self.awaits_start else ()
        others = "|".join((*edits, *self.file_readers, *self.reading_tools))
        return {event: f"^(?!({others})$).*" for event, moment in self.events.items() if moment == "before_tool"}

    def user_path(self) -> str:
        home = os.path.expanduser(os.environ.get(self.home_variable) or self.home_default)
        return os.path.join(home, self.user_file)

    def hook_paths(self, project: str) -> list[str]:
        """The files that may hold our hooks for a project."""
        names = filter(None, [self.project_file, self.shared_file])
        return list(dict.fromkeys([*(os.path.join(project, name) for name in names), self.user_path()]))

    def conflict(self, root: "Path") -> str | None:
        """A warning, if something else in the host's settings goes badly with our hooks."""
        return None
