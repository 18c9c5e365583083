"""`passive-lsp install`, then a real host with a scripted model. What counts is what the model is sent."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from attrs import evolve

from passive_lsp.core.holds import MAX_HOLDS
from tests.integrations.hosts.drivers import (
    CLI,
    Claude,
    Cline,
    Codex,
    Copilot,
    Droid,
    Gemini,
    Opencode,
    OpencodeServer,
    Pi,
    Qwen,
)
from tests.integrations.hosts.models import Call
from tests.integrations.hosts.zoo import MEND_CALLER, told, widen
from tests.support.agent import eventually
from tests.support.samples import PYTHON


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, OpencodeServer, Copilot, Qwen, Pi, Droid])
def test_the_next_request_holds_what_each_edit_broke(start, driver):
    host = start(driver)
    daemons = []

    def daemon():
        return json.loads(host.cli("status", "--json"))["pid"]

    def kill_daemon_and_edit():
        daemons.append(daemon())
        os.kill(daemons[0], signal.SIGKILL)
        return host.shell(widen("zoo/straw.py", "pens"))

    requests = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        host.read("zoo/water.py"),
        host.edit("zoo/water.py", "def litres(days: int) -> int:", "def litres(days: int, heat: int) -> int:"),
        kill_daemon_and_edit,
        "Done.",
        "Done, and I leave them broken.",
    )

    first, after_shell, after_read, after_edit, after_kill, after_stop = requests
    assert "Diagnostics:" not in first
    assert told(PYTHON.caller, first, after_shell)
    assert after_read.count("Diagnostics:") == 1
    assert told("plumber.py:3", after_read, after_edit)
    assert told("farmer.py:3", after_edit, after_kill)
    assert after_kill.count(f"{PYTHON.caller}:9 error") == 1
    assert daemon() not in (None, *daemons)
    for caller in (PYTHON.caller, "plumber.py:3", "farmer.py:3"):
        assert told(caller, after_kill, after_stop)
    assert f"{PYTHON.legacy}:" not in after_stop


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, OpencodeServer, Copilot, Qwen, Pi])
def test_bad_repairs_hold_the_stop_up_to_the_bound(start, driver):
    host, rounds = start(driver), range(MAX_HOLDS + 1)
    botches = [host.shell(f"echo 'print(mistake_{number})' > botched_{number}.py") for number in rounds]

    *_, last = host.play(*(step for number in rounds for step in (botches[number], f"Done with {number}.")))

    assert last.count("still standing") == MAX_HOLDS
    if driver in (Copilot, Qwen, Pi):  # The others show no notice when they run headless.
        assert f"held {MAX_HOLDS} times" in host.log.read_text()


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, Copilot, Qwen, Pi])
def test_user_wide_hooks_work_and_a_clean_stop_is_not_held(start, driver):
    host = start(driver, "--user")
    host.distrust_the_project()

    _, broken, fixed = host.play(host.shell(widen(PYTHON.library, "weight")), host.shell(MEND_CALLER), "Done.")

    assert PYTHON.caller in broken
    assert "Fixed 1" in fixed


@pytest.mark.parametrize("driver", [Copilot, Qwen, Pi])
def test_a_failed_command_is_checked_and_the_person_hears_what_was_not(start, driver):
    host = start(driver)
    write_utf16 = r"printf '\377\376x\000' > wide.py"

    first, failed, _, last = host.play(
        host.shell(f"{widen(PYTHON.library, 'weight')}; exit 3"),
        host.shell(MEND_CALLER),
        host.shell(write_utf16),
        "Done.",
    )

    assert told(PYTHON.caller, first, failed)
    assert host.log.read_text().count("passive-lsp: Not checked: wide.py") == 1
    assert "passive-lsp: Not checked" not in last


@pytest.mark.parametrize("driver", [Copilot, Qwen, Pi])
def test_the_person_hears_once_and_at_the_stop_that_the_hooks_cannot_work(start, driver):
    host = start(driver)
    settings = host.root / "passive-lsp.toml"
    settings.write_text("wait = [")

    *_, last = host.play(host.shell("true"), "Done.")

    assert host.log.read_text().count("passive-lsp: Edits are not being checked") == (1 if driver is Qwen else 2)
    assert "not being checked" not in last


@pytest.mark.parametrize("driver", [Copilot, Qwen, Pi])
def test_a_persons_saves_are_not_blamed_on_a_read_a_failed_edit_or_the_answer(start, driver):
    host = start(driver)

    def after_a_save(path, reply):
        def save():
            with (host.root / path).open("a") as file:
                file.write("half_typed\n")
            return reply

        return save

    *_, last = host.play(
        after_a_save("plumber.py", host.read("farmer.py")),
        after_a_save("farmer.py", host.edit("farmer.py", "not in the file", "anything")),
        after_a_save("keeper.py", "Done."),
    )

    assert "Diagnostics:" not in last


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, Opencode, Copilot, Qwen, Pi])
def test_a_persons_save_before_a_command_is_not_the_commands(start, driver):
    host = start(driver)
    (host.home / "widen.sh").write_text(widen(PYTHON.library, "weight"))

    def save_and_run():
        (host.root / "draft.py").write_text("half_typed\n")
        return host.shell(f"sh {host.home}/widen.sh")

    first, broken, last = host.play(save_and_run, host.shell(MEND_CALLER), "Done.")

    assert told(PYTHON.caller, first, broken)
    assert "half_typed" not in last


def test_cline_is_told_after_each_tool_although_it_does_not_wait_for_the_start(start):
    host = start(Cline)
    (host.root / "plumber.py").write_text((host.root / "plumber.py").read_text() + "not_committed\n")

    first, after_edit, after_read, after_failure = host.play(
        host.edit("zoo/water.py", "def litres(days: int) -> int:", "def litres(days: int, heat: int) -> int:"),
        host.read("farmer.py"),
        host.shell(f"{widen(PYTHON.library, 'weight')}; exit 3"),
        "Done.",
    )

    assert told("plumber.py:3", first, after_edit)
    assert after_read.count("Diagnostics:") == 1
    assert told(PYTHON.caller, after_read, after_failure)
    assert "not_committed" not in after_failure


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, Opencode, Copilot, Qwen, Pi, Cline, Droid])
def test_committed_hooks_serve_a_teammate_who_has_only_installed_the_program(start, driver):
    host = start(driver, "--shared")
    shutil.rmtree(host.home / ".local/state")
    host.environment["PATH"] += f"{os.pathsep}/mnt/Keeper's Files (x86)"
    (host.home / ".local/bin").mkdir()
    (host.home / ".local/bin/passive-lsp").symlink_to(CLI)

    first, broken, _ = host.play(host.shell(widen(PYTHON.library, "weight")), host.shell(MEND_CALLER), "Done.")

    assert told(PYTHON.caller, first, broken)
    assert "is trusted" in host.cli("trust")


def test_a_committed_hook_beside_a_personal_one_tells_nothing_twice(start):
    host = start(Claude, "--shared")
    host.cli("install", "claude")
    host.environment["PATH"] += f"{os.pathsep}{CLI.parent}"

    _, broken, held = host.play(host.shell(widen(PYTHON.library, "weight")), "Done.", "Done, and I leave it.")

    assert (broken.count(f"{PYTHON.caller}:9 error"), held.count("still standing")) == (1, 1)


@pytest.mark.parametrize("driver", [Copilot, Qwen, Pi, Cline])
def test_a_teammate_without_the_program_is_told_once(start, driver):
    host = start(driver, "--shared")

    *_, last = host.play(host.shell("true"), host.shell("true"), "Done.")

    assert (last if driver is Cline else host.log.read_text()).count("which is not installed here") == 1


def test_the_hook_before_a_command_does_not_approve_it(start):
    host = start(Claude)
    host.arguments = ("-p", "go", "--permission-mode", "default")

    host.play(host.shell("touch ran"), "Done.")

    assert not (host.root / "ran").exists()


def test_opencodes_command_is_followed_to_its_workdir(start, request):
    host = start(Opencode)
    other = host.root / "other"
    other.mkdir()
    subprocess.run(["git", "init", "-q"], cwd=other, check=True)
    request.addfinalizer(lambda: host.cli("stop", "--root", other))
    call = host.shell("echo 'def broken(:' > stray.py")

    _, after = host.play(evolve(call, arguments=call.arguments | {"workdir": str(other)}), "Done.")

    assert "other/stray.py:1" in after


@pytest.mark.parametrize("driver", [Copilot, Qwen])
def test_a_failed_edit_brings_what_a_background_command_broke(start, driver, request):
    host = start(driver)
    # The command stays, since Copilot may give the model another turn when it notices that one has ended.
    stay = "until [ -e ~/end ]; do sleep 0.05; done"
    request.addfinalizer((host.home / "end").touch)

    def fail_an_edit_once_the_command_has_written():
        (host.home / "go").touch()
        eventually((host.home / "done").exists)
        return host.edit("zoo/water.py", "not in the file", "anything")

    _, started, failed, _ = host.play(
        host.background(
            f"until [ -e ~/go ]; do sleep 0.05; done; {widen(PYTHON.library, 'weight')}; touch ~/done; {stay}"
        ),
        fail_an_edit_once_the_command_has_written,
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert told(PYTHON.caller, started, failed)


@pytest.mark.parametrize("driver", [Copilot, Qwen])
def test_a_subagent_and_then_its_parent_hear_what_it_broke(start, driver):
    host = start(driver)

    _, task, subagent, parent, _ = host.play(
        host.delegate("Widen the ration."),
        host.shell(widen(PYTHON.library, "weight")),
        "Widened.",
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert [request.count(PYTHON.caller) for request in (task, subagent, parent)] == [0, 1, 1]


@pytest.mark.parametrize("driver", [Qwen, Pi])
def test_what_still_stands_is_told_again_after_a_compaction(start, driver):
    host = start(driver)

    _, before, _, compacted, after, _ = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        host.shell("seq 1500"),
        evolve(host.shell("seq 1500"), tokens=host.full_context),
        host.shell("ls"),
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert "Zoo work" in compacted
    assert PYTHON.caller in before and PYTHON.caller not in compacted
    assert told(PYTHON.caller, compacted, after)


def test_pi_holds_a_stop_once_with_both_the_projects_and_the_users_extension(start):
    host = start(Pi)
    host.cli("install", "pi", "--user")

    requests = host.play(host.shell(widen(PYTHON.library, "weight")), "Done.", "Done, and I leave it broken.")

    assert [request.count(PYTHON.caller) for request in requests] == [0, 1, 2]


def test_a_user_wide_opencode_plugin_tells_again_after_a_compaction(start):
    host = start(Opencode, "--user")

    _, before, compacted, after, fixed = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        evolve(host.shell("true"), tokens=host.context_tokens),
        host.shell("ls"),
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert "Zoo work" in compacted
    assert PYTHON.caller in before and PYTHON.caller not in compacted
    assert told(PYTHON.caller, compacted, after)
    assert "Fixed 1" in fixed


def test_a_model_uses_the_mcp_tools_inside_claude_code(start):
    host = start(Claude)
    servers = {"mcpServers": {"lsp": {"command": str(CLI), "args": ["mcp"]}}}
    host.arguments = ("-p", "go", "--allowedTools", "mcp__lsp", "--mcp-config", json.dumps(servers))

    _, found, applied = host.play(
        Call("mcp__lsp__navigate", {"operation": "definition", "target": f"{PYTHON.caller}:ration"}),
        Call("mcp__lsp__apply", {"operation": "rename", "target": "zoo/water.py:1:litres", "to": "buckets"}),
        "Done.",
    )

    assert "zoo/feed.py:1:5" in found
    assert "broke nothing" in applied
    assert "buckets(7)" in (host.root / "plumber.py").read_text()
