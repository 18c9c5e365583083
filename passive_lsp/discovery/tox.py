"""The commands of tox's environments, from its INI or TOML settings."""

import configparser
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from attrs import evolve

from passive_lsp.discovery.project import Project, is_true, listed, string, strings, table
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step, all_options, values_of

_Sections = Mapping[str, Mapping[str, str]]
_ALIASES = {"env_list": "envlist", "change_dir": "changedir", "set_env": "setenv"}
_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")
_FACTORS = re.compile(r"([\w!{},.-]+):\s+(.*)")
_MOST_LEVELS, _MOST_NAMES, _MOST_CHARACTERS = 4, 200, 32_000


def read_tox(step: Step, project: Project) -> Iterator[Step]:
    options, _, passed = all_options(step.words[1:], "-e -m -f -c --conf --root --installpkg --result-json --skip-env")
    sections = _sections_of(step, project, values_of(options, "-c --conf"))
    core, named = sections.get("tox", {}), values_of(options, "-e") or [step.env.get("TOXENV", "")]
    default = _names(core.get("envlist", ""))
    everything = [
        *default,
        *(section.removeprefix("testenv:") for section in sections if section.startswith("testenv:")),
    ]
    names = list(_names(",".join(named)) or default)
    if labels := values_of(options, "-m"):
        names = [name for name in everything if set(labels) & set(_names(_setting(sections, name, "labels")))]
        names += _names(
            ",".join(re.findall(rf"(?m)^\s*(?:{'|'.join(map(re.escape, labels))})\s*=(.*)", core.get("labels", "")))
        )
    elif factors := values_of(options, "-f"):
        names = [name for name in everything if _has_factors(name, ",".join(factors))]
    for name in dict.fromkeys(names):
        yield from _environment_steps(name, sections, passed, step, project)


def _sections_of(step: Step, project: Project, files: Sequence[str]) -> _Sections:
    """The settings as the sections of an INI file, whatever form they have."""
    for file in map(step.folder.joinpath, files or ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")):
        data = project.document(file) if file.suffix == ".toml" else {"legacy_tox_ini": project.text(file)}
        data = table(table(data.get("tool")).get("tox")) if file.name == "pyproject.toml" else data
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=[" #"])
        try:
            parser.read_string(string(data.get("legacy_tox_ini")))
        except configparser.Error as error:
            project.complain(file, str(error))
        found = {name.replace("tox:tox", "tox"): dict(parser[name]) for name in parser.sections()} or _from_toml(data)
        if any(name.startswith(("tox", "testenv")) for name in found):
            return {name: {_ALIASES.get(k, k): v for k, v in values.items()} for name, values in found.items()}
    return {}


def _environment_steps(
    name: str, sections: _Sections, passed: Sequence[str], step: Step, project: Project
) -> Iterator[Step]:
    def setting(key: str) -> str:
        return _substituted(_setting(sections, name, key), name, sections, passed, step, 0)

    variables = (line.partition("=") for line in setting("setenv").splitlines())
    inner = step.with_env({key.strip(): value.strip() for key, _, value in variables}).in_folder(setting("changedir"))
    pinned = tuple(step.folder / ".tox" / name / scripts for scripts in ("bin", "Scripts"))
    for line in f"{setting('commands_pre')}\n{setting('commands')}".splitlines():
        may_fail = step.may_fail or line.startswith("-") or is_true(setting("ignore_outcome"))
        yield from follow_text(line.lstrip("-! "), evolve(inner, may_fail=may_fail, program_folders=pinned), project)


def _from_toml(data: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    def word(item: object) -> str:
        if table(item).get("replace") == "posargs":
            return f"{{posargs:{shlex.join(strings(table(item).get('default')))}}}"
        return string(item) if "{" in string(item) else shlex.quote(item) if isinstance(item, str) else UNKNOWN

    def text(value: object) -> str:
        if isinstance(value, Mapping):
            return "\n".join(f"{key}={text(item)}" for key, item in value.items())
        lines = (" ".join(map(word, item)) if isinstance(item, list) else str(item) for item in listed(value))
        return "\n".join(lines)

    sections = {f"testenv:{name}": values for name, values in table(data.get("env")).items()}
    sections |= {"tox": {key: data[key] for key in ("env_list", "envlist", "labels") if key in data}}
    sections["testenv"] = data.get("env_run_base")
    return {name: {key: text(v) for key, v in table(values).items()} for name, values in sections.items() if values}


def _setting(sections: _Sections, name: str, key: str) -> str:
    """The lines that apply to this environment."""
    own = (values for section, values in sections.items() if name in _names(section.partition("testenv:")[2]))
    value = next((values[key] for values in (*own, sections.get("testenv", {})) if key in values), "")
    lines = ((line, _FACTORS.fullmatch(line)) for line in value.replace("\\\n", " ").strip().splitlines())
    return "\n".join(only[2] if only else line for line, only in lines if not only or _has_factors(name, only[1]))


def _has_factors(name: str, condition: str) -> bool:
    own = name.split("-")
    return any(all((f.lstrip("!") in own) != f.startswith("!") for f in one.split("-")) for one in _names(condition))


@lru_cache(maxsize=1024)
def _names(text: str) -> tuple[str, ...]:
    """The names in a list such as `lint, py{311,312}`."""
    pending, names = re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", text), list[str]()
    while pending and len(names) < _MOST_NAMES:
        if group := _SUBSTITUTION.search(name := pending.pop(0)):
            pending[:0] = [name[: group.start()] + part.strip() + name[group.end() :] for part in group[1].split(",")]
        else:
            names.append(name)
    return tuple(names)


def _substituted(text: str, name: str, sections: _Sections, passed: Sequence[str], step: Step, level: int) -> str:
    def value_of(found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if reference := re.fullmatch(r"\[(.+)\](\w+)", found[1]):
            return sections.get(reference[1], {}).get(_ALIASES.get(reference[2], reference[2]), "").replace("\\\n", " ")
        if kind == "posargs":
            return shlex.join(passed) or rest
        if kind == "env":
            return step.env.get(rest.partition(":")[0]) or rest.partition(":")[2]
        known = {"toxinidir": step.folder.as_posix(), "toxroot": step.folder.as_posix(), "envname": name}
        known |= {"envpython": "python", "/": "/", ":": ":"}
        return known.get(found[1].replace("_", ""), UNKNOWN + kind)

    replaced = _SUBSTITUTION.sub(value_of, text)[:_MOST_CHARACTERS]
    is_done = replaced == text or level >= _MOST_LEVELS
    return replaced if is_done else _substituted(replaced, name, sections, passed, step, level + 1)
