"""Under hooks a turn waits longer for a slow checker, and a server that computes gets more time than a silent one."""

import asyncio

import psutil
import pytest

from tests.support.agent import PATIENCE, eventually, places


async def turn_that_outlasts_the_wait(fake, **limits):
    """The server answers only once the turn has ended, or has begun a second wait."""
    fake.server.may_answer.clear()
    fake.agent.write("a.x", "error: late\n")
    until, waits = fake.engine.until, []

    async def counting(condition, deadline):
        waits.append(deadline - asyncio.get_running_loop().time())
        if waits[-1] > fake.engine.context.settings.wait:
            fake.server.may_answer.set()
        await until(condition, deadline)

    fake.engine.until = counting
    return (await fake.conversation.draft_turn(**limits)).deliver(), max(waits, default=0)


async def test_a_hook_waits_for_a_slow_checker_but_no_longer_than_its_host_allows(faked):
    fake = await faked({}, {"hook_wait": PATIENCE * 2})
    told, longest = await turn_that_outlasts_the_wait(fake, at_most=PATIENCE)
    assert places(told) == ["a.x:1"] and longest < PATIENCE


@pytest.mark.parametrize(
    ("server", "config", "limits"),
    [
        pytest.param({}, {}, {"at_most": PATIENCE}, id="a quick checker"),
        pytest.param({"hook_wait": PATIENCE}, {"wait": 2.0}, {"at_most": PATIENCE}, id="the user's wait"),
        pytest.param({"hook_wait": PATIENCE}, {}, {}, id="the library"),
    ],
)
async def test_otherwise_the_wait_is_the_ceiling(faked, server, config, limits):
    told, _ = await turn_that_outlasts_the_wait(await faked({}, server, **config), **limits)
    assert [(item.path, item.pending) for item in told.unchecked] == [("a.x", True)]


async def test_a_checker_that_keeps_outlasting_its_longer_wait_is_no_longer_given_it(faked):
    fake = await faked({}, {"hook_wait": 0.01})
    waits = []
    for number in range(3):
        fake.server.may_answer.clear()
        fake.server.was_called.clear()
        fake.agent.write("a.x", f"{number}\n")
        await fake.conversation.scan()
        await fake.server.was_called.wait()
        asyncio.get_running_loop().call_later(0.02, fake.server.may_answer.set)
        await fake.turn()
        waits += [checker.hook_wait for checker in fake.engine.dispatcher.checkers]
    assert waits == [0.01, 0.01, 0]


def test_a_server_that_computes_is_given_more_than_its_deadline(project):
    agent = project({}).script("pull", server={"request_timeout": 2})
    server = agent.server
    agent.write("a.x", "compute\nerror: worth the wait\n")
    agent.turn(wait=0)
    eventually(lambda: server.pids() and sum(psutil.Process(server.pids()[0]).cpu_times()[:2]) > 2.5)
    (server.folder / "go-on").touch()
    told = agent.turn()
    assert places(told) == ["a.x:2"] and len(server.received("textDocument/diagnostic")) <= 2
    assert not server.received("$/cancelRequest")


def test_still_checking_is_said_once_for_each_edit(project):
    agent = project({"a.x": "fine\n"}).script("pull", wait=0).warmed()
    for number in (1, 2):
        agent.server.hold()
        agent.append("a.x", f"error: number {number}\n")
        assert "Still checking: a.x" in agent.chat.before_turn().text
        assert agent.chat.before_turn() is None and agent.chat.unchecked()[0].pending
        agent.server.release()
        assert f"number {number}" in agent.turn().text
