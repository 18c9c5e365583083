"""Reads the text that the model gets."""

import re

from attrs import frozen

_FINDING = re.compile(r"(?:Diagnostics: )?(\S+):(\d+):\d+ (error|warning):? (.*)")
_PLACE = re.compile(r"(\S+):(\d+):\d+")
_HELD_BACK = re.compile(r"listed, (\d+) held back\)")
_IDLE = re.compile(r"(Diagnostics: )?(Still checking|Not checked)")


@frozen
class Report:
    path: str
    line: int
    severity: str
    message: str


def reports(text):
    found = []
    for line in text.splitlines():
        if finding := _FINDING.fullmatch(line):
            found.append(Report(finding[1], int(finding[2]), finding[3], finding[4]))
        elif line.startswith("  also at "):
            first = found[-1]
            found += [Report(path, int(at), first.severity, first.message) for path, at in _PLACE.findall(line)]
    return found


def held_back(text):
    """How many the caps left for a later turn."""
    return sum(map(int, _HELD_BACK.findall(text)))


def is_pending(text):
    return "Still checking: " in text


def idle_characters(text):
    """How much of the text only says that something is not checked, or not yet."""
    return sum(len(line) for line in text.splitlines(keepends=True) if _IDLE.match(line))


def is_layout(report):
    return "format" in report.message.lower()
