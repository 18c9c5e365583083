"""Where a scan is slow, a turn whose tools have only read does not wait for one."""

import asyncio
import time

import pytest

from passive_lsp.daemon.moments import Hook, draft_for
from passive_lsp.files import scanner
from tests.support.agent import PATIENCE
from tests.support.fake_source import FakeProject


@pytest.fixture
async def fake(project, monkeypatch):
    monkeypatch.setattr(scanner, "MANY_FILES", 0)
    files = {"a.x": "fine\n", "b.x": "fine\n", "old/c.x": "has c\n"}
    opened = await FakeProject(project(files)).open({}, {"inotify": False, "wait": PATIENCE})
    yield opened
    await opened.engine.close()


async def tools(fake, *, ran_commands=False, **fields):
    hook = Hook(
        host="claude", moment="tools", conversation="s", ran_commands=ran_commands, may_write=ran_commands, **fields
    )
    draft = await draft_for(hook, fake.conversation, PATIENCE)
    return [d.message for d in draft.deliver().diagnostics] if draft else None


async def time_passes():
    """Changes within one tick of the file system's clock cannot be put in order."""
    later = time.time() + 0.05
    while time.time() < later:
        await asyncio.sleep(0.01)


async def test_the_turn_ends_before_its_scan(fake):
    fake.agent.write("a.x", "error: the person's\n")
    assert await tools(fake) is None
    assert not fake.engine.changed_paths
    await fake.engine.until(lambda: bool(fake.engine.changed_paths), asyncio.get_running_loop().time() + PATIENCE)
    assert fake.engine.changed_paths == {"a.x"}


async def test_what_a_person_changed_meanwhile_is_not_the_next_command_s(fake):
    fake.agent.write("a.x", "error: the person's\n")
    await time_passes()
    assert await tools(fake) is None
    await fake.engine.scan()
    fake.agent.write("a.x", "error: the person's\nerror: ours\n")
    assert await tools(fake, ran_commands=True) == ["ours"]


async def test_what_a_command_changed_before_the_scan_could_look_is_the_agent_s(fake):
    fake.agent.write("a.x", "error: the person's\n")
    await time_passes()
    assert await tools(fake) is None
    fake.agent.write("b.x", "error: ours\n")
    await fake.engine.scan()
    assert await tools(fake, ran_commands=True) == ["ours"]


async def test_so_is_a_folder_that_it_moved(fake):
    await time_passes()
    assert await tools(fake) is None
    (fake.agent.root / "old").rename(fake.agent.root / "new")
    await fake.engine.scan()
    await tools(fake, ran_commands=True)
    assert sorted(fake.conversation.edited_paths) == ["new/c.x", "old/c.x"]


async def test_what_is_due_is_not_told_without_a_scan(fake):
    fake.agent.write("a.x", "error: stale\n")
    assert await tools(fake, edited=("a.x",)) == ["stale"]
    assert await tools(fake) is None
    await fake.engine.scan()
    fake.agent.write("a.x", "fine\n")
    assert not await tools(fake, forget=True)


async def test_a_command_in_the_background_needs_the_scan(fake):
    assert await tools(fake, ran_commands=True, background_started=("call",)) is None
    fake.agent.write("a.x", "error: from the background\n")
    assert await tools(fake) == ["from the background"]
