"""What one server still has to look at, from the most urgent to the least."""

from attrs import define, field

from passive_lsp.core.edits import Change

Queue = dict[str, None]


@define
class Agenda:
    start: bool = False
    """Start the server even if there is nothing to check."""
    edited: Queue = field(factory=dict)
    unread: list[Change] = field(factory=list)
    """Changes for which the files that name them have not been looked up."""
    near: Queue = field(factory=dict)
    sweep: bool = False
    sweep_is_near: bool = False
    """The change could show anywhere, as when the configuration changed."""
    pushed: Queue = field(factory=dict)
    """Files for which the server published unasked."""
    imported: set[str] = field(factory=set)
    """Edited files whose importers a stop wants checked."""
    far: Queue = field(factory=dict)
    """The warm-up, or the stop's importers. An edit drops them."""
    unfinished: set[str] = field(factory=set)
    """The changed files for which silence would not yet mean clean."""

    @property
    def has_near_work(self) -> bool:
        return bool(self.edited or self.unread or self.near or self.sweep_is_near)
