"""The one reader of shell text. It splits a script into simple commands, and leaves their meaning to its callers."""

import io
import os
import re
import shlex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_CHARACTERS = 32_000
_MOST_NESTED = 4
_OPERATORS = ("&>>", "<<<", "&&", "||", "|&", "&>", ">>", ">|", ">&", "<<", "<&", *"\n;&|()<>")
_HERE_DOCUMENT = r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_][\w.-]*)\1"""
_CMDLET = r"(?:^|[\n;|(])\s*(?i:get|set|add|new|out|copy|move|remove|rename|select|start|write)-[A-Za-z]"


class SimpleCommand:
    """One program with its arguments, and the files to which its output is redirected."""

    def __init__(self, subshells: tuple[int, ...], *, is_powershell: bool) -> None:
        self.subshells = subshells
        """A number for each pair of brackets around it, from the outermost. A `cd` ends with its brackets."""
        self.words: list[str] = []
        self.spellings: list[str] = []
        """The words as they were written, with their quotes."""
        self.outputs: list[str] = []
        self.operator = ""
        """What ends it, such as `&&` or `|`."""
        self.is_powershell = is_powershell
        self.is_detached = False


class Script:
    """The simple commands of one text, such as a tool call's or a CI step's."""

    def __init__(self, text: str, *, is_powershell: bool = False, depth: int = 0) -> None:
        self.commands: list[SimpleCommand] = []
        """In the order in which they end, so a substitution precedes the command that it is part of."""
        self.data: list[str] = []
        """The here-documents, and what could not be read."""
        self.is_understood = True
        self._depth = depth
        self._is_powershell = is_powershell or ("-" in text and bool(re.search(_CMDLET, text.partition("\n")[0][:999])))
        text = self._without_here_documents(text.replace("\r\n", "\n"))
        if len(text) > _MOST_CHARACTERS or depth > _MOST_NESTED:
            self._give_up(text)
            return
        if os.name == "nt" and not self._is_powershell:  # There a backslash before a name separates folders.
            text = re.sub(r"\\(?=[\w.])", r"\\\\", text)
        self._split(text.replace("`\n" if self._is_powershell else "\\\n", " ") + "\n")

    def _give_up(self, rest: str) -> None:
        self.is_understood = False
        self.data.append(rest)

    def _without_here_documents(self, text: str) -> str:
        """They go first, since one may stand inside quotes, and its own quotes need not close."""
        kept, start = "", 0
        opening = r"""@(['"])()$""" if self._is_powershell else _HERE_DOCUMENT
        while ("<<" in text or self._is_powershell) and len(kept) <= _MOST_CHARACTERS:
            found = re.compile(opening, re.MULTILINE).search(text, start, start + _MOST_CHARACTERS)
            if not found or (line_end := text.find("\n", found.end())) < 0:
                break
            closing = rf"\n\t*{re.escape(found[2])}(?=\n|\)|\Z)" if found[2] else rf"\n{found[1]}@"
            if not (end := re.compile(closing).search(text, line_end)):
                break
            self.data.append(text[line_end : end.start()])
            kept += text[start : found.start()] + ("<''" if found[2] else "''") + text[found.end() : line_end]
            start = end.end()
        return kept + text[start:]

    def _split(self, text: str) -> None:
        command, operator = self._new_command(()), ""
        first = 0  # The commands from this one on form the list that an `&` would detach.
        enclosing: list[tuple[SimpleCommand, str, int]] = []
        for place, (token, spelling) in enumerate(self._tokens(text)):
            if spelling:
                if ">" in operator and not (operator == ">&" and (token.isdigit() or token == "-")):
                    command.outputs.append(token)
                elif not operator:
                    command.words.append(token)
                    command.spellings.append(spelling)
                operator = ""
            elif "<" in token or ">" in token:
                operator = token
            elif token == "(":
                enclosing.append((command, operator, first))
                command, operator, first = (
                    self._new_command((*command.subshells[-_MOST_NESTED:], place)),
                    "",
                    len(self.commands),
                )
            elif not (token == "&" and self._is_powershell and not command.words):  # That is its call operator.
                if command.words or command.outputs:
                    command.operator = token
                    self.commands.append(command)
                for earlier in self.commands[first:] if token == "&" else ():
                    earlier.is_detached = True
                for earlier in self.commands if command.words[:1] == ["wait"] else ():
                    earlier.is_detached = False
                command, operator = self._new_command(command.subshells), ""
                if token == ")" and enclosing:
                    command, operator, first = enclosing.pop()
                elif token in "\n;&":
                    first = len(self.commands)
        self.is_understood &= not enclosing

    def _new_command(self, subshells: tuple[int, ...]) -> SimpleCommand:
        return SimpleCommand(subshells, is_powershell=self._is_powershell)

    def _tokens(self, text: str) -> "Iterator[tuple[str, str]]":
        """Yield each token, and a word's spelling. shlex reads only words, as it cannot tell `>` from `">"`."""
        stream, at = io.StringIO(text, newline=""), 0
        lexer = shlex.shlex(stream, posix=True)
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\n;&|()<>", True, ""
        lexer.escape = "`" if self._is_powershell else "\\"
        while at < len(text):
            if text[at] in " \t":
                at += 1
            elif text[at] == "#":
                at = text.index("\n", at)
            elif text[at] in lexer.whitespace:
                operator = next(one for one in _OPERATORS if text.startswith(one, at))
                at += len(operator)
                yield operator, ""
            else:
                stream.seek(at)
                try:
                    word = lexer.get_token() or ""
                except ValueError:  # A quote does not close.
                    self._give_up(text[at:])
                    yield "\n", ""
                    return
                spelling, at = text[at : stream.tell() - 1], stream.tell() - 1
                if not spelling.startswith("'"):
                    self._add_substitution(spelling)
                if not (spelling.isdigit() and text[at] in "<>"):  # That is a file descriptor.
                    yield word, spelling

    def _add_substitution(self, spelling: str) -> None:
        """Add the commands that run inside a word, as in `"$(date)"`."""
        if "$(" in spelling:
            inner = spelling.partition("$(")[2].rpartition(")")[0]
            script = Script(inner, is_powershell=self._is_powershell, depth=self._depth + 1)
            for command in script.commands:
                command.subshells = (-len(self.commands) - 1, *command.subshells)
            self.commands += script.commands
            self.is_understood &= script.is_understood
        if not self._is_powershell and "`" in spelling.replace("\\`", ""):
            self.is_understood = False
