"""The interface of a file in a language with braces: its text, less comments and the bodies of its functions.

The text is split into tokens, not parsed. If its braces do not pair up, or a body does not end at the indentation at
which its function began, the tokens were misread, and the interface counts as changed.
"""

import re

from attrs import frozen

_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)
    |R"(?P<delimiter>\w*)\(.*?\)(?P=delimiter)"|\"\"\".*?\"\"\"|`(?:[^`\\]|\\.)*+`
    |"(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+'
    |(?P<mark>[{}();])""",
    re.DOTALL | re.VERBOSE,
)
_LONGEST_SIGNATURE = 2000  # characters


@frozen
class Syntax:
    """The patterns are searched in text whose comments are removed, except for `directive`."""

    signature: str
    """Matches the end of what stands before a function's body, if that declares all of its types."""
    exposes: str
    """Matches what stands before a brace, if other files read all that is inside."""
    leaks: str
    """Matches a body that has an effect outside itself."""
    directive: str
    """Matches a comment that checkers read."""

    def has_same_interface(self, before: str, after: str) -> bool:
        interface = self._interface(before)
        return interface is not None and interface == self._interface(after)

    def _interface(self, text: str) -> list[str] | None:
        text = _TOKEN.sub(self._without_comment, text)
        kept, position = [], 0
        start = parentheses = 0  # The current declaration began at `start`.
        tokens = (token for token in _TOKEN.finditer(text) if token["mark"])
        depth = 0
        for token in tokens:
            parentheses += (token[0] == "(") - (token[0] == ")")
            if parentheses or token[0] in "()":
                continue
            heading = text[start : token.start()] if token[0] == "{" else ""
            start = token.end()
            is_exposed = bool(re.search(self.exposes, heading))
            if not (is_exposed or re.search(self.signature, heading[-_LONGEST_SIGNATURE:])):
                depth += (token[0] == "{") - (token[0] == "}")
                continue
            inner = 1
            for closing in tokens:
                if not (inner := inner + (closing[0] == "{") - (closing[0] == "}")):
                    break
            else:
                return None
            body, start = text[token.end() : closing.start()], closing.end()
            if not (is_exposed or re.search(self.leaks, body)) and _is_aligned(heading, body):
                kept.append(text[position : token.end()])
                position = closing.start()
        if depth or parentheses:
            return None
        return [line.rstrip() for line in "".join([*kept, text[position:]]).splitlines() if line.strip()]

    def _without_comment(self, token: re.Match[str]) -> str:
        return " " if token["comment"] and not re.search(self.directive, token[0]) else token[0]


def _is_aligned(heading: str, body: str) -> bool:
    """Whether the closing brace is on the line of the opening one, or indented like a line of the signature."""
    if "\n" not in body:
        return True
    indentation = body.rpartition("\n")[2]
    return not indentation.strip() and bool(re.search(rf"(?m)^{indentation}\S", heading))


C = Syntax(
    signature=r"\)(?:\s*(?:const|noexcept|override|final))*\s*$",
    # `auto` takes its type from the body. A macro may begin a class, and a statement out here is part of a macro.
    exposes=r"\b(?:template|auto|decltype|const(?:expr|eval)|CONSTEXPR|define)\b|_CONSTEXPR"
    r"|^\s*(?:(?:[A-Z_\d]+|if|for|while|switch)\s*\(|(?:typedef\s+)?(?:class|struct|union|enum|namespace)\b[^;]*\)\s*$)",
    leaks=r"(?m)^\s*#|\\\s*$|_Pragma",
    # A backslash joins the next line to the comment.
    directive=r"\\\s*$|IWYU",
)
JAVA = Syntax(
    signature=r"(?s)\A(?!.*\b(?:record|class|interface|enum)\s).*\)\s*(?:throws\s[\w\s.,]+)?$",
    exposes="(?!)",
    leaks="(?!)",
    directive=r"@deprecated|\\u",
)
TYPESCRIPT = Syntax(
    # After `extends`, `is` or `() =>` the brace would begin a type, and not the body.
    signature=r"\):(?![^=]*\b(?:extends|keyof|is|readonly|in)\s*$)[^=;{}]*(?:[\w>\])]|[\w>\]]\s*=>)\s*$",
    exposes="(?!)",
    leaks=r"\bimport\s*\(",
    directive=r"^///\s*<|@(?:deprecated|internal|jsx)",
)
