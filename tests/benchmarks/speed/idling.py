"""What it costs when there is little or nothing to say: in a very wide tree, and as a hook."""

import asyncio
import compileall
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import passive_lsp
from passive_lsp import Workspace
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.daemon.moments import Hook, draft_for
from passive_lsp.daemon.stop import stop
from passive_lsp.engine import Engine, EngineConversation
from passive_lsp.languages import LANGUAGES
from tests.benchmarks.speed.editing import until_checked
from tests.benchmarks.speed.projects import BY_SERVER, copies
from tests.benchmarks.speed.rounds import Row, medians, milliseconds, timed
from tests.support.agent import PATIENCE, Agent, Scripted
from tests.support.harness import daemon_status, temporary_home


def wide_project(root, size):
    """Ten source files to a folder, and an ignored folder of half as many again."""
    files = {f"p{n // 1000}/m{n // 10 % 100}/f{n}.py": f"value{n} = {n}\n" for n in range(size)}
    files |= {f"node_modules/p{n // 10}/f{n}.js": "" for n in range(size // 2)}
    agent = Agent(root, files)
    time.sleep(1)  # git reads every file that is as new as its index
    agent.sh("git status --porcelain")
    return agent


def git_status(agent, _):
    return timed(lambda: agent.sh("git status --porcelain >/dev/null"))


def wide(_):
    with temporary_home() as folder:
        small, large = wide_project(folder / "small", 10_000), wide_project(folder / "large", 100_000)
        # The scripted server costs the same at any size, so what is left is ours.
        entry = Scripted(folder / "server", "pull", languages={".py": "python"}).entry
        config, stalls = {"servers": {"scripted": entry}}, []
        opening, status = medians(
            5, lambda _: asyncio.run(_open(large.root, config, stalls)), partial(git_status, large)
        )
        remark = f"the application's event loop was held up for at most {milliseconds(max(stalls))}"
        yield Row("Opening a conversation, 100,000 files", opening, "`git status`", status, 2, 0, remark)
        try:
            for agent in (small, large):
                agent.start(**config).warmed()
            idle, status = medians(15, lambda _: timed(large.chat.before_turn), partial(git_status, large))
            yield Row("Turn with no edit, 100,000 files", idle, "`git status`", status, 0.05)
            in_large, in_small = medians(31, partial(_edit, large), partial(_edit, small))
            yield Row("One edit, 100,000 files", in_large, "10,000 files", in_small, 1.25)
        finally:
            small.close()
            large.close()
        yield from _without_inotify(large, config)


def _without_inotify(agent, config):
    """The daemon's own work for a hook is timed. The hook's process costs the same in any tree, and has its own row."""
    with asyncio.Runner() as runner:
        engine = runner.run(Engine.open(Catalog(agent.root, LANGUAGES, config | {"inotify": False})))
        try:
            conversation = runner.run(EngineConversation.begin(engine))
            runner.run(conversation.draft_turn(10 * PATIENCE))

            async def turn(*, ran_commands):
                hook = Hook(
                    host="claude", moment="tools", conversation="s", ran_commands=ran_commands, may_write=ran_commands
                )
                began = time.perf_counter()
                assert await draft_for(hook, conversation, PATIENCE) is None
                seconds = time.perf_counter() - began
                await engine.scan()  # No scan may run on into another's round.
                return seconds

            after_command, after_reading, status = medians(
                15,
                lambda _: runner.run(turn(ran_commands=True)),
                lambda _: runner.run(turn(ran_commands=False)),
                partial(git_status, agent),
            )
        finally:
            runner.run(engine.close())
    yield Row("Turn with no edit, 100,000 files, no inotify", after_command, "`git status`", status, 1.2)
    remark = "the scan runs behind the turn"
    yield Row("The same, after tools that only read", after_reading, "`git status`", status, 0.05, 0, remark)


def _edit(agent, number):
    began = time.perf_counter()
    agent.write("p0/m0/f0.py", f"error: number {number}\n")
    [turn] = until_checked(agent)
    seconds = time.perf_counter() - began
    assert turn.diagnostics
    agent.turn()
    return seconds


async def _open(root, config, stalls):
    async def tick():
        while True:
            began = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(time.perf_counter() - began)

    began, workspace = time.perf_counter(), Workspace(root, config=config)
    ticking = asyncio.create_task(tick())
    async with workspace:
        await workspace.conversation()
        ticking.cancel()
        return time.perf_counter() - began


def hook(_):
    compileall.compile_dir(Path(passive_lsp.__file__).parent, quiet=1)  # An installer does this too.
    with copies("ty", 1) as [agent]:
        command = [Path(sys.executable).with_name("passive-lsp"), "hook", "claude"]
        shell_call = {"tool_name": "Bash", "tool_input": {"command": "make"}}

        def run(event, **fields):
            payload = json.dumps({"session_id": "s", "cwd": str(agent.root), "hook_event_name": event, **fields})
            return subprocess.run(command, input=payload, capture_output=True, text=True, timeout=PATIENCE).stdout

        def with_nothing_to_say(_):
            began = time.perf_counter()
            assert run("PostToolBatch", tool_calls=[shell_call]) == ""
            return time.perf_counter() - began

        try:
            assert run("SessionStart") == run("Stop") == ""
            bare = [sys.executable, "-c", "pass"]
            ours, floor = medians(41, with_nothing_to_say, lambda _: timed(lambda: subprocess.run(bare, check=True)))
            agent.replace(BY_SERVER["ty"].hub, *BY_SERVER["ty"].widen)
            run("PostToolBatch", tool_calls=[shell_call])  # An edit that follows no tool would be somebody else's.
            assert "missing-argument" in run("Stop")
            status = daemon_status(agent.root)
        finally:
            stop(agent.root)
    remark = (
        f"on Django the daemon takes {status['memory_mb']:.0f} MB, and ty {status['servers'][0]['memory_mb']:.0f} MB"
    )
    yield Row("Hook process with nothing to say", ours, "`python -c pass`", floor, 2.5, 0, remark)
