"""Draws the table: ours and the reference as dots on one logarithmic axis, and the goal as a tick."""

from html import escape
from math import log10

from tests.benchmarks.speed.rounds import milliseconds

_LEFT, _DECADE, _TOP, _LINE = 380, 80, 56, 22
_POWERS = range(-4, 3)
_OURS, _REFERENCE = "#0b62d6", "#8a8f98"


def draw(rows):
    width, bottom = _x(10 ** _POWERS[-1]) + 50, _TOP + _LINE * len(rows)
    parts = [f'<rect width="{width}" height="{bottom}" fill="white"/>']
    for power in _POWERS:
        x, label = _x(10**power), f"{10**power:g} s" if power >= 0 else f"{10 ** (power + 3):g} ms"
        parts += [_line(x, _TOP - 14, x, bottom, "#e4e6ea"), _text(x, _TOP - 20, label, "middle")]
    parts += [_dot(20, 16, _OURS), _text(30, 20, "passive-lsp"), _dot(120, 16, _REFERENCE), _text(130, 20, "reference")]
    parts += [_line(210, 9, 210, 23, "black"), _text(218, 20, "goal")]
    for number, row in enumerate(rows):
        y = _TOP + _LINE * number
        parts += [
            _text(_LEFT - 12, y + 4, f"{row.work}: {milliseconds(row.ours)}", "end"),
            _line(_x(row.ours), y, _x(row.reference), y, _REFERENCE),
            _line(_x(row.limit), y - 7, _x(row.limit), y + 7, "black"),
            _dot(_x(row.reference), y, _REFERENCE),
            _dot(_x(row.ours), y, _OURS),
        ]
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom}" font-family="sans-serif" font-size="12"'
    return "\n".join([f"<svg {frame}>", *parts, "</svg>\n"])


def _x(seconds):
    return round(_LEFT + _DECADE * (log10(seconds) - _POWERS[0]))


def _line(x1, y1, x2, y2, colour):
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}"/>'


def _dot(x, y, colour):
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def _text(x, y, text, anchor="start"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
