"""What each host's events mean, through the real command, daemon and server."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from passive_lsp import hosts
from tests.support.samples import PYTHON

CALLER = PYTHON.caller


@pytest.mark.parametrize(
    ("name", "event", "keys"),
    [
        ("claude", "Stop", {"hookSpecificOutput"}),
        ("codex", "Stop", {"decision", "reason"}),
        ("gemini", "AfterAgent", {"decision", "reason"}),
    ],
)
def test_a_session_on_each_host(host, name, event, keys):
    host.start(name).break_the_caller()
    text = host.after_tool()
    assert CALLER in text and "attic.py:" not in text
    assert host.after_tool() == ""
    held = host.hook(event, stop_hook_active=False)
    assert held.keys() == keys and CALLER in json.dumps(held)
    assert host.hook(event, stop_hook_active=True) == {}
    host.agent.write("more.py", "print(nowhere)\n")
    assert host.hook(event, stop_hook_active=True) == {}  # No tool was reported, so a person may have saved it.


def test_what_a_person_changed_between_prompts_is_not_blamed(host):
    host.start().agent.write("app.py", "a = agents\n\n\nz = 1\n")
    assert "app.py:1" in host.after_tool()
    host.hook("Stop")
    host.agent.replace("app.py", "z = 1", "z = persons")
    host.break_the_caller()
    host.after_tool(session_id="another")  # some other session's scan sees the changes first
    assert "error" not in host.context("UserPromptSubmit")
    host.agent.append("app.py", "b = agents_too\n")
    host.after_tool()
    held = host.context("Stop")
    assert "app.py:1" in held and "app.py:4" not in held and CALLER not in held


def test_compaction_brings_back_what_stands_and_clearing_does_not(host):
    host.start().break_the_caller()
    assert CALLER in host.after_tool()
    assert "No argument provided" in host.context("SessionStart", source="compact")
    assert host.hook("SessionStart", source="clear") == {}
    assert host.hook("Stop") == {}


def test_subagents_have_their_own_memory_and_their_parent_answers_for_them(host):
    host.start().break_the_caller()
    assert CALLER in host.after_tool(agent_id="unannounced")
    for agent in ("one", "two"):
        assert host.hook("SubagentStart", agent_id=agent) == {}
    host.agent.write("sub.py", "print(nowhere)\n")
    write = {"tool_name": "Write", "tool_input": {"file_path": str(host.agent.root / "sub.py")}}
    text = host.after_tool(agent_id="one", tool_calls=[write])
    assert "sub.py:1" in text and CALLER not in text
    assert host.after_tool(agent_id="two") == ""
    text = host.after_tool()
    assert "sub.py:1" in text and CALLER in text


def test_gemini_keeps_what_it_would_drop_and_repeats_what_a_subagent_heard(host):
    host.start("gemini").break_the_caller()
    assert host.after_tool(tool_name="replace", tool_response={"error": {"message": "failed"}}) == ""
    assert host.after_tool(tool_name="complete_task") == ""
    assert CALLER in host.after_tool(tool_name="run_shell_command")
    assert CALLER in host.after_tool(tool_name="invoke_agent")


def test_a_patch_names_an_ignored_file(host):
    host.start("codex").agent.write("ignored.py", "print(nowhere)\n")
    patch = "*** Begin Patch\n*** Add File: ignored.py\n+print(nowhere)\n*** End Patch\n"
    assert "ignored.py:1" in host.after_tool(tool_name="apply_patch", tool_input={"command": patch})


def test_overlapping_hooks_deliver_once(host):
    host.start("codex").break_the_caller()
    with ThreadPoolExecutor(4) as pool:
        assert sum(CALLER in text for text in pool.map(lambda _: host.after_tool(), range(4))) == 1


def test_text_that_the_host_no_longer_reads_stays_pending(host):
    host.start().break_the_caller()
    reader, writer = os.pipe()
    os.close(reader)
    assert host.run("hook", "claude", stdin=host.payload("PostToolBatch"), stdout=writer).returncode == 0
    os.close(writer)
    assert CALLER in host.after_tool()


def test_the_text_fits_the_host_in_bytes(host):
    host.agent.append("passive-lsp.toml", "max_chars = 50000\nmax_per_file = 50\n")
    host.start().agent.write("app.py", "".join(f"print({'名' * 200}{n})\n" for n in range(25)))
    texts = list(iter(host.after_tool, ""))
    assert max(len(text.encode()) for text in texts) < 10_000
    assert sum(text.count("app.py:") for text in texts) == 25


def test_the_agents_cd_does_not_change_the_project(host):
    host.start().break_the_caller()
    assert CALLER in host.after_tool(cwd=str(host.agent.root / "zoo"))


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [(["claude"], "{", "JSONDecodeError"), (["claude"], "{}", "hook_event_name"), (["x", "--y"], "", "takes one of")],
)
def test_a_bad_call_exits_0_and_doctor_has_the_cause(host, arguments, stdin, cause):
    done = host.run("hook", *arguments, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert cause in json.loads(host.run("doctor", "--json").stdout)["last_failure"]["cause"]
    assert cause in (host.state / "daemon.log").read_text()


def test_a_hook_loads_almost_nothing(host):
    host.start()
    program = (
        "import sys; before = set(sys.modules)\n"
        "from passive_lsp.cli import main; main(['hook', 'claude']); print(*set(sys.modules) - before)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], input=host.payload("PostToolBatch"), capture_output=True, text=True
    )
    loaded = set(done.stdout.split())
    assert "passive_lsp.daemon.client" in loaded
    assert [name for name in (*hosts.NAMES, "install") if f"passive_lsp.hosts.{name}" in loaded] == ["claude"]
    packages = {name.partition(".")[0] for name in loaded}
    assert packages - sys.stdlib_module_names == {"passive_lsp"}
    assert not packages & {"asyncio", "logging", "subprocess", "typing"}
