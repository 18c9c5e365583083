"""The expansion of `${...}`. Invariant: an unknown name stays as written, since it may be meant for a shell."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

ROOT = "CLAUDE_PLUGIN_ROOT"
DATA = "CLAUDE_PLUGIN_DATA"
PROJECT = "CLAUDE_PROJECT_DIR"

_REFERENCE = re.compile(
    r"\$\{(?:user_config\.(?P<option>[\w.-]+)|(?P<name>[A-Za-z_]\w*))"
    r"(?::-(?P<default>(?:[^{}]|\{[^{}]*\})*))?\}"
)


@frozen(kw_only=True)
class Variables:
    """The values that `${...}` can refer to in one plugin: its folders, the project and its options."""

    root: Path
    data: Path
    project: Path
    declared_options: Mapping[str, Any] = field(factory=dict)
    """The manifest's `userConfig`."""
    saved_options: Mapping[str, Any] = field(factory=dict)

    @property
    def exported(self) -> dict[str, str]:
        return {ROOT: str(self.root), DATA: str(self.data), PROJECT: str(self.project)}

    def expand(self, value: Any) -> Any:
        """Raises ValueError for an option that is needed and has no value."""
        return map_strings(value, lambda text: _REFERENCE.sub(self._replace, text))

    def _replace(self, reference: re.Match[str]) -> str:
        name, option, default = reference.group("name", "option", "default")
        value = self._option(option) if option else self.exported.get(name, os.environ.get(name))
        if not value and default is not None:
            return _REFERENCE.sub(self._replace, default)
        if value is None and option:
            raise ValueError(
                f'the plugin option "{option}" has no value. Set {_option_variable(option)} in the '
                'environment, or give the option a "default" under "userConfig" in plugin.json.'
            )
        return reference[0] if value is None else value

    def _option(self, key: str) -> str | None:
        declared = self.declared_options.get(key)
        given = [self.saved_options.get(key), os.environ.get(_option_variable(key))]
        if isinstance(declared, dict):
            # A sensitive option may be set in the keychain, which we do not read, so it must not default to empty.
            needed = declared.get("required") or declared.get("sensitive")
            given += [declared.get("default"), None if needed else ""]
        return next((_as_text(value) for value in given if value is not None), None)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def _option_variable(key: str) -> str:
    return "CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", key).upper()


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value)
