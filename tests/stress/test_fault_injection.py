"""The short form of the fault run. How long turns take is left to the long one."""

import pytest

from tests.stress.episode import play


@pytest.mark.parametrize("seed", range(4))
def test_twenty_turns_under_faults_break_no_promise(seed):
    outcome = play(seed, turns=20)
    assert outcome.broken == [], "\n".join(outcome.story)
    assert outcome.tally["places"]
