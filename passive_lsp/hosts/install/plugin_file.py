"""A host that has no hook settings gets a plugin file, all of which we generate."""

import json
import re
from importlib.resources import files

from attrs import frozen

from passive_lsp.hosts.install.formats import Blanks, Unusable

_SIGNATURE = "// Written by `passive-lsp install`"
_PROGRAM = re.compile(r'^const COMMAND = \[\s*("(?:[^"\\]|\\.)*")', re.MULTILINE)


@frozen
class PluginFile:
    """The `SettingsFormat` for a JavaScript plugin. A signature on the first line marks the file as ours."""

    script: str
    """The file in this package that adapts the host's plugin interface to `runHook`."""
    timeouts: dict[str, int]
    """The timeout for each event that we hook, in milliseconds."""

    def add(self, text: str, command: list[str]) -> str:
        if text and not text.startswith(_SIGNATURE):
            raise Unusable("passive-lsp did not write it. Move it away, and try again.")
        return (
            f"{_SIGNATURE}, which replaces any changes.\n"
            f"const COMMAND = {json.dumps(command)}\n"
            f"const TIMEOUTS = {json.dumps(self.timeouts)}\n\n"
        ) + "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in ("run_hook.js", self.script))

    def remove(self, text: str, blanks: Blanks) -> str:
        return "" if text.startswith(_SIGNATURE) else text

    def blanks(self, text: str) -> Blanks:
        return {}

    def shell_lines(self, text: str) -> list[str]:
        return []

    def programs(self, text: str) -> list[str]:
        return [json.loads(program) for program in _PROGRAM.findall(text)] if text.startswith(_SIGNATURE) else []
