"""Opens a conversation whose first edits were made before it was known here."""

import asyncio
import time
from collections.abc import Sequence

from passive_lsp.core.authors.change_log import Claim, Step
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.late_changes import Evidence, late_changes
from passive_lsp.files.scan_result import ScanResult


async def join_late(engine: Engine, state: ConversationState, evidence: Evidence, *, warm: bool) -> None:
    """Call this straight after a scan. The changes become steps like any others, so others can still claim them."""
    scanner, log = engine.context.scanner, engine.authors.log
    seen = scanner.snapshot
    state.attribution.begin_after(log.latest)
    wants_text = engine.context.router.wants_listed_text
    found = await asyncio.to_thread(late_changes, scanner.root, scanner.paths, wants_text, evidence)
    # A change with an unknown past shares no step with those who saw it happen, so their claims must be read here.
    claimed = {step.change.path for step in log.steps if _is_anothers(step, state.name, evidence.since)}
    found = found.without({path for path in claimed - evidence.named.keys() if not _is_known(found, path)})
    engine.authors.claim_saves(steps := log.split(found.changes.values(), evidence.since, time.time_ns()))
    _record(state, found, steps)
    await engine.rejoin(state, seen, {}, warm=warm)


async def join_as_parent(engine: Engine, state: ConversationState, child: ConversationState) -> None:
    state.attribution.begin_after(engine.authors.log.latest)
    _record(state, ScanResult(changes=child.edits.changes, unreadable=child.unreadable), child.attribution.pending())
    await engine.rejoin(state, engine.context.scanner.snapshot, {}, warm=False)


def _record(state: ConversationState, found: ScanResult, steps: Sequence[Step]) -> None:
    if steps:
        state.attribution.begin_after(steps[0].number - 1)
    state.record(found, steps)
    state.review(steps)


def _is_known(found: ScanResult, path: str) -> bool:
    return path in found.changes and found.changes[path].known


def _is_anothers(step: Step, name: str, since: int) -> bool:
    rivals = (claim for lineage, claim in step.claims.items() if name not in lineage)
    return step.number > since and max(rivals, default=Claim.DENIED) >= Claim.TARGETED
