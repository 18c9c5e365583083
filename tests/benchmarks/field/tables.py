"""Turns the figures into the tables of docs/benchmarks/field.md, and holds them against the goals."""

import math
from collections import Counter
from statistics import median

_VERDICTS = {
    "Stops held wrongly": lambda c: f"{c['false_holds']} of {c['held']}",
    "Stops missed": lambda c: c["missed_holds"],
    "Stops out of time": lambda c: c["out_of_time"],
    "Reports that CI lacks": lambda c: f"{c['absent']} of {c['reports']}",
    "New errors in the next turn": lambda c: f"{c['next_turn']} of {c['errors']}",
    'Only "Still checking"': lambda c: f"{c['only_pending']} of {c['turns']}",
}
_COSTS = {
    "Turn: median, 95th percentile": lambda f: _spread(f.turns),
    "CI: the same": lambda f: _spread(f.ci_runs),
    "Times faster": lambda f: f"{median(f.ci_runs) / median(f.turns):.0f}x" if f.turns else "-",
    "MB: ours, CI": lambda f: f"{f.megabytes:,}, {f.ci_megabytes:,}",
    "Cold: ours, bare": lambda f: f"{_seconds(f.cold)}, {_seconds(f.bare_cold)}",
    "Stop after a body edit, the file's check": lambda f: f"{_most(f.body_stops)}, {_most(f.file_checks)}",
}
_APART = {
    "old": "reports of what CI found before the session",
    "unjudged": "reports that no CI command could judge",
    "capped": "errors that the caps held back",
    "characters": "characters for harmless edits",
}


def tables(measured):
    total = sum((figures.counts for figures in measured), Counter())
    verdicts = [[f.name, f.checked_by, f"{f.lines:,}", *_cells(_VERDICTS, f.counts)] for f in measured]
    verdicts.append(["All", "", "", *_cells(_VERDICTS, total)])
    return "\n".join(
        [
            _table(["Project", "Checked by", "Lines", *_VERDICTS], verdicts),
            _table(["Project", *_COSTS], [[f.name, *_cells(_COSTS, f)] for f in measured]),
            *(f"Counted apart: {total[count]} {what}" for count, what in _APART.items()),
        ]
    )


def missed(measured):
    total = sum((figures.counts for figures in measured), Counter())
    goals = {
        "no stop held where CI passes": not total["false_holds"],
        "no stop missed": not total["missed_holds"],
        "no report that CI lacks": not total["absent"],
        "99% of new errors in the next turn": total["next_turn"] * 100 >= 99 * total["errors"],
        'under 2% of turns only "Still checking"': total["only_pending"] * 50 < max(total["turns"], 1),
    }
    for f in measured:
        if f.bare_cold:
            goals[f"{f.name}: from cold in 1.2x the bare checker's time"] = (f.cold or math.inf) <= 1.2 * f.bare_cold
        if f.body_stops and f.file_checks:
            is_met = max(f.body_stops) <= 1.25 * max(f.file_checks) + 0.5
            goals[f"{f.name}: a stop after a body edit in 1.25x the file's check + 0.5 s"] = is_met
    return [goal for goal, is_met in goals.items() if not is_met]


def _cells(columns, subject):
    return [str(cell(subject)) for cell in columns.values()]


def _table(titles, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, ["---"] * len(titles), *rows))


def _spread(times):
    return f"{_seconds(median(times))}, {_seconds(sorted(times)[math.ceil(0.95 * len(times)) - 1])}" if times else "-"


def _most(times):
    return _seconds(max(times, default=None))


def _seconds(time):
    return "-" if time is None else f"{time:.2f} s" if time < 1 else f"{time:.1f} s"
