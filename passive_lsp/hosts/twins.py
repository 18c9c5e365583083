"""Lets only one of our hooks answer an event, where a host runs several: a committed one beside a personal one.

They get the same payload, and the first to sign for it answers. No hook stands back for one that is merely installed,
since the host may not run that one.
"""

import os
import time
from hashlib import blake2b

from passive_lsp.daemon.root_list import append_line, read_lines
from passive_lsp.system.file_times import remove_expired
from passive_lsp.system.transport import runtime_folder

_SECONDS = 150  # A host may run its hooks in a row, and a stop can take nearly this long.


def is_answered_by_another(command: str, payload: bytes) -> bool:
    """*command* tells this hook from the others. When one signs for the same payload again, that is a new event."""
    file = os.path.join(_folder(), blake2b(payload, digest_size=16).hexdigest())
    append_line(file, own := {"command": command, "time": time.time(), "pid": os.getpid()})
    signed: set[str] = set()
    began = 0.0
    for line in filter(None, read_lines(file)):
        if line["command"] in signed or line["time"] > began + _SECONDS:
            signed, began = set(), line["time"]
        if line == own:
            return bool(signed)
        signed.add(line["command"])
    return False


def forget_old_events() -> None:
    remove_expired(_folder(), _SECONDS)


def _folder() -> str:
    return os.path.join(runtime_folder(), "events")
