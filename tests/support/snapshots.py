"""Builds what an editor would push."""

from hashlib import sha256


def finding(line, message="no such step", *, character=0, **fields):
    """*line* counts from 1."""
    place = {"line": line - 1, "character": character}
    return {"range": {"start": place, "end": place}, "severity": 1, "source": "flow", "message": message, **fields}


def tab(agent, path, *findings, **fields):
    """The file as it is on disk now."""
    digest = sha256((agent.root / path).read_bytes()).hexdigest()
    return {"path": path, "sha256": digest, "diagnostics": list(findings), **fields}
