"""The record of the texts that held a conversation's stop, for hosts that hand them to the prompt hook.

A prompt begins a new run, with a new bound on held stops, so our own text must not pass for one. Only its length and
digest are kept. They are in the runtime folder, which unlike the state folder is writable wherever a daemon runs.
"""

import os

from passive_lsp.daemon.root_list import append_line, file_stem, read_lines
from passive_lsp.system.file_times import remove_expired
from passive_lsp.system.transport import runtime_folder

_KEPT_SECONDS = 86400


def remember(conversation: str, text: str) -> None:
    file, text = _file(conversation), text.strip()
    append_line(file, {"length": len(text), "digest": file_stem(text)})
    remove_expired(os.path.dirname(file), _KEPT_SECONDS)


def is_own_text(conversation: str, prompt: str) -> bool:
    """The host may have added the reasons of other hooks after ours."""
    held = read_lines(_file(conversation))
    return any(file_stem(prompt.strip()[: line["length"]]) == line["digest"] for line in held)


def _file(conversation: str) -> str:
    return os.path.join(runtime_folder(), "held", file_stem(conversation))
