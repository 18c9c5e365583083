"""Shell text: a `run` step, a recipe, or one of the repository's scripts.

Every branch counts as taken, and a function's body as run.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from glob import glob
from pathlib import Path

from attrs import evolve

from passive_lsp.discovery.project import Project
from passive_lsp.discovery.step import SELECTED, UNKNOWN, Glob, Selection, Step, split_options
from passive_lsp.system.shell import Script, SimpleCommand

SHELLS = ("sh", "bash", "dash", "zsh", "source", ".")
_KEYWORDS = frozenset(("if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "exec", "command"))
_DECLARING = ("export", "local", "readonly", "declare")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"""'[^']*'|"|\\.|\$(?:\{([\w@*]+)(?:\[[@*0]\])?(?::?[-=]([^{}]*))?\}|([A-Za-z_]\w*|[\d@*])|)""")
_PLAIN = re.compile(r"[\w./:=@+-]+")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_LOOP = re.compile(r"\bfor (\w+) in ([^;\n$]+)[;\n]\s*do\s((?:(?!\bfor \w+ in ).)*?)\bdone\b", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_LISTING = re.compile(r"@files:(.*)@")
_FAILING = re.compile(r"(then |else |\{ )?((exit|return) (?!0$).*|false)")
_IS_SCRIPT = re.compile(r"#!.*\b(ba|da|z)?sh\b")
_MOST_ROUNDS, _MOST_CHARACTERS = 50, 32_000


def read_script(step: Step, project: Project) -> Iterator[Step]:
    """For a shell with a script or `-c`, and for a script that is run by its path."""
    words, given = list(step.words), ""
    if step.program in SHELLS:
        options, words = split_options(words[1:], "-o -eo -euo -euxo")
        given = " ".join(f"{name} {value}" for name, value in options) + " -e" * (step.program in ("source", "."))
        if words and any(re.fullmatch(r"-\w*c", name) for name, _ in options):
            yield from follow_text(words[0], step, project, words[1:], options=given)
            return
    file = Path(os.path.normpath(step.folder / words[0])) if words else step.folder
    text = project.text(file) or ""
    first_line = text.partition("\n")[0] * text.startswith("#!")
    if step.program in SHELLS or _IS_SCRIPT.match(text) or file.suffix == ".sh":
        yield from follow_text(text, step, project, [str(file), *words[1:]], options=f"{given} {first_line}")


def follow_text(
    text: str, step: Step, project: Project, arguments: Sequence[str] = (), *, options: str = ""
) -> Iterator[Step]:
    """The steps that shell text runs. *arguments* begin with `$0`, and *options* are as `set` takes them."""
    variables = {str(number): word for number, word in enumerate(arguments)} | {"PWD": str(step.folder)}
    variables |= {"@": shlex.join(arguments[1:]), "*": " ".join(arguments[1:]), "BASH_SOURCE": variables.get("0", "")}
    text = _LOOP.sub(lambda loop: _unrolled(loop, step), re.sub(r"`([^`\n]*)`", r"$(\1)", text))
    for _ in range(3):
        text = _SUBSTITUTION.sub(lambda found: _output_of(found, {**step.env, **variables}, project), text)
    commands, piped = _commands_in(text), ""
    states: dict[tuple[int, ...], Step] = {(): step}  # Each subshell has its own folder and variables.
    for at, command in enumerate(commands):
        outer = max((key for key in states if command.subshells[: len(key)] == key), key=len)
        state = states[outer]
        words = _expanded(command.spellings, {**state.env, **variables})
        while words and words[0] in _KEYWORDS:
            del words[0]
        is_exported = words[:1] == ["export"]
        assigned, words = _assignments(words[1:] if words[:1] and words[0] in _DECLARING else words)
        if not words:
            variables |= assigned
            states[command.subshells] = state.with_env(assigned) if is_exported else state
        elif words[0] == "set":
            options += " " + " ".join(words[1:])
        elif words[0] in ("cd", "pushd", "popd"):
            states[command.subshells] = _after_cd(words, state, step)
            variables["PWD"] = str(states[command.subshells].folder)
        else:
            one = _with_listing(_fed_by(piped, words), state.with_env(assigned))
            is_read = one.is_output_read or command.operator in "|)" or bool(command.outputs or command.subshells)
            may_fail = one.may_fail or _is_forgiven(commands, at, options, text)
            yield from project.follow(evolve(one, may_fail=may_fail, is_output_read=is_read))
        piped = _listing_word(words) if command.operator == "|" else ""


@lru_cache(maxsize=512)
def _commands_in(text: str) -> Sequence[SimpleCommand]:
    return Script(text).commands


def _after_cd(words: Sequence[str], state: Step, start: Step) -> Step:
    """Going back is taken for going to where the text began."""
    return state.in_folder(words[-1] if words[1:] and words[-1] != "-" else str(start.folder))


def _assignments(words: list[str]) -> tuple[dict[str, str], list[str]]:
    assigned = {}
    while words and (found := _ASSIGNMENT.fullmatch(words[0])):
        assigned[found[1]], words = found[2], words[1:]
    return assigned, words


def _is_forgiven(commands: Sequence[SimpleCommand], at: int, options: str, text: str) -> bool:
    """Whether the text surely goes on to succeed if this command fails."""
    command, rest = commands[at], commands[at + 1 :]
    fails_later = any(_FAILING.fullmatch(" ".join(one.words)) for one in rest) or "$?" in text
    if command.subshells:
        return False
    if {"if", "elif"}.intersection(command.words[:1]):
        return not fails_later
    if command.operator == "||" and rest:
        return " ".join(rest[0].words[:2]).startswith(("true", ":", "echo", "exit 0")) and not (
            fails_later and (rest[0].operator == "&&" or rest[0].words[0] == "{" or bool(rest[0].subshells))
        )
    if command.operator == "|" and rest:
        return rest[0].words[:1] in (["tee"], ["cat"]) and "pipefail" not in options and not fails_later
    exits_at_once = ["+", *re.findall(r"(?:^|\s)([-+])[a-z]*e", options)][-1] == "-"
    is_last = all(one.words[:1] in (["fi"], ["done"], ["}"], ["esac"], ["else"], []) for one in rest[:1])
    return command.operator in "\n;" and not (exits_at_once or is_last or fails_later)


def _expanded(spellings: Sequence[str], variables: dict[str, str]) -> list[str]:
    words: list[str] = []
    for spelling in spellings:
        if _PLAIN.fullmatch(spelling):
            words.append(spelling)
            continue
        is_assignment = bool(_ASSIGNMENT.match(spelling)) and all(
            _ASSIGNMENT.match(w) or w in _DECLARING for w in words
        )
        is_all_arguments = spelling in ('"$@"', '"${@}"')
        text = variables["@"] if is_all_arguments else _with_values(spelling, variables, is_one_word=is_assignment)
        try:
            parts = shlex.split(text[:_MOST_CHARACTERS])
        except ValueError:
            parts = [UNKNOWN + spelling]
        is_glob = re.search(r"[*?]|\{.*,.*\}", _QUOTED.sub("", text)) and not is_assignment
        words += [Glob(part) if is_glob and re.search(r"^[^-].*[*?{]|^[*?{].|^\*", part) else part for part in parts]
    return words


def _with_values(spelling: str, variables: dict[str, str], *, is_one_word: bool) -> str:
    is_quoted = False

    def value_of(found: re.Match[str]) -> str:
        nonlocal is_quoted
        is_quoted ^= found[0] == '"'
        if not found[0].startswith("$") or (found[0] == "$" and spelling[found.end() :] == '"'):
            return found[0]
        name = found[1] or found[3] or ""
        value = variables.get(name) or found[2]
        if value is None:
            value = "" if name in variables or name.isdigit() else UNKNOWN + name
        if is_quoted:
            return value.replace("\\", "\\\\").replace('"', '\\"')
        return shlex.quote(value) if is_one_word or os.path.isabs(value) else value  # noqa: PTH117

    return _VARIABLE.sub(value_of, spelling)


def _unrolled(loop: re.Match[str], step: Step) -> str:
    words = [word.strip("'\"") for word in loop[2].split()]
    matches = (sorted(glob(word, root_dir=step.folder)) if "*" in word else [word] for word in words)  # noqa: PTH207
    names = [name for found in matches for name in found]
    return "".join(f"{loop[1]}={shlex.quote(name)}\n{loop[3]}\n" for name in names[:_MOST_ROUNDS])


def _output_of(substitution: re.Match[str], variables: dict[str, str], project: Project) -> str:
    """What `$(...)` gives, for the few commands whose output follows from their words."""
    commands = Script(substitution[1]).commands
    match [_expanded(command.spellings, variables) for command in commands]:
        case [["dirname", *_, path]] if UNKNOWN not in path:
            return os.path.dirname(path) or "."  # noqa: PTH120
        case [["cd", *_, path], ["pwd", *_]] | [["realpath" | "readlink", *_, path]] if UNKNOWN not in path:
            return os.path.normpath(Path(variables["PWD"], path))
        case [["pwd"]]:
            return "${PWD}"
        case [["git", "rev-parse", "--show-toplevel"]]:
            return str(project.top)
        case [["go", "list", "./..."]]:
            return "./..."
        case [words] if listing := _listing_word(words):
            return listing
    return substitution[0]


def _listing_word(words: Sequence[str]) -> str:
    """One word for the files that `git ls-files` or a plain `find` prints. It is empty for any other command."""
    words = [word for word in words if word not in ("-z", "--", "-print", "-print0", "-o", "(", ")")]
    if words[:2] == ["git", "ls-files"] and not any(word.startswith(("-", ":")) for word in words[2:]):
        globs = [re.sub(r"(^|/)\*(?!\*)", r"\1**/*", word) for word in words[2:]] or ["**"]
    elif found := re.fullmatch(r"find((?: [^-!\s]\S*)+)((?: -type f| -i?name \S+)+)", " ".join(words)):
        names = re.findall(r"name (\S+)", found[2]) or ["*"]
        globs = [f"{folder}/**/{name}" for folder in found[1].split() for name in names]
    else:
        return ""
    return f"@files:{':'.join(globs)}@"


def _fed_by(piped: str, words: list[str]) -> list[str]:
    """The command that `xargs` or `find -exec` runs, with a word for its files."""
    if words[0] == "xargs":
        return [*(word for word in split_options(words[1:], "-n -P -I -L -d")[1] if word != "{}"), piped or UNKNOWN]
    if words[0] == "find" and "-exec" in words:
        at = words.index("-exec")
        return [
            *(word for word in words[at + 1 :] if word not in ("{}", "+", ";")),
            _listing_word(words[:at]) or UNKNOWN,
        ]
    return words


def _with_listing(words: Sequence[str], step: Step) -> Step:
    globs = [one for word in words if (found := _LISTING.fullmatch(word)) for one in found[1].split(":")]
    if not globs:
        return step.running(words)
    others = (word for word in words if not _LISTING.fullmatch(word))
    return evolve(step, words=(*others, SELECTED), selection=Selection(globs=tuple(globs)))
