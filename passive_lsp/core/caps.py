"""Fits an attachment's content under the caps. Invariant: the order is kept, and the first problem always goes out."""

from bisect import bisect_right
from collections import Counter

from attrs import evolve, field, frozen, validators

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import AttachmentContent, cut, render


@frozen(kw_only=True)
class Caps:
    """The limits on one attachment."""

    max_per_file: int = field(validator=validators.ge(1))
    max_total: int = field(validator=validators.ge(1))
    max_chars: int = field(validator=validators.ge(1))
    max_bytes: int | None = None
    """Some hosts cut or drop a longer text."""

    def text_of(self, content: AttachmentContent) -> str:
        """Render the content. If it is too long even after `fit`, the end is cut off."""
        text = render(content)
        return cut(text, len(text) - excess) if (excess := self._excess(text)) > 0 else text

    def fit(self, wanted: AttachmentContent) -> AttachmentContent:
        """Move from `listed` to `held_back` whatever does not fit."""
        per_file: Counter[str] = Counter()
        allowed: list[Diagnostic] = []
        for diagnostic in wanted.listed:
            per_file[diagnostic.path] += 1
            if per_file[diagnostic.path] <= self.max_per_file and len(allowed) < self.max_total:
                allowed.append(diagnostic)

        def listing(number: int) -> AttachmentContent:
            listed = set(allowed[:number])
            return evolve(wanted, listed=allowed[:number], held_back=[d for d in wanted.listed if d not in listed])

        whole = listing(len(allowed))
        if not allowed or self._excess(render(whole)) <= 0:
            return whole
        sizes = range(1, len(allowed))
        if fitting := bisect_right(sizes, 0, key=lambda number: self._excess(render(listing(number)))):
            return listing(fitting)
        # Not even one fits beside the remarks. They wait for a later turn, and its message is shortened.
        alone = listing(1).without_remarks()
        excess = self._excess(render(alone))
        length = min(len(allowed[0].message), alone.message_limit)
        return evolve(alone, message_limit=max(1, length - excess)) if excess > 0 else alone

    def _excess(self, text: str) -> int:
        """How many characters must go."""
        fitting = (
            text.encode()[: self.max_bytes - len("…".encode())].decode(errors="ignore") if self.max_bytes else text
        )
        return len(text) - min(len(fitting), self.max_chars)
