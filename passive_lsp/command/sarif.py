"""The findings in a SARIF log."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from passive_lsp.command.driver import Incomplete
from passive_lsp.command.formats import read_json
from passive_lsp.command.process import Output
from passive_lsp.core.diagnostic import Diagnostic, Severity

_LEVELS = {"error": Severity.ERROR, "warning": Severity.WARNING, "note": Severity.INFORMATION, "none": Severity.HINT}
_MOST_BASES = 8  # A base may be relative to another, and a faulty log may have them in a circle.


def read_sarif(output: Output) -> list[Diagnostic]:
    """The paths are as printed. Raises `NoAnswer` if there is no log, and `Incomplete` if it says that it is."""
    failure = f"printed no SARIF log that can be read, and exited with code {output.exit_code}"
    return read_json(output, _findings_in_log, failure)


def _findings_in_log(log: Any) -> list[Diagnostic]:
    findings = [finding for run in log["runs"] for finding in _findings(run)]
    failures = [cause for run in log["runs"] for one in run.get("invocations", ()) for cause in _failures(one)]
    if failures:
        raise Incomplete(f"says in its SARIF log that {failures[0]}", findings)
    return findings


def _failures(invocation: Any) -> Iterator[str]:
    for kind in ("toolExecutionNotifications", "toolConfigurationNotifications"):
        for notification in invocation.get(kind) or ():
            if notification.get("level") == "error":
                yield f"it failed: {_message(notification.get('message', {}), {})}"
    if invocation.get("executionSuccessful") is False:
        yield "it failed"


def _findings(run: Any) -> Iterator[Diagnostic]:
    configured = {
        _rule(run, override["descriptor"]).get("id"): override["configuration"].get("level")
        for invocation in run.get("invocations", ())
        for override in invocation.get("ruleConfigurationOverrides") or ()
    }
    for result in filter(_stands, run["results"]):
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        rule = _rule(run, {"id": result.get("ruleId"), "index": result.get("ruleIndex", -1), **result.get("rule", {})})
        region = place.get("region", {})
        line, column = max(int(region.get("startLine", 1)), 1), max(int(region.get("startColumn", 1)), 1)
        end = int(region.get("endLine", line)), int(region.get("endColumn", column))
        end_line, end_column = max(end, (line, column))
        level = result.get("level") or configured.get(rule["id"]) or rule.get("defaultConfiguration", {}).get("level")
        yield Diagnostic(
            path=_path(run, place.get("artifactLocation", {})),
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            severity=_LEVELS.get(level, Severity.WARNING),
            code=str(result.get("ruleId") or rule["id"] or ""),
            message=_message(result["message"], rule),
        )


def _rule(run: Any, reference: Any) -> dict[str, Any]:
    """A rule belongs to the tool itself, or to the extension that the reference names."""
    tool, extension = run.get("tool", {}), reference.get("toolComponent", {}).get("index", -1)
    rules = (tool["extensions"][extension] if extension >= 0 else tool.get("driver", {})).get("rules") or []
    index, name = reference.get("index", -1), reference.get("id")
    named = (one for one in rules if one.get("id") == name)
    rule: Any = rules[index] if 0 <= index < len(rules) else next(named, {})
    return {"id": name, **rule}


def _stands(result: Any) -> bool:
    is_suppressed = any(one.get("status", "accepted") == "accepted" for one in result.get("suppressions") or ())
    return result.get("kind", "fail") == "fail" and result.get("baselineState") != "absent" and not is_suppressed


def _message(message: Any, rule: Any) -> str:
    text = str(message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", ""))
    values = dict(enumerate(message.get("arguments", ())))
    if not values:  # Few tools double the braces of a plain message.
        return text
    return re.sub(r"\{(\d+)\}|([{}])\2", lambda slot: slot[2] or str(values.get(int(slot[1]), slot[0])), text)


def _path(run: Any, location: Any) -> str:
    if "uri" not in location and "index" in location:
        location = run["artifacts"][location["index"]]["location"]
    uri = str(location.get("uri", ""))
    for _ in range(_MOST_BASES):
        location = run.get("originalUriBaseIds", {}).get(location.get("uriBaseId"), {})
        if not uri.startswith(("file:", "/")):
            uri = location.get("uri", "") + uri
    return uri if uri.startswith("file:") else unquote(uri)
