"""What a turn hands to the model."""

from collections.abc import Callable

from attrs import frozen

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import AttachmentContent, Unchecked


@frozen(kw_only=True)
class Attachment:
    """What to hand the model."""

    text: str
    diagnostics: tuple[Diagnostic, ...]
    """Every place that the text names."""
    omitted: int
    """How many problems the caps, or a syntax error, hold back. They come in later turns."""
    fixed: int
    """How many problems were delivered earlier and are now gone."""
    unchecked: tuple[Unchecked, ...]
    stuck: tuple[Diagnostic, ...] = ()
    """Errors that have just survived `max_tries` edits. They are not repeated again, so a loop may want to escalate."""
    has_open_files: bool = False
    """Whether the text names the files that are open in the person's editor."""


@frozen
class Draft:
    """An attachment that does not count as delivered until `commit` is called."""

    attachment: Attachment
    commit: Callable[[], None]
    wanted: AttachmentContent
    """All that is due, before the caps."""
    for_part: "Callable[[AttachmentContent], Draft]"
    """Gives the draft that tells another part of `wanted`, for when other roots share the caps."""

    def deliver(self) -> Attachment:
        self.commit()
        return self.attachment

    def then(self, action: Callable[[Attachment], None]) -> "Draft":
        """The same draft, whose commit also calls *action*."""
        return Draft(
            self.attachment, lambda: action(self.deliver()), self.wanted, lambda part: self.for_part(part).then(action)
        )
