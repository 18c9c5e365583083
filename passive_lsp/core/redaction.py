"""Finds known values in a checker's words, though it may have escaped them, cut them short or joined them to others."""

import re
from collections.abc import Callable, Iterable, Iterator

HIDDEN = "<hidden>"

_SHORTEST = 3  # A shorter value is no secret.
_GRAM = 6  # Values are looked up by pieces of this length, so any common run of twice that is found.
_MAY_BE_JOINED, _LONG_PART = 8, 12  # characters
_MOST_PER_GRAM = 16
_PUNCTUATION = " `\"',.:;()"
_QUOTES = frozenset("\"'\u2018\u2019")
_UNPRINTED = r"[^\S ]|[\x00-\x1f]|\\++(?:[abfnrtv0]|(?:x|u00)(?:[01][0-9a-fA-F]|85|[aA]0))"
_SPELLING = re.compile(
    rf"(?P<space>(?: |{_UNPRINTED}){{2,}}+|{_UNPRINTED})"
    r"|\\++(?:(?P<code>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|u\{[0-9a-fA-F]{1,5}\})|(?P<other>.?))",
    re.DOTALL,
)
_SHORT = (re.compile(r"""(?<=["'`])[^"'`]{3,5}(?=["'`])"""), re.compile(r"(?<![^\W_])[^\W_]{3,5}(?![^\W_])"))
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z]*+(?:[ ,.'-]++[A-Za-z][a-z]*+)*+\.?|\d++")
_BEFORE_PROSE, _AFTER_PROSE = re.compile(r"(?:^|(?<![=:]) )\(?$"), re.compile(r"[.,:;?)]*(?: |$)")
_NAME_IN_TICKS = re.compile(r"(?:^|[^=:] |[(\[])`$")
_NAME, _TWO_LETTERS = re.compile(r"[A-Za-z]+|[a-z_]+"), re.compile(r"\w\w")
_ELLIPSIS = re.compile(r"\u2026|\.\.\.")


class ValueIndex:
    """Owns a set of values. One thread may add to it while another searches."""

    def __init__(self) -> None:
        self.characters = 0
        self._values: set[str] = set()
        self._by_gram: dict[str, list[tuple[str, int]]] = {}

    def add(self, written: Iterable[str]) -> None:
        for value in (_normalized(one).strip() for one in written):
            if len(value) < _SHORTEST or value in self._values or not any(map(str.isalnum, value)):
                continue
            self._values.add(value)
            self.characters += len(value)
            last = len(value) - _GRAM
            for offset in (*range(0, last, _GRAM), last) if last >= 0 else ():
                alike = self._by_gram.setdefault(value[offset : offset + _GRAM], [])
                if len(alike) < _MOST_PER_GRAM or offset == last or len(value) < 2 * _LONG_PART:
                    alike.append((value, offset))

    def redact(self, text: str, is_public: Callable[[str], bool]) -> str:
        """Put `HIDDEN` in place of each value, or telling part of one, that is not public."""
        if not self._values:
            return text
        plain = _normalized(text)
        spans = sorted(span for span in set(self._spans(plain)) if not is_public(plain[slice(*span)]))
        if not spans:
            return text
        offsets, pieces, done = _offsets(text), list[str](), 0
        for start, end in spans:
            if offsets[start] > done or not pieces:
                pieces += [text[done : offsets[start]], HIDDEN]
            done = max(done, offsets[end])
        return "".join([*pieces, text[done:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for short in (found for pattern in _SHORT for found in pattern.finditer(text)):
            if short[0] in self._values and _is_quoted_value(text, *short.span()):
                yield short.span()
        reached: dict[tuple[str, int], int] = {}
        for at in (at for at in range(len(text) - _GRAM + 1) if text[at : at + _GRAM] in self._by_gram):
            for value, offset in self._by_gram[text[at : at + _GRAM]]:
                if reached.get((value, at - offset), 0) <= at:
                    start, end = _common_run(text, at, value, offset)
                    reached[value, at - offset] = end
                    if (_is_quoted_value if end - start == len(value) else _is_quoted_part)(text, start, end):
                        yield start, end


def is_plain(value: str) -> bool:
    """Whether it is ordinary words or a number, which a message may also use on its own account."""
    return _PLAIN_WORDS.fullmatch(value) is not None


def _common_run(text: str, at: int, value: str, offset: int) -> tuple[int, int]:
    shift, start, end = offset - at, at, at + _GRAM
    while start > 0 and start + shift > 0 and text[start - 1] == value[start + shift - 1]:
        start -= 1
    while end < len(text) and end + shift < len(value) and text[end] == value[end + shift]:
        end += 1
    return start, end


def _is_quoted_value(text: str, start: int, end: int) -> bool:
    before, value, after = text[max(start - 3, 0) : start], text[start:end], text[end : end + 3]
    is_joined = _TWO_LETTERS.match(before[-1:] + value[0]) or _TWO_LETTERS.match(value[-1] + after[:1])
    if is_joined and len(value) < _MAY_BE_JOINED:
        return False
    if _NAME.fullmatch(value) and _NAME_IN_TICKS.search(before):  # Checkers put a string in quotes of its own.
        return False
    if " " in value and is_plain(value.strip(_PUNCTUATION)):
        return (before[-1:] not in ("", " ", "`") and after[:1] not in ("", " ", "`")) or before.endswith(
            ("= ", ": ", "= `")
        )
    if value.isdigit() and before.endswith(":"):  # It is a line or a column.
        return False
    return not (is_plain(value) and _BEFORE_PROSE.search(before) and _AFTER_PROSE.match(after))


def _is_quoted_part(text: str, start: int, end: int) -> bool:
    if sum(map(str.isalnum, text[start:end])) < _SHORTEST:
        return False
    if _ELLIPSIS.search(text, max(end - 2, 0), end + 3) or _ELLIPSIS.search(text, max(start - 3, 0), start + 2):
        return True
    quotes = (text[start - 1 : start] in _QUOTES) + (text[end : end + 1] in _QUOTES or end == len(text))
    is_telling = quotes or any(map(str.isdigit, text[start:end]))
    return quotes == 2 or bool(
        end - start >= _LONG_PART and is_telling and not is_plain(text[start:end].strip(_PUNCTUATION))
    )


def _normalized(text: str) -> str:
    """One form for all spellings of a string. It is the same however often the string has been escaped."""
    return _SPELLING.sub(_meaning, text)


def _meaning(spelling: re.Match[str]) -> str:
    if spelling["code"]:
        return chr(int(spelling["code"][1:].strip("{}"), 16))
    return " " if spelling["space"] else spelling["other"]


def _offsets(text: str) -> list[int]:
    """Where each character of the normalized text begins in *text*, and where the last one ends."""
    offsets, done = list[int](), 0
    for spelling in _SPELLING.finditer(text):
        offsets += range(done, spelling.start() + len(_meaning(spelling)))
        done = spelling.end()
    return [*offsets, *range(done, len(text) + 1)]
