"""Finds the names through which a change can affect other files, using indentation and a few keywords.

No language is parsed. An extra name costs a needless check. A missed name is covered by the sweep, or by the check
before the agent stops.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.core.edits import Change

WORD = re.compile(r"[^\W\d]\w*")

_DECLARING = "def class function func fn struct enum union interface trait type const let var static define"
_KEYWORDS = frozenset(
    f"""{_DECLARING} abstract and as assert async await case catch char crate declare default do elif else
    except export extends extern false finally for from if impl import in include int is lambda match mod mut
    new None not null or package private protected pub public raise readonly return Self self super switch
    this throw true try typedef use void while with yield""".split()
)
_DECLARATION = re.compile(rf"\b(?:(?:{'|'.join(_DECLARING.split())})[\s*]+)+(?:\([^)]*\)\s*)?({WORD.pattern})")
# In C the word after `static` or `struct` is a type, and the name comes last: `const char *label(`.
_NAME_AFTER_TYPE = re.compile(rf"(?:[\s*&]+({WORD.pattern}))+\s*[(=;\[]")
# In C, C++ and Java a name follows its type, which many unaffected files mention too: `static List<Item> parse(`.
_TYPED_DECLARATION = re.compile(
    r"\s*+(?:(?!(?:class|struct|enum|union|interface|trait|type|var|let)\b|const\s++\w++\s++\w++\s*+=)"
    r"\w++(?:(?:\.|::)\w++)*+(?>\s*+<[^()=;]{0,200}>)?(?:\[\]|\?)*+[\s*&]*+){1,8}?"
    rf"(?:\w++::)*+({WORD.pattern})\s*+[(=;]"
)
# In Lua and Ruby a method's owner comes first: `function Cart:add(`, `def self.total(`.
_NAME_AFTER_OWNER = re.compile(rf"(?:[.:]({WORD.pattern}))+\s*(?:\(|$)")
# Each word is tried once, or a long one such as encoded data would cost the square of its length.
_BEFORE_A_BODY = re.compile(rf"\b\d*+((?>{WORD.pattern}))[?!]?\s*+(?:[(:=<\[{{;,]|$)")
_TOP_LEVEL_ASSIGNMENT = re.compile(rf"^({WORD.pattern}) *(?:: *\w|=(?!=))", re.MULTILINE)
# A line that a brace follows begins a definition in C.
_TOP_LEVEL_CALL = re.compile(r"^[\w.]++\(.*\);?(?=\r?$)(?!\r?\n\{)", re.MULTILINE)
_ATTRIBUTE_SET = re.compile(r"\b(?:self|this|cls)\.(\w+)\s*[:=]")
_CALLABLE = re.compile(r"\b(?:def|function|func|fn)\b|\)[^()]*\{\s*$")
_IMPORT = re.compile(r"\s*(?:import|from|(?:pub )?use|#\s*include|export\s*(?:type\s*)?[*{]|__all__)")
_NOT_CODE = re.compile(r"\s*(?:$|//|/\*|\*|#(?!\s*(?:define|include|undef|if|e[ln])|\[))")
_IMPLICIT_METHOD = re.compile(r"__\w+__|constructor")
_IMPORT_STATEMENT = re.compile(
    r"\b(?:import|from|require\w*|include|use|using|mod|source|load|open|alias)\b"
    r"(?:[^\n({]*[({](?:(?:#|//)[^\n]*|[^)}])*+)?(?:\\\r?\n|[^\n])*+"
)
_OUTPUT_FOLDER = re.compile(r"(?<=.)/(?:dist|build|out)(?:/(?:esm|cjs|types|src))?$")
_MOST_STEPS = 3  # Longer chains soon reach every name in a file.
_FOLDER_MODULES = frozenset({"__init__", "index", "mod"})


def module_names(path: str) -> set[str]:
    """Return the words that an import of this file must contain."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    # The entry of a built package is imported by the package's name.
    names = (folder, _OUTPUT_FOLDER.sub("", folder)) if stem in _FOLDER_MODULES else (stem,)
    return {max(words, key=len) for name in names if (words := WORD.findall(name.rpartition("/")[2]))}


def is_used_unnamed(path: str) -> bool:
    """Whether a file can be used without its name: a package is imported as `.`, and `__builtins__` is implicit."""
    stem = path.rpartition("/")[2].partition(".")[0]
    return stem in _FOLDER_MODULES or stem.startswith("__")


def changed_names(change: Change) -> set[str]:
    """Return the names that an affected file would mention. For a created or deleted file, that is its module name."""
    return module_names(change.path) if change.before is None or change.after is None else changed_definitions(change)


