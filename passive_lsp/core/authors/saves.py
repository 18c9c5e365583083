"""Finds the steps that a person's saves made.

Invariant: a save speaks for its file until that holds another text. If the agent later writes the same text, that is
the agent's edit.
"""

from collections.abc import Iterable
from hashlib import sha256

from attrs import field, frozen
from cachetools import LRUCache

from passive_lsp.core.authors.change_log import Step

_REMEMBERED = 256  # files


@frozen
class Save:
    """A text that a person has saved."""

    path: str
    digest: str
    """The SHA-256 of the file's bytes."""
    text: str | None = field(repr=False)
    """What those bytes read as, if we have seen them."""
    time: int
    """No step with a lower number can be this save."""

    def has_text(self, text: str | None) -> bool:
        if text is None or self.text is not None:
            return text is not None and text == self.text
        return any(sha256(text.encode(codec, "replace")).hexdigest() == self.digest for codec in ("utf-8", "utf-8-sig"))

    def made(self, step: Step) -> bool:
        return step.change.path == self.path and step.number >= self.time and self.has_text(step.change.after)


class Saves:
    """Owns the latest save of each file, for the steps that are made only later."""

    def __init__(self) -> None:
        self._latest: LRUCache[str, Save] = LRUCache(_REMEMBERED)

    def add(self, save: Save, logged: Iterable[Step]) -> list[Step]:
        """Returns the step that it made, if that is among those that were *logged* before it was heard of."""
        self._latest[save.path] = save
        of_file = sorted((step for step in logged if step.change.path == save.path), key=lambda step: step.number)
        made = [step for step in of_file if save.made(step)][-1:]
        if made and made[0] is not of_file[-1]:
            del self._latest[save.path]
        return made

    def among(self, steps: Iterable[Step]) -> list[Step]:
        """Returns those of these new steps that a person made. They must come in their order."""
        made = []
        for step in steps if self._latest else ():
            if save := self._latest.get(step.change.path):
                if save.made(step):
                    made.append(step)
                elif step.number >= save.time and save.has_text(step.change.before):
                    del self._latest[save.path]
        return made
