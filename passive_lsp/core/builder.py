"""The attachment builder for people who have an LSP client of their own. Conversations use the same parts."""

from collections.abc import Callable

from cachetools import LRUCache

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic, Severity
from passive_lsp.core.drafter import AttachmentDrafter
from passive_lsp.core.problems import TrackedProblems
from passive_lsp.core.registry import Registry
from passive_lsp.core.tracker import ProblemTracker


class AttachmentBuilder:
    """Drains a registry for one model history. The defaults are those of the settings."""

    def __init__(
        self,
        registry: Registry,
        *,
        max_per_file: int = 10,
        max_total: int = 30,
        max_chars: int = 6000,
        remember_files: int = 500,
        max_tries: int = 5,
        severity: Severity | str = Severity.WARNING,
        keep: Callable[[Diagnostic], bool] | None = None,
    ) -> None:
        least = Severity(severity)
        tracker = ProblemTracker(
            registry,
            TrackedProblems(LRUCache(remember_files)),
            wanted=lambda d: d.severity.at_least(least) and (keep is None or keep(d)),
        )
        caps = Caps(max_per_file=max_per_file, max_total=max_total, max_chars=max_chars)
        self._drafter = AttachmentDrafter(tracker, caps, max_tries)

    def edited(self, path: str) -> None:
        """Clear what was delivered for *path*: its unfixed problems come again, marked as repeats."""
        self._drafter.make_due_again(path)

    def drain(self) -> Attachment | None:
        """Take what is due, under the caps. None means that there is nothing to say."""
        draft = self._drafter.draft_turn()
        return draft.deliver() if draft else None

    def standing(self) -> list[Diagnostic]:
        """The new problems that are still there, told or not. Drains nothing."""
        return self._drafter.standing()

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self._drafter.dismiss(diagnostic)

    def forget(self) -> None:
        """The model has lost its history: deliver again whatever still stands."""
        self._drafter.forget()
