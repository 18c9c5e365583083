"""Takes the texts and the values of ignored files out of a turn's record."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from passive_lsp.files.secrets import Secrets

_CARRIES_TEXT = re.compile(r'"(?:text|notebook)Document/did(?:Open|Change|Save)"|"(?:contentChanges|text)": ?[\["]')
_URI = re.compile(r'"uri": ?"([^"#]*)')
_STRING = re.compile(r'"([^"\\]*+(?:\\.?[^"\\]*+)*+)"?')  # The last string of a message may be cut off.
_LEFT_OUT = "(left out, since it may hold the text of an ignored file)"


def redacted_turn(turn: dict[str, Any], root: Path, secrets: Secrets) -> dict[str, Any]:
    """Diagnostics were redacted when they came, but a file may have changed before the scan that learnt its values."""

    def entries(key: str, field: str) -> list[dict[str, Any]]:
        return [entry | {field: secrets.redact(entry[field])} for entry in turn[key]]

    return turn | {
        "events": entries("events", "outcome"),
        "problems": entries("problems", "text"),
        "unchecked": entries("unchecked", "reason"),
        "text": turn["text"] and secrets.redact(turn["text"]),
        "messages": [message | {"raw": _redacted_message(message, root, secrets)} for message in turn["messages"]],
    }


def _redacted_message(message: dict[str, Any], root: Path, secrets: Secrets) -> str:
    raw: str = message["raw"]
    if message["direction"] == "sent" and _CARRIES_TEXT.search(raw):
        uri = _URI.search(raw)
        return raw if uri and not any(map(secrets.is_ignored, _paths_for(unquote(uri[1]), root))) else _LEFT_OUT
    if not (shown := secrets.has_values and secrets.redactions(_STRING.findall(raw))):
        return raw
    return _STRING.sub(lambda string: f'"{shown[string[1]]}"' if string[1] in shown else string[0], raw)


def _paths_for(uri: str, root: Path) -> list[str]:
    """What the file may be called in the project. Outside the root, it can be a file of the earlier project's copy."""
    _, is_inside, path = uri.partition(f"{root.as_posix()}/")
    parts = uri.split("/")
    return [path] if is_inside else ["/".join(parts[start:]) for start in range(len(parts))]
