"""Makes the state of a new conversation."""

import time
from collections.abc import Callable, Mapping

from attrs import frozen
from cachetools import LRUCache

from passive_lsp.catalog.settings import Settings
from passive_lsp.core.authors.attribution import Attribution
from passive_lsp.core.authors.change_log import Lineage
from passive_lsp.core.baseline import Baseline, RewindSupport
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.drafter import AttachmentDrafter
from passive_lsp.core.edits import Edits
from passive_lsp.core.problems import TrackedProblems
from passive_lsp.core.registry import Registry
from passive_lsp.core.rivals import Role
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.scan_result import ScanResult

SLICE_SECONDS = 0.1


@frozen(kw_only=True)
class StateFactory:
    """Puts a conversation's parts together, under the settings."""

    settings: Settings
    registry: Registry
    servers: Mapping[str, RewindSupport]
    roles: Mapping[str, Role]
    keep: Callable[[Diagnostic], bool] | None = None
    max_bytes: int | None = None

    def baseline(self, edits: Edits) -> Baseline:
        return Baseline(edits, self.servers)

    def tracked(self) -> TrackedProblems:
        return TrackedProblems(LRUCache(self.settings.remember_files))

    def drafter(
        self, baseline: Baseline | None, attribution: Attribution, tracked: TrackedProblems | None = None
    ) -> AttachmentDrafter:
        settings = self.settings
        # Each server's own severity threshold is applied before the registry, so only `keep` is left to apply.
        wanted = self.keep or (lambda _: True)
        tracker = ProblemTracker(self.registry, tracked or self.tracked(), wanted, baseline, attribution, _time_slice)
        caps = Caps(
            max_per_file=settings.max_per_file,
            max_total=settings.max_total,
            max_chars=settings.max_chars,
            max_bytes=self.max_bytes,
        )
        return AttachmentDrafter(tracker, caps, settings.max_tries, self.roles)

    def blank(self, lineage: Lineage, *, needs_baseline: bool = False) -> ConversationState:
        attribution = Attribution(Edits(), lineage)
        baseline = self.baseline(attribution.edits) if self.settings.baseline or needs_baseline else None
        return ConversationState(self.drafter(baseline, attribution), attribution)

    def child_of(self, parent: ConversationState, name: str) -> ConversationState:
        """A conversation that has the parent's edits and baseline, but has been told nothing."""
        attribution = parent.attribution.for_child(name)
        baseline = parent.baseline and parent.baseline.copy_for(attribution.edits)
        child = ConversationState(self.drafter(baseline, attribution), attribution)
        child.record(ScanResult(changes=parent.edits.changes), ())
        return child


def _time_slice() -> Callable[[], bool]:
    """Judging holds up the event loop, so it is done in slices. A busy machine does not use up processor time."""
    end = time.thread_time() + SLICE_SECONDS
    return lambda: time.thread_time() < end
