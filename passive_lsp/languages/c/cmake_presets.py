"""The build folders that a CMake project's presets name. See cmake-presets(7)."""

import os
import platform
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from passive_lsp.core import jsonc
from passive_lsp.files.content import text_or_none

_MACRO = re.compile(r"\$(\w*)\{([^}]*)\}")
_OWN_FOLDER_FROM = 12


class _Preset(NamedTuple):
    fields: dict[str, Any]
    file: Path
    version: object


def preset_build_folders(source: Path) -> list[Path]:
    """A preset that cannot be understood names no folder: CMake refuses it too, and says why."""
    presets: dict[str, _Preset] = {}
    read: set[Path] = set()
    for name in ("CMakeUserPresets.json", "CMakePresets.json"):
        presets |= {str(one.fields.get("name")): one for one in _presets_in(source / name, source, read)}
    shown = (name for name, preset in presets.items() if not preset.fields.get("hidden"))
    folders = (_build_folder(name, presets, source) for name in shown)
    return [Path(os.path.normpath(source / folder)) for folder in folders if folder]


def _presets_in(file: Path, source: Path, read: set[Path]) -> Iterator[_Preset]:
    if file in read or not (text := text_or_none(file)):
        return
    read.add(file)
    document = _parse(text)
    listed = _listed(document.get("configurePresets"))
    yield from (_Preset(one, file, document.get("version")) for one in listed if isinstance(one, dict))
    for name in _listed(document.get("include")):
        if included := _expand(name, _macros(source, file), {}):
            yield from _presets_in(Path(os.path.normpath(file.parent / included)), source, read)


def _build_folder(name: str, presets: dict[str, _Preset], source: Path) -> str | None:
    lineage = list(map(_with_own_folder, _lineage(name, presets, set())))
    inherited: dict[str, Any] = {}
    environment: dict[str, Any] = {}
    for fields in reversed(lineage):
        inherited |= fields
        environment |= fields["environment"] if isinstance(fields.get("environment"), dict) else {}
    macros = _macros(source, presets[name].file) | {"presetName": name, "generator": inherited.get("generator", "")}
    return _expand(inherited.get("binaryDir"), macros, environment)


def _with_own_folder(preset: _Preset) -> dict[str, Any]:
    """From version 12 on, `${fileDir}` is that of the file which holds it, and not of the preset which inherits it."""

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return value.replace("${fileDir}", str(preset.file.parent)) if isinstance(value, str) else value

    is_early = isinstance(preset.version, int) and preset.version >= _OWN_FOLDER_FROM
    return {key: filled(value) for key, value in preset.fields.items()} if is_early else preset.fields


def _lineage(name: str, presets: dict[str, _Preset], seen: set[str]) -> Iterator[_Preset]:
    """The preset, then those that it inherits from. An earlier one's fields win."""
    if name in presets and name not in seen:
        seen.add(name)
        yield presets[name]
        for parent in _listed(presets[name].fields.get("inherits")):
            yield from _lineage(str(parent), presets, seen)


def _macros(source: Path, file: Path) -> dict[str, Any]:
    return {
        "sourceDir": str(source),
        "sourceParentDir": str(source.parent),
        "sourceDirName": source.name,
        "fileDir": str(file.parent),
        "hostSystemName": platform.system(),
        "pathListSep": os.pathsep,
        "dollar": "$",
    }


def _expand(text: object, macros: dict[str, Any], environment: dict[str, Any]) -> str | None:
    def value_of(macro: re.Match[str]) -> str:
        space, name = macro.groups()
        if space == "env" and name in environment:
            others = {key: value for key, value in environment.items() if key != name}
            return _expand(environment[name], macros, others) or ""
        return os.environ.get(name, "") if space in ("env", "penv") else str(macros[space + name])

    try:
        return _MACRO.sub(value_of, text) if isinstance(text, str) else None
    except KeyError:  # It is a vendor's macro, or an unknown one.
        return None


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, str) else []


@lru_cache(maxsize=32)
def _parse(text: str) -> dict[str, Any]:
    try:
        document = jsonc.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
