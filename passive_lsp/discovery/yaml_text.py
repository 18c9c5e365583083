"""YAML in which every scalar is a string, so that `on` stays a word and `3.10` a version."""

from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import BaseConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import Node, SequenceNode

_MOST_LEVELS = 100


class Reference(NamedTuple):
    """GitLab's `!reference`."""

    keys: list[Any]


class _Constructor(BaseConstructor):
    def construct_reference(self, node: Node) -> Reference:
        return Reference(self.construct_sequence(node) if isinstance(node, SequenceNode) else [])


_Constructor.add_constructor("!reference", _Constructor.construct_reference)


def load(text: str) -> Any:
    """The last document of the text. Raises `ValueError`."""
    reader = YAML(typ="base", pure=True)
    reader.Constructor, reader.max_depth = _Constructor, _MOST_LEVELS
    # GitLab accepts both a repeated key and a repeated anchor.
    reader.allow_duplicate_keys, reader.composer.warn_double_anchors = True, False
    try:
        return [None, *reader.load_all(text)][-1]
    except MaxDepthExceededError:
        raise ValueError(f"it nests too deeply: the limit is {_MOST_LEVELS} levels") from None
    except (YAMLError, AssertionError, OverflowError) as error:  # A bad version or escape raises the other two.
        raise ValueError(str(error)) from None
