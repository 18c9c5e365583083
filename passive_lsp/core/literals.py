"""Finds the values in a file's text, whatever its language. In doubt, a string counts as a value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ON_ONE_LINE = re.compile(r""""((?:[^"\\\n]|\\.)*+)"|(?<!\w)[A-Za-z]{0,2}'((?:[^'\\\n]|\\.)*+)'""", re.DOTALL)
_ON_MANY_LINES = (
    re.compile(r"[=(,:]\s?[A-Za-z]{0,2}(\"\"\"|''')(.*?)\1", re.DOTALL),
    re.compile(r"(?:[=(,:\[]\s*+|return |default )(`)((?:[^`\\]|\\.)*+)`", re.DOTALL),
)
_LIKE_A_KEY = re.compile(r"""["'`](?=[^\s"'`]*?\d[A-Za-z]+\d)([^\s"'`]{12,4096}+)["'`]""")
_NAMED_AS_SECRET = re.compile(
    r"""(?:key|secret|token|passw|pwd|credential)\w{,20}+["']?(?:: ?\w++)? ?[:=] ?b?["'`]([^\s"'`]{6,}+)["'`]""",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}")
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]{3,}+(?![\w.])")
_SETTINGS_FILE = re.compile(r"(?:^|/)\.env[^/]*$|\.(?:env|ya?ml|ini|cfg|conf|properties|vars)$")
_UNQUOTED = re.compile(r"^[ \t]*+(?:export |- )?[\w.-]++[ \t]*+[=:][ \t]*+([^\s\"'#](?:(?! #).)*+)", re.MULTILINE)
_KEY = re.compile(r"""(?:^|[{,])[ \t]*+(["'])[A-Za-z_$.-]++\1\??[ \t]*+:""", re.MULTILINE)

_GENERATED_PATH = re.compile(r"\.d\.[cm]?ts$|\.pyi$|(?:^|[/._-])(?:gen|generated|pb2?)[/._-]", re.IGNORECASE)
_GENERATED_HEADER = re.compile(r"generated|do not edit", re.IGNORECASE)
_HEADER = 600  # characters
_QUOTED = r"""(?:"[^"\n]*+"|'[^'\n]*+')"""
_CHOICES = re.compile(
    rf"{_QUOTED}(?:\s*+\|\s*+{_QUOTED})++"  # a union
    rf"|Literal\[\s*+{_QUOTED}(?:\s*+,\s*+{_QUOTED})++"
    r"|\benum \w++\s*+\{[^{}]*+\}"
    r"|\w*Enum\):\r?\n(?:(?:[ \t].*+|\r)?\n)++"
    r"""|\b(\w++)\s*+[:=]\s*+["'](?i:\1)["']"""  # a constant that is named after its value
    r"""|["']/[\w/$.:()\[\]*-]*+["']"""  # a route
)
_LITERAL_TYPE = re.compile(r"""(?:Literal\[b?\\*+["']|'\\*+")((?:[^"'\\]|\\++[^"'])++)""")


class Literals(NamedTuple):
    """The literals of one file, each as it is written there."""

    values: set[str]
    choices: set[str]
    """What a generated type lists, such as routes or the members of an enum. These are names, and no values."""


def is_settings_file(path: str) -> bool:
    """Whether the file's values need no quotes."""
    return _SETTINGS_FILE.search(path) is not None


def literals_in(path: str, text: str, *, is_output: bool = False) -> Literals:
    """A build's output has strings by the thousand, so there only those count that look or are named like secrets."""
    is_generated = _GENERATED_PATH.search(path) or _GENERATED_HEADER.search(text, 0, _HEADER)
    choices = {one for listed in _CHOICES.finditer(text) for one in _strings(listed[0])} if is_generated else set()
    if is_output and not is_settings_file(path):
        return Literals({*_LIKE_A_KEY.findall(text), *_NAMED_AS_SECRET.findall(text)} - choices, choices)
    values = set(_strings(_KEY.sub("", text)))
    values.update(piece for value in list(values) if "{" in value for piece in _PLACEHOLDER.split(value))
    if is_settings_file(path):
        values.update(_UNQUOTED.findall(text))
    if not is_generated:
        values.update(number.replace("_", "") for number in _NUMBER.findall(text))
    return Literals(values - choices, choices)


def literal_types_in(message: str) -> list[str]:
    """The strings that a type checker quotes as types, as in `Literal["a"]` or `'"a"'`."""
    return _LITERAL_TYPE.findall(message)


def _strings(text: str) -> Iterator[str]:
    """Each kind of quote gets its own pass, so that a stray one in a comment hides no string of another kind."""
    yield from (double or single for double, single in _ON_ONE_LINE.findall(text))
    for pattern in _ON_MANY_LINES:
        yield from (content for _, content in pattern.findall(text))
