"""The short form of the trial with several authors."""

from tests.stress.crowd import play


def test_fifty_turns_lose_no_error_and_hold_no_stop_for_anothers():
    broken, tally, story = play(seed=0, turns=50)
    assert broken == [], "\n".join(story)
    assert tally["stops held"] and tally["saves by the person"] and tally["subagents"]
