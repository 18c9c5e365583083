"""The map of events that most hosts share: events hold groups, and groups hold handlers."""

import json
from typing import Any

from attrs import field, frozen

from passive_lsp.hosts.install import command as commands
from passive_lsp.hosts.install import json_text
from passive_lsp.hosts.install.formats import Blanks, Unusable
from passive_lsp.hosts.install.json_text import Keys
from passive_lsp.hosts.install.shared_line import PROGRAM

_WHOLE_FILE = "file"


@frozen
class HookSettings:
    """The `SettingsFormat` for a JSON file with a map of events, which may hold the hooks of others too."""

    timeouts: dict[str, int]
    """The timeout for each event that we hook, in the host's unit."""
    matchers: dict[str, str]
    """The pattern of tools, for each event that we hook only for some."""
    names_shell: bool = False
    """On Windows the host's shell depends on what is installed and where it was started, unless a hook names one."""
    windows_shell: str = "powershell"
    """The one that runs a personal hook, as in `Host`."""
    top: Keys = ("hooks",)
    """Where the map is."""
    has_groups: bool = True
    """Without groups, an event holds the handlers themselves, and there are no matchers."""
    required: dict[str, int] = field(factory=dict)
    """What a file must have beside the map."""

    def add(self, text: str, command: list[str]) -> str:
        text = text if text.strip() else "{}\n"
        lacking: dict[str, Any] = self.required | {str(key): {} for key in self.top}
        for key, value in lacking.items():
            text = text if key in self._settings(text) else json_text.append(text, (), value, key=key)
        is_for_powershell = self.names_shell and commands.SHELL == commands.POWERSHELL and command[0] != PROGRAM
        for event, timeout in self.timeouts.items():
            line = commands.line_at(event, command, self.windows_shell)
            handler: dict[str, Any] = {"type": "command", "command": line}
            handler |= {"shell": commands.POWERSHELL} if is_for_powershell else {}
            text = self._add_handler(text, event, handler | {"timeout": timeout})
        return text

    def remove(self, text: str, blanks: Blanks) -> str:
        while ours := self._our_handlers(text):
            text = self._prune(text, next(iter(ours)), blanks)
        return text

    def blanks(self, text: str) -> Blanks:
        if (settings := self._settings(text)).keys() <= self.required.keys():
            return {_WHOLE_FILE: text}
        places: list[Keys] = [self.top] if self.top and self.top[0] in settings else []
        places += [(*self.top, event) for event in self._events(text)]
        return {json.dumps(keys): json_text.source(text, keys) for keys in places if not self._at(text, keys)}

    def events(self, text: str) -> list[str]:
        return [str(keys[len(self.top)]) for keys in self._our_handlers(text)]

    def programs(self, text: str) -> list[str]:
        return list(filter(None, map(commands.program_of, self.shell_lines(text))))

    def shell_lines(self, text: str) -> list[str]:
        return list(self._our_handlers(text).values())

    def _add_handler(self, text: str, event: str, handler: dict[str, Any]) -> str:
        matcher = self.matchers.get(event)
        if ours := [keys for keys in self._our_handlers(text) if keys[len(self.top)] == event]:
            # Update the handler in place, because Codex stores its approvals by position.
            for keys in ours:
                text = self._set(text, keys, "command", handler["command"])
                if isinstance(timeout := self._at(text, keys).get("timeout"), int) and timeout < handler["timeout"]:
                    text = self._set(text, keys, "timeout", handler["timeout"])
                if "shell" in handler or self._at(text, keys).get("shell") == commands.POWERSHELL:
                    text = self._set(text, keys, "shell", handler.get("shell"))
                if matcher and len(self._at(text, keys[:-1])) == 1:  # A group with others' handlers is theirs too.
                    text = self._set(text, keys[:-2], "matcher", matcher)
            return text
        entry = ({"matcher": matcher} if matcher else {}) | ({"hooks": [handler]} if self.has_groups else handler)
        if event not in (events := self._events(text)):
            return json_text.append(text, self.top, [entry], key=event)
        if not isinstance(events[event], list):
            raise Unusable(f'its "{".".join(map(str, (*self.top, event)))}" is not a list. Correct it, and try again.')
        return json_text.append(text, (*self.top, event), entry)

    def _set(self, text: str, keys: Keys, key: str, value: str | int | None) -> str:
        """Set *key* in the object at *keys*. None deletes it."""
        holder = self._at(text, keys)
        if holder.get(key) == value:
            return text
        if value is None:
            return json_text.delete(text, (*keys, key))
        if key in holder:
            return json_text.replace(text, (*keys, key), json.dumps(value))
        return json_text.append(text, keys, value, key=key)

    def _prune(self, text: str, keys: Keys, blanks: Blanks) -> str:
        """Delete the value at *keys*, and the containers that exist only to hold it."""
        if not keys:
            return blanks.get(_WHOLE_FILE, "")
        parent = keys[:-1]
        holder = self._at(text, parent)
        size = len(holder) if parent else len(holder.keys() - self.required.keys())
        # A group without handlers is removed, even if it has a matcher.
        is_groups_handlers = len(keys) == len(self.top) + 3
        if size > 1 and not is_groups_handlers:
            return json_text.delete(text, keys)
        if blank := blanks.get(json.dumps(parent)):
            return json_text.replace(text, parent, blank)
        return self._prune(text, parent, blanks)

    def _our_handlers(self, text: str) -> dict[Keys, str]:
        """Map the location of each of our handlers to its command."""
        handlers: dict[Keys, dict[str, Any]] = {
            (*self.top, event, index): entry
            for event, entries in self._events(text).items()
            for index, entry in _objects_in(entries)
        }
        if self.has_groups:
            groups = handlers.items()
            handlers = {(*at, "hooks", n): one for at, group in groups for n, one in _objects_in(group.get("hooks"))}
        return {keys: line for keys, one in handlers.items() if commands.program_of(line := str(one.get("command")))}

    def _events(self, text: str) -> dict[str, Any]:
        events = self._settings(text)
        for key in self.top:
            if not isinstance(events := events.get(str(key), {}), dict):
                raise Unusable(f'its "{key}" is not an object. Correct it, and try again.')
        return events

    def _at(self, text: str, keys: Keys) -> Any:
        value: Any = self._settings(text)
        for key in keys:
            value = value[key]
        return value

    @staticmethod
    def _settings(text: str) -> dict[str, Any]:
        settings = json_text.parse(text) if text.strip() else {}
        if not isinstance(settings, dict):
            raise Unusable("it does not hold a JSON object, {...}. Correct it, and try again.")
        return settings


def _objects_in(value: Any) -> list[tuple[int, dict[str, Any]]]:
    items = value if isinstance(value, list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]
