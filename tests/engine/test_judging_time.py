"""What a turn has no time to judge is named, and told later."""

import asyncio

import pytest

from passive_lsp.engine.conversation import judging_time
from tests.support.agent import PATIENCE, places

FILES = ("a.x", "b.x", "c.x")


@pytest.fixture
async def behind(faked, monkeypatch):
    """Three files have a new error each, and their results are in. Past its deadline a turn judges only one file."""
    monkeypatch.setattr(judging_time, "OVERTIME", 0)
    project = await faked(dict.fromkeys(FILES, "error: old\n"))
    for path in FILES:
        project.agent.append(path, f"error: new in {path}\n")
    engine = project.engine
    await engine.scan()
    deadline = asyncio.get_running_loop().time() + PATIENCE
    await engine.until(lambda: all(checker.is_idle for checker in engine.dispatcher.checkers), deadline)
    return project


async def test_turns_without_time_name_what_is_left_and_lose_nothing(behind):
    turns = [await behind.turn(wait=0) for _ in FILES]
    assert "Still checking" in turns[0].text
    assert [len(turn.unchecked) for turn in turns] == [2, 1, 0]
    assert sorted(place for turn in turns for place in places(turn)) == ["a.x:2", "b.x:2", "c.x:2"]
    assert await behind.turn(wait=0) is None


async def test_a_stop_is_held_for_what_a_turn_had_no_time_for(behind):
    await behind.turn(wait=0)
    assert places(await behind.stop()) == ["a.x:2", "b.x:2", "c.x:2"]
