"""A plugin file for a host that has no hook settings. We generate all of it."""

import json
import re
from importlib.resources import files

from attrs import frozen

from passive_lsp.hosts.install.formats import Blanks, Unusable
from passive_lsp.hosts.install.shared_line import PROGRAM, TOOL_FOLDERS, notice_reply

_SIGNATURE = "// Written by `passive-lsp install`"
_INTERPRETER = "#!/usr/bin/env node\n"
_IMPORT = re.compile(r"^import (.*) from (.*)$", re.MULTILINE)
_PROGRAM = re.compile(r'^const COMMAND = \[\s*("(?:[^"\\]|\\.)*")', re.MULTILINE)
_TIMEOUTS = re.compile(r"^const TIMEOUTS = (\{.*\})", re.MULTILINE)


@frozen
class PluginFile:
    """The `SettingsFormat` for a JavaScript plugin. A signature at the top marks the file as ours."""

    script: str
    """The file beside the host's own that adapts the host's plugin interface to `runHook`."""
    timeouts: dict[str, int]
    """The timeout for each event that we hook, in milliseconds."""
    matchers: dict[str, str]
    """The pattern of tools, for each event that we hook only for some."""
    is_executable: bool = False
    """It has no suffix, so the project's `package.json` says whether it is a module. It must work as either."""

    def add(self, text: str, command: list[str]) -> str:
        if text and not _is_ours(text):
            raise Unusable("passive-lsp did not write it. Move it away, and try again.")
        package, shared = files("passive_lsp.hosts"), None
        if command[0] == PROGRAM:
            event, [reply] = notice_reply(command[2])
            shared = {"folders": TOOL_FOLDERS, "event": event, "reply": reply}
        script = (
            f"{_SIGNATURE}, which replaces any changes.\n"
            f"const COMMAND = {json.dumps(command)}\n"
            f"const TIMEOUTS = {json.dumps(self.timeouts)}\n"
            f"const MATCHERS = {json.dumps(self.matchers)}\n"
            f"const SHARED = {json.dumps(shared)}\n\n"
        ) + "\n".join(package.joinpath(name).read_text("utf-8") for name in ("install/run_hook.js", self.script))
        if self.is_executable:
            return _INTERPRETER + _IMPORT.sub(r"const \1 = process.getBuiltinModule(\2)", script)
        return script

    def remove(self, text: str, blanks: Blanks) -> str:
        return "" if _is_ours(text) else text

    def blanks(self, text: str) -> Blanks:
        return {}

    def shell_lines(self, text: str) -> list[str]:
        return []

    def events(self, text: str) -> list[str]:
        return [event for timeouts in _TIMEOUTS.findall(text) for event in json.loads(timeouts)]

    def programs(self, text: str) -> list[str]:
        return [json.loads(program) for program in _PROGRAM.findall(text)] if _is_ours(text) else []


def _is_ours(text: str) -> bool:
    return text.replace("\r", "").removeprefix(_INTERPRETER).startswith(_SIGNATURE)
