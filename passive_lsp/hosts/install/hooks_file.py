"""A file of our own, for a host that reads every file in a folder of hooks, as Copilot CLI does."""

import json
from typing import Any

from attrs import frozen

from passive_lsp.hosts.install import command as commands
from passive_lsp.hosts.install import json_text
from passive_lsp.hosts.install.formats import Blanks, Unusable


@frozen
class HooksFile:
    """The `SettingsFormat` for a JSON file that we replace and remove whole, unless it holds more than our hooks."""

    timeouts: dict[str, int]
    """The timeout for each event that we hook, in seconds."""
    matchers: dict[str, str]
    """The pattern of tools, for each event that we hook only for some."""

    def add(self, text: str, command: list[str]) -> str:
        _refuse_unless_all_ours(text)
        hooks = {
            event: [{"type": "command", **commands.lines_by_shell(event, command), "timeoutSec": timeout}]
            for event, timeout in self.timeouts.items()
        }
        for event, matcher in self.matchers.items():
            hooks[event][0]["matcher"] = matcher
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def remove(self, text: str, blanks: Blanks) -> str:
        if not self.programs(text):
            return text
        _refuse_unless_all_ours(text)
        return ""

    def blanks(self, text: str) -> Blanks:
        return {}

    def events(self, text: str) -> list[str]:
        return list(_settings(text).get("hooks", {}))

    def programs(self, text: str) -> list[str]:
        return list(filter(None, map(commands.program_of, self.shell_lines(text))))

    def shell_lines(self, text: str) -> list[str]:
        return [line for handler in _handlers(_settings(text)) for line in _lines(handler) if commands.program_of(line)]


def _refuse_unless_all_ours(text: str) -> None:
    settings = _settings(text)
    if settings.keys() - {"version", "hooks"} or not all(map(_is_ours, _handlers(settings))):
        raise Unusable("it holds something that passive-lsp did not write. Move that to another file, and try again.")


def _settings(text: str) -> dict[str, Any]:
    settings = json_text.parse(text) if text.strip() else {}
    if not (isinstance(settings, dict) and isinstance(settings.get("hooks", {}), dict)):
        raise Unusable("it is not a file of hooks. Move it away, and try again.")
    return settings


def _handlers(settings: dict[str, Any]) -> list[Any]:
    events = settings.get("hooks", {}).values()
    return [handler for listed in events for handler in (listed if isinstance(listed, list) else [listed])]


def _is_ours(handler: Any) -> bool:
    lines = _lines(handler)
    return bool(lines) and all(map(commands.program_of, lines))


def _lines(handler: Any) -> list[str]:
    shells = (commands.BASH, commands.POWERSHELL) if isinstance(handler, dict) else ()
    return [str(handler[shell]) for shell in shells if shell in handler]