def redefined_names(change: Change) -> set[str]:
    """Like `changed_names`, for where an extra name does harm: a statement that only calls a function is left out."""
    before, after = (text and _TOP_LEVEL_CALL.sub("", text) for text in (change.before, change.after))
    return changed_names(Change(change.path, before, after))


def changed_definitions(change: Change) -> set[str]:
    """Return the definitions that enclose the changed lines, and the module name if they do not cover the change."""
    before, after = split_lines(change.before or ""), split_lines(change.after or "")
    names: set[str] = set()
    imported: defaultdict[int, set[str]] = defaultdict(set)
    changed = hunks(before, after)
    for lines, spans in ((before, [hunk.before for hunk in changed]), (after, [hunk.after for hunk in changed])):
        found: defaultdict[int, set[str]] = defaultdict(set)
        for number, index, enclosing in _with_enclosing_lines(lines, spans):
            if _IMPORT.match(enclosing[0] if enclosing else lines[index]):
                found[number].update(WORD.findall(lines[index]))
            else:
                names |= _defined_around(lines[index], enclosing) or module_names(change.path)
        for number, words in found.items():
            imported[number] ^= words
    # If the imports changed, the module may re-export them.
    return names | module_names(change.path) if any(imported.values()) else names


def definitions_built_on(text: str, names: set[str]) -> set[str]:
    """Return *names*, and the definitions in *text* that mention them, directly or through one another."""
    lines = split_lines(text)
    users = [
        (set(WORD.findall(lines[index])), _defined_around(lines[index], enclosing))
        for _, index, enclosing in _with_enclosing_lines(lines, [range(len(lines))])
    ]
    found = set(names)
    for _ in range(_MOST_STEPS):
        found.update(*[defined for words, defined in users if not words.isdisjoint(found)])
    return found


def declared_names(text: str) -> set[str]:
    """Only the names that a keyword declares or a top-level line assigns. A call is never among them."""
    return {*_DECLARATION.findall(text), *_TOP_LEVEL_ASSIGNMENT.findall(text)}


def imported_words(text: str) -> set[str]:
    """The words in whatever looks like an import, in any language."""
    return {word for statement in _IMPORT_STATEMENT.findall(text) for word in WORD.findall(statement)}


def mentions(text: str, names: set[str]) -> bool:
    return bool(names) and not names.isdisjoint(WORD.findall(text))


def _defined_around(line: str, enclosing: list[str]) -> set[str]:
    """Return the names that *line* and its enclosing lines define.

    The search stops at the outermost function, because other files cannot see what is defined inside it.
    """
    names = set(_ATTRIBUTE_SET.findall(line))
    for header in [*enclosing, line]:
        names |= _defined_on(header)
        if _CALLABLE.search(header):
            break
    # Implicit methods such as `__init__` are dropped: every class has them, and callers name the class instead.
    return {name for name in names - _KEYWORDS if not (enclosing and _IMPLICIT_METHOD.fullmatch(name))}


@lru_cache(maxsize=256)  # Each changed line asks about the headers above it.
def _defined_on(line: str) -> frozenset[str]:
    if typed := _TYPED_DECLARATION.match(line):
        return frozenset([typed[1]])
    names = set([name for name in _BEFORE_A_BODY.findall(line) if name not in _KEYWORDS][:1])
    if declared := _DECLARATION.search(line):
        later = _NAME_AFTER_TYPE.match(line, declared.end()) or _NAME_AFTER_OWNER.match(line, declared.end())
        names.update([declared[1], *(later.groups() if later else ())])
    return frozenset(names)


def _with_enclosing_lines(lines: Sequence[str], spans: Sequence[range]) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each line of code in the ascending *spans*: the span's number, its index, and its enclosing lines.

    Those are the less indented lines above it, outermost first. No line is read twice.
    """
    enclosing: list[tuple[int, str]] = []
    read = 0
    for number, span in enumerate(spans):
        if not span:
            continue
        start = span.start
        while start > read and not _opens_top_level(lines[start]):
            start -= 1
        for index in range(start, read := span.stop):
            line = lines[index]
            if _NOT_CODE.match(line):
                continue
            code = line.lstrip()
            # A lone brace, or the end of a long signature, belongs to the header line above it.
            indent = len(line) - len(code) + (code[0] in "{})]")
            while enclosing and enclosing[-1][0] >= indent:
                enclosing.pop()
            if index in span:
                yield number, index, [header for _, header in enclosing]
            if code[0] == "@" and index in span:  # A decorator changes what follows it.
                decorated = next(filter(_DECLARATION.search, islice(lines, index, None)), "")
                yield number, index, [*(header for _, header in enclosing), decorated]
            if code[0] not in "{})]":
                enclosing.append((indent, line))


def _opens_top_level(line: str) -> bool:
    return bool(WORD.match(line))
