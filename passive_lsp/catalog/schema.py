"""The validation of plain data against attrs classes, with errors that name the file, the key and what was expected."""

import difflib
import os
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import attrs
import cattrs

from passive_lsp.core.diagnostic import Severity


class SettingsError(ValueError):
    """A setting that cannot be used. The message says where it is and how to fix it."""


_DESCRIPTIONS: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    Severity: "one of " + ", ".join(Severity),
    tuple[str, ...]: "a list of strings",
    dict[str, str]: "a table of strings",
    dict[str, Severity]: "a table of severities",
}


def read_fields(record: type, data: object, origin: str, prefix: str = "", more: Iterable[type] = ()) -> dict[str, Any]:
    """The values in *data*, converted to the types of the fields of *record*, and of any *more* records."""
    if not isinstance(data, Mapping):
        raise SettingsError(f"{origin}: {prefix.rstrip('.') or 'the settings'} must be a table, not {data!r:.60}")
    declared = (field for one in (record, *more) for field in attrs.fields(one))
    fields = {field.name: field for field in declared if field.metadata.get("setting", True)}
    values = {}
    for key, value in data.items():
        if key not in fields:
            close = difflib.get_close_matches(str(key).lower(), fields, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Expected one of: {', '.join(fields)}."
            raise SettingsError(f"{origin}: unknown key {prefix + str(key)!r}. {advice}")
        field = fields[key]
        least = field.metadata.get("least")
        try:
            values[key] = _converter.structure(value, field.type)
            if least is not None and not values[key] >= least:
                raise ValueError
        except (ValueError, TypeError, cattrs.BaseValidationError):
            expected = _describe(field.type) + (f", at least {least}" if least is not None else "")
            raise SettingsError(f"{origin}: {prefix}{key} must be {expected}, not {value!r:.60}") from None
    return values


def _describe(kind: Any) -> str:
    if isinstance(kind, UnionType):
        return " or ".join(_describe(option) for option in get_args(kind) if option is not NoneType)
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(repr, get_args(kind)))
    return _DESCRIPTIONS.get(kind) or ("a list of tables" if get_origin(kind) is tuple else "a table")


def _is_a(kind: Any, origin: object) -> bool:
    return get_origin(kind) is origin


def _exactly(value: object, kind: type) -> object:
    """Refuse type coercion. By default cattrs turns "false" into True, and "ty server" into a list of letters."""
    if kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    if kind is str and isinstance(value, str) and "\0" not in value:
        return str(value)
    if kind is not str and (type(value) is kind or (kind, type(value)) == (float, int)):
        return value
    raise TypeError


def _choice(value: object, kind: Any) -> object:
    if value not in get_args(kind):
        raise ValueError
    return value


def _sequence(value: object, kind: Any) -> tuple[object, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError
    return tuple(_converter.structure(item, get_args(kind)[0]) for item in value)


def _table(value: object, kind: Any) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise TypeError
    return {_converter.structure(k, str): _converter.structure(v, get_args(kind)[1]) for k, v in value.items()}


_converter = cattrs.Converter()
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _exactly)
_converter.register_structure_hook_func(
    lambda kind: kind == str | int, lambda value, _: _exactly(value, int if isinstance(value, int) else str)
)
_converter.register_structure_hook(Severity, lambda value, _: Severity(str(value).lower()))
_converter.register_structure_hook_func(lambda kind: _is_a(kind, Literal), _choice)
_converter.register_structure_hook_func(lambda kind: _is_a(kind, tuple), _sequence)
_converter.register_structure_hook_func(lambda kind: _is_a(kind, dict), _table)
