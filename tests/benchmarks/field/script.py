"""The edits of a session. They are drawn with a seed, and what they break is for CI to say."""

import random
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from attrs import frozen

KINDS = (
    *("misspell", "release", "body", "add-parameter", "release-but-a-hunk", "syntax"),
    *("comment", "rename-function", "release", "release-but-a-hunk", "body", "misspell"),
)
HARMLESS = ("body", "comment")
MAY_STAY = (*HARMLESS, "release", "release-but-a-hunk")
"""These edits stay if CI passes. Any other is taken back in a later turn."""
_MOST_USES = 20  # With more, the caps would decide what a turn tells.


@frozen
class Edit:
    kind: str
    path: str
    text: str


@frozen
class _Language:
    function: str
    """Matches a definition that other files can call, up to its first parameter. The group is its name."""
    parameter: str
    comment: str = "//"
    unclosed: str = r"^ {0,4}}\n(?=\n)"


_TYPESCRIPT = _Language(r"^export (?:async )?function (\w+)(?:<[^(]*>)?\(", "extra: symbol, ")
_C = _Language(r"^ *(?:[\w:<>]+[*&]? )+[*&]?(\w+)\((?=[^();=]+ [^();]+\)[ \w]*;)", "char** extra, ")
_LANGUAGES = {
    ".py": _Language(r"^(?:async )?def (?!test)(\w+)\((?=\s*\w)", "extra: int, ", "#", r"(?<=\w)\)(?=\n\n\n)"),
    ".go": _Language(r"^func (?!Test|Example|Benchmark|init|main)(\w+)\((?!\))", "extra chan int, "),
    ".rs": _Language(r"^ *pub\S* (?:const |unsafe )*fn (\w+)\((?!\s*(?:&|self|mut self|\)))", "extra: u8, "),
    ".java": _Language(r"^ *(?:public |protected )(?:static |final )*[\w<>\[\]]+ (\w+)\((?!\))", "Thread extra, "),
    **dict.fromkeys((".ts", ".tsx", ".vue", ".svelte"), _TYPESCRIPT),
    **dict.fromkeys((".c", ".cc", ".cpp", ".h", ".hpp"), _C),
}
_STATEMENT = r"^[ \t]+(?:if|return|let|const|while) (?![^\n]*(?:type:|noqa|pyright:))[^\n\"'`/#]*?"
_MEMBER = rf"{_STATEMENT}\b[a-z]\w*(?:\.|->)[A-Za-z]\w\w+"
_COMPARISON = rf"{_STATEMENT}[\w)] [<>](?= \w)"
_MESSAGE = r"""^[ \t]+(?:return|raise|throw|console\.\w+)\b[^\n"'`/#]{0,30}["'`]\w+ \w+(?= )"""


def script(files, edited, extra_edits, other_release, seed):
    """Yields edits to *files*, into which the caller puts those that stay. A kind that fits nowhere is left out.

    *files* are all sources, of which the *edited* ones may be changed. *other_release* has their texts in that.
    """
    chance, unused, first = random.Random(seed), dict(other_release), dict(files)
    for kind in KINDS:
        if kind.startswith("release"):
            if texts := _from_release(files, unused, chance if kind != "release" else None):
                path = chance.choice(list(texts))
                del unused[path]
                yield Edit(kind, path, texts[path])
        elif places := _places(kind, files, edited):
            path, start, end, new = chance.choice(places)
            yield Edit(kind, path, files[path][:start] + new + files[path][end:])
    for extra in extra_edits:
        if files[extra.path].count(extra.old) == 1:
            yield Edit(extra.kind, extra.path, files[extra.path].replace(extra.old, extra.new))
        elif files[extra.path] == first[extra.path]:  # Otherwise an edit that stayed has taken its place.
            raise ValueError(f"{extra.path} does not have {extra.old!r} exactly once.")


def _from_release(files, other_release, chance):
    """Each file that differs, as the other release has it. With a *chance*, that picks a hunk to leave out."""
    texts = {}
    for path, text in other_release.items():
        here, there = files[path].splitlines(keepends=True), text.splitlines(keepends=True)
        hunks = list(SequenceMatcher(None, here, there, autojunk=False).get_grouped_opcodes()) if here != there else []
        if chance and len(hunks) > 1:
            hunk = chance.choice(hunks)
            texts[path] = "".join([*there[: hunk[0][3]], *here[hunk[0][1] : hunk[-1][2]], *there[hunk[-1][4] :]])
        elif hunks and not chance:
            texts[path] = text
    return texts


def _places(kind, files, edited):
    """Each is a file, a span of it and the span's new text."""
    uses = Counter(re.findall(r"\w+", "\n".join(files.values()))) if kind.endswith(("function", "parameter")) else {}
    places = []
    for path in edited:
        text, language = files[path], _LANGUAGES[PurePosixPath(path).suffix]

        def found(pattern, text=text):
            return re.finditer(pattern, text, re.MULTILINE)

        if kind == "misspell":
            places += [(path, m.end(), m.end(), "x") for m in found(_MEMBER)]
        elif kind == "body":
            places += [(path, m.end(), m.end(), "=") for m in found(_COMPARISON)]
            places += [(path, m.end(), m.end(), "s") for m in found(_MESSAGE)]
        elif kind == "comment":
            remark = f"{language.comment} This remark moves the lines below it.\n"
            places += [(path, m.start(), m.start(), m[1] + remark) for m in found(r"^([ \t]+)return\b")]
        elif kind == "syntax":
            places += [(path, m.start(), m.end(), "") for m in found(language.unclosed)]
        else:
            shared = (m for m in found(language.function) if text.count(m[1]) < uses[m[1]] <= _MOST_USES)
            for m in shared:
                at, new = (m.end(), language.parameter) if kind == "add-parameter" else (m.end(1), "Renamed")
                places.append((path, at, at, new))
    return places
