"""What a hook says about the place of one root in its conversation."""

from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from passive_lsp.daemon.moments import Hook
from passive_lsp.files.late_changes import Evidence
from passive_lsp.system.paths import path_from_root


@frozen(kw_only=True)
class Visit:
    """One hook's call on one root. Times are in nanoseconds."""

    shown_as: str = ""
    """The root's path for the model. Empty if the model stands in it."""
    is_shared: bool = False
    """The hook asks other roots too, so it wants an offer and not a text."""
    is_home: bool = True
    """The session began here. Elsewhere, no server starts before an edit."""
    is_first: bool = True
    """The hook before this one did not ask this root."""
    is_return: bool = False
    """The conversation had left this root without editing it, so whatever happened meanwhile is not its own."""
    is_announced: bool = False
    """A hook of this conversation has run before, here or elsewhere."""
    since: int | None = None
    is_since_guessed: bool = False
    session_began: int = 0
    replacements: Mapping[str, list[list[str]]] = field(factory=dict)

    def evidence(self, hook: Hook, root: Path) -> Evidence | None:
        """What to go by if the daemon does not know the conversation. None if it cannot have changed anything yet."""
        is_quiet = hook.moment in ("open", "begin") or (hook.moment == "prompt" and (self.is_first or self.is_home))
        if self.since is None or (is_quiet and not hook.is_unawaited):
            return None
        return Evidence(
            since=self.since,
            is_since_guessed=self.is_since_guessed,
            session_began=self.session_began,
            named={
                inside: self.replacements.get(str(root / inside), [])
                for path in hook.edited
                if (inside := path_from_root(root, path))
            },
            # If an earlier hook did not get through, nobody knows any more which tools it reported.
            ran_commands=hook.ran_commands or hook.is_unawaited or not self.is_first,
        )
