"""The time that a host's settings give our hook. The hook's command is the same in every release, so it cannot say."""

import json


def timeouts_in(file: str, event: str) -> list[float]:
    """They are in the host's unit. There are none if the file cannot be read."""
    try:
        with open(file, encoding="utf-8-sig") as stream:
            text = stream.read()
        if file.endswith(".js"):
            return [float(json.loads(text.partition("\nconst TIMEOUTS = ")[2].partition("\n")[0])[event])]
        handlers = [handler for group in json.loads(text)["hooks"][event] for handler in group.get("hooks", [group])]
        ours = (handler for handler in handlers if "passive_lsp" in str(handler))
        return [float(handler[key]) for handler in ours for key in ("timeout", "timeoutSec") if key in handler]
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return []
