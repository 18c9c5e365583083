"""The `hooks` object that most hosts share: events hold groups, and groups hold handlers."""

import json
from typing import Any

from attrs import frozen

from passive_lsp.hosts.install import command as commands
from passive_lsp.hosts.install import json_text
from passive_lsp.hosts.install.formats import Blanks, Unusable
from passive_lsp.hosts.install.json_text import Keys

_NEW_FILE = "{}\n"
_WHOLE_FILE = "file"


@frozen
class HookSettings:
    """The `SettingsFormat` for a JSON settings file with a `hooks` object."""

    timeouts: dict[str, int]
    """The timeout for each event that we hook, in the host's unit."""
    matchers: dict[str, str]
    """The pattern of tools, for each event that we hook only for some."""
    names_shell: bool = False
    """On Windows the host's shell depends on what is installed and where it was started, unless a hook names one."""

    def add(self, text: str, command: list[str]) -> str:
        text = text if text.strip() else _NEW_FILE
        if "hooks" not in _settings(text):
            text = json_text.append(text, (), {}, key="hooks")
        handler = {"type": "command", "command": commands.shell_line(command)}
        if self.names_shell and commands.SHELL == commands.POWERSHELL:
            handler["shell"] = commands.POWERSHELL
        for event, timeout in self.timeouts.items():
            text = _add_handler(text, event, handler | {"timeout": timeout}, self.matchers.get(event))
        return text

    def remove(self, text: str, blanks: Blanks) -> str:
        while ours := _our_handlers(text):
            text = _prune(text, next(iter(ours)), blanks)
        return text

    def blanks(self, text: str) -> Blanks:
        if not (settings := _settings(text)):
            return {_WHOLE_FILE: text}
        places: list[Keys] = [("hooks",)] if "hooks" in settings else []
        places += [("hooks", event) for event in settings.get("hooks", {})]
        return {json.dumps(keys): json_text.source(text, keys) for keys in places if not _at(settings, keys)}

    def events(self, text: str) -> list[str]:
        return [str(keys[1]) for keys in _our_handlers(text)]

    def programs(self, text: str) -> list[str]:
        return list(filter(None, map(commands.program_of, self.shell_lines(text))))

    def shell_lines(self, text: str) -> list[str]:
        return list(_our_handlers(text).values())


def _add_handler(text: str, event: str, handler: dict[str, Any], matcher: str | None) -> str:
    if ours := [keys for keys in _our_handlers(text) if keys[1] == event]:
        # Update the handler in place, because Codex stores its approvals by position.
        for keys in ours:
            text = _set(text, keys, "command", handler["command"])
            if isinstance(timeout := _at(_settings(text), keys).get("timeout"), int) and timeout < handler["timeout"]:
                text = _set(text, keys, "timeout", handler["timeout"])
            if "shell" in handler or _at(_settings(text), keys).get("shell") == commands.POWERSHELL:
                text = _set(text, keys, "shell", handler.get("shell"))
            if matcher and len(_at(_settings(text), keys[:-1])) == 1:  # A group with others' handlers is theirs too.
                text = _set(text, keys[:-2], "matcher", matcher)
        return text
    events, group = _settings(text)["hooks"], ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
    if event not in events:
        return json_text.append(text, ("hooks",), [group], key=event)
    if not isinstance(events[event], list):
        raise Unusable(f'its "hooks.{event}" is not a list. Correct it, and try again.')
    return json_text.append(text, ("hooks", event), group)


def _set(text: str, keys: Keys, key: str, value: str | int | None) -> str:
    """Set *key* in the object at *keys*. None deletes it."""
    holder = _at(_settings(text), keys)
    if holder.get(key) == value:
        return text
    if value is None:
        return json_text.delete(text, (*keys, key))
    if key in holder:
        return json_text.replace(text, (*keys, key), json.dumps(value))
    return json_text.append(text, keys, value, key=key)


def _prune(text: str, keys: Keys, blanks: Blanks) -> str:
    """Delete the value at *keys*, and the containers that exist only to hold it."""
    if not keys:
        return blanks.get(_WHOLE_FILE, "")
    parent = keys[:-1]
    is_groups_handlers = len(keys) == 4  # A group without handlers is removed, even if it has a matcher.
    if len(_at(_settings(text), parent)) > 1 and not is_groups_handlers:
        return json_text.delete(text, keys)
    if blank := blanks.get(json.dumps(parent)):
        return json_text.replace(text, parent, blank)
    return _prune(text, parent, blanks)


def _our_handlers(text: str) -> dict[Keys, str]:
    """Map the location of each of our handlers to its command."""
    return {
        ("hooks", event, group_index, "hooks", index): line
        for event, groups in _settings(text).get("hooks", {}).items()
        for group_index, group in _objects_in(groups)
        for index, handler in _objects_in(group.get("hooks"))
        if commands.program_of(line := str(handler.get("command")))
    }


def _objects_in(value: Any) -> list[tuple[int, dict[str, Any]]]:
    items = value if isinstance(value, list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _settings(text: str) -> dict[str, Any]:
    settings = json_text.parse(text) if text.strip() else {}
    if not isinstance(settings, dict):
        raise Unusable("it does not hold a JSON object, {...}. Correct it, and try again.")
    if not isinstance(settings.get("hooks", {}), dict):
        raise Unusable('its "hooks" is not an object. Correct it, and try again.')
    return settings


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value[key]
    return value
