"""The short form of the differential trial, and the proof that it can fail."""

import pytest

from passive_lsp.core.novelty import Novelty
from passive_lsp.lsp.source import LspSource
from tests.stress.differential.episode import play
from tests.stress.differential.judge import LOST, OLD_AS_NEW, STALE


@pytest.mark.parametrize("seed", [9, 12, 97, 112, 190])
def test_random_edits_are_judged_as_the_real_checker_judges_them(seed):
    outcome = play(seed)
    assert outcome.faults == [], "\n".join(outcome.story)
    assert outcome.tally["errors that were new"] and outcome.tally["errors that were old"]


@pytest.mark.parametrize(
    ("owner", "method", "broken", "fault", "seed"),
    [
        (Novelty, "new_problems", lambda self, key, report, registry: [], LOST, 12),
        (Novelty, "new_problems", lambda self, key, report, registry: list(report.diagnostics), OLD_AS_NEW, 12),
        (LspSource, "files_changed", lambda self, events: None, STALE, 112),
    ],
)
def test_the_judge_notices_a_broken_product(monkeypatch, owner, method, broken, fault, seed):
    monkeypatch.setattr(owner, method, broken)
    assert play(seed).tally[fault]
