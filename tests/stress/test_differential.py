"""The short form of the differential trial."""

import pytest

from tests.stress.differential.episode import play


@pytest.mark.parametrize("seed", [1, 9, 12, 1020])
def test_random_edits_are_judged_as_the_real_checker_judges_them(seed):
    outcome = play(seed)
    assert outcome.faults == [], "\n".join(outcome.story)
    assert outcome.tally["errors that were new"] and outcome.tally["errors that were old"]
