"""YAML in which every scalar is a string, so that `on` stays a word and `3.10` a version."""

from typing import Any, NamedTuple

import yaml

_MOST_NESTED = 100


class Reference(NamedTuple):
    """GitLab's `!reference`."""

    keys: list[Any]


class _Loader(yaml.CBaseLoader):
    pass


def _reference(loader: _Loader, node: yaml.Node) -> Reference:
    return Reference(loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else [])


_Loader.add_constructor("!reference", _reference)


def load(text: str) -> Any:
    """The last document of the text. Raises `ValueError`."""
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):  # The loader recurses in C, which no exception would stop.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MOST_NESTED:
                raise ValueError(f"it nests more than {_MOST_NESTED} levels deep")
        return [None, *yaml.load_all(text, _Loader)][-1]
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
