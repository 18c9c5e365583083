"""Turns the figures into the tables of docs/benchmarks/field.md, and holds them against the goals."""

import math
from collections import Counter
from statistics import median

_VERDICTS = {
    "Stops held wrongly": lambda c: f"{c['false_holds']} of {c['held']}",
    "Stops missed": lambda c: f"{c['missed_holds']} of {c['due']}",
    "Reports that the checks lack": lambda c: f"{c['absent']} of {c['reports']}",
    "Type errors in the next turn": lambda c: f"{c['next_turn']} of {c['errors']}",
    "Idle text: quiet, busy": lambda c: f"{_idle_share(c, '')}, {_idle_share(c, 'busy_')}",
}
_COSTS = {
    "Stop: median, longest": lambda f: _spread([ours for ours, _ in f.stops]),
    "Rival: the same": lambda f: _spread([rival for _, rival in f.stops]),
    "Median ratio": lambda f: f"{_ratio(f.stops):.2f}x" if f.stops else "-",
    "Slow stops": lambda f: len(_slow(f.stops)),
    "Turn: median, longest": lambda f: _spread(f.turns),
    "Cold: ours, bare": lambda f: f"{_seconds(f.cold)}, {_seconds(f.bare_cold)}",
    "MB at rest: ours, bare": lambda f: f"{f.megabytes:,}, {f.bare_megabytes:,}",
    "Peak MB: ours, rival": lambda f: f"{f.peak_megabytes:,}, {f.ci_megabytes:,}",
}
_APART = {
    "out_of_time": "missed stops that ran out of time",
    "old": "reports of what the checks found before the session",
    "unjudged": "reports that no check could judge",
    "capped": "errors that the caps held back",
    "harmless_characters": "characters for harmless edits",
    "busy_stops": "stops on the busy machine",
    "busy_false_holds": "of them held wrongly",
    "busy_missed_holds": "of them missed",
}


def tables(measured):
    total = sum((figures.counts for figures in measured), Counter())
    verdicts = [[f.name, f.checked_by, f"{f.lines:,}", *_cells(_VERDICTS, f.counts)] for f in measured]
    verdicts.append(["All", "", "", *_cells(_VERDICTS, total)])
    stops = [stop for figures in measured for stop in figures.stops]
    return "\n".join(
        [
            _table(["Project", "Checked by", "Lines", *_VERDICTS], verdicts),
            _table(["Project", *_COSTS], [[f.name, *_cells(_COSTS, f)] for f in measured]),
            *([f"Of all {len(stops)} stops, the median took {_ratio(stops):.2f}x the rival's time"] if stops else []),
            *(f"Counted apart: {total[count]} {what}" for count, what in _APART.items()),
        ]
    )


def missed(measured):
    total = sum((figures.counts for figures in measured), Counter())
    stops = [stop for figures in measured for stop in figures.stops]
    goals = {
        "no stop held where the checks pass": not (total["false_holds"] or total["busy_false_holds"]),
        "no stop missed": not (total["missed_holds"] or total["busy_missed_holds"]),
        "no report that the checks lack": not total["absent"],
        "99% of new type errors in the next turn": total["next_turn"] * 100 >= 99 * total["errors"],
        "the median stop in 0.25x the rival's time": not stops or _ratio(stops) <= 0.25,
        "under 10% of idle text": total["idle_characters"] * 10 < max(total["characters"], 1),
        "the same on a busy machine": total["busy_idle_characters"] * 10 < max(total["busy_characters"], 1),
    }
    for f in measured:
        goals[f"{f.name}: no stop over 1.1x the rival's time + 0.5 s"] = not _slow(f.stops)
        if f.bare_cold:
            is_met = (f.cold or math.inf) <= 1.2 * f.bare_cold + 0.5
            goals[f"{f.name}: from cold in 1.2x the bare checker's time + 0.5 s"] = is_met
        if "mypy" in f.checked_by and f.turns:
            goals[f"{f.name}: the median turn in 0.5 s"] = median(f.turns) <= 0.5
        if f.is_monorepo and f.bare_megabytes:
            goals[f"{f.name}: 1.25x the bare servers' memory"] = f.megabytes <= 1.25 * f.bare_megabytes
    return [goal for goal, is_met in goals.items() if not is_met]


def _cells(columns, subject):
    return [str(cell(subject)) for cell in columns.values()]


def _table(titles, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, ["---"] * len(titles), *rows))


def _ratio(stops):
    return median(ours / rival for ours, rival in stops)


def _slow(stops):
    return [ours for ours, rival in stops if ours > 1.1 * rival + 0.5]


def _idle_share(counts, prefix):
    whole = counts[f"{prefix}characters"]
    return f"{counts[f'{prefix}idle_characters'] / whole:.0%}" if whole else "-"


def _spread(times):
    return f"{_seconds(median(times))}, {_seconds(max(times))}" if times else "-"


def _seconds(time):
    return "-" if time is None else f"{time:.2f} s" if time < 1 else f"{time:.1f} s"
