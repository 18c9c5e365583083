"""The agent hosts. Each has one file, which defines its `HOST`, and one name in `NAMES`.

A hook loads only its own host's file.
"""

from passive_lsp.hosts.host import Host

NAMES = ("claude", "codex", "gemini", "opencode", "copilot", "qwen", "pi", "cursor", "cline", "droid")


def load(name: str) -> Host:
    if name not in NAMES:
        raise ValueError(f"`hook` takes one of {', '.join(NAMES)}, not {name!r}")
    host: Host = __import__(f"{__name__}.{name}", fromlist=["HOST"]).HOST
    return host
