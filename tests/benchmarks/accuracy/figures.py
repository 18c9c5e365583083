"""Turns counts into the tables of docs/benchmarks/accuracy.md, and holds them against the goals."""

from collections import Counter

WHOLE_PROJECT_SERVERS = {"ty", "mypy", "tsc", "gopls", "rust-analyzer"}

_HEADLINE = {
    "Turns": lambda c: c["turns"],
    "Reported, but absent": lambda c: f"{c['absent']} of {c['reports']}",
    "New errors in the next turn": lambda c: _share(c["next_turn"], c["errors"]),
    "By the stop": lambda c: _share(c["by_stop"], c["errors"]),
    "Reports that were old": lambda c: _share(c["old"], c["reports"]),
    "Characters for harmless edits": lambda c: f"{c['characters']} in {c['harmless']} edits",
}
_COUNTED_APART = {
    "`maybe_old` reports": lambda c: c["maybe_old"],
    "Of those, old": lambda c: c["old_said_maybe"],
    "Held behind a syntax error": lambda c: c["behind_syntax"],
    "Unused names told by the stop": lambda c: f"{c['unused_by_stop']} of {c['unused']}",
    "Reports not judged": lambda c: c["unjudged"],
    "Turns over 2 s": lambda c: c["slow"],
}


def progress(label, counts):
    return f"{label}: " + "; ".join(f"{title.lower()} {cell(counts)}" for title, cell in _HEADLINE.items())


def tables(by_server):
    rows = {**by_server, "All": sum(by_server.values(), Counter())}
    return "\n".join(_table(columns, rows) for columns in (_HEADLINE, _COUNTED_APART))


def missed(server, counts):
    percent = 99 if server in WHOLE_PROJECT_SERVERS else 95
    goals = {
        "no report that the batch checker lacks": counts["absent"] == 0,
        f"{percent}% of new errors in the next turn": counts["next_turn"] * 100 >= percent * counts["errors"],
        "99% of new errors by the stop": (counts["by_stop"] + counts["unused_by_stop"]) * 100
        >= 99 * (counts["errors"] + counts["unused"]),
        "at most 1% old errors": counts["old"] * 100 <= counts["reports"],
        "no characters for a harmless edit": counts["characters"] == 0,
    }
    return [goal for goal, is_met in goals.items() if not is_met]


def _table(columns, rows):
    lines = [["Server", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(str(cell(counts)) for cell in columns.values())] for name, counts in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _share(part, whole):
    return f"{part / whole:.1%} ({part} of {whole})" if whole else "-"
