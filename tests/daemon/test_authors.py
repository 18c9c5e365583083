"""Whose edit it was, by what the hooks say."""

import os
import time

import pytest

from passive_lsp.daemon.stop import stop

SHOP = {
    "prices.py": "def net(cents: int) -> int:\n    return cents\n",
    "till.py": "from prices import net\n\ntotal = net(1)\n",
    "labels.py": "def label(name: str) -> str:\n    return name\n",
    "shelf.py": "from labels import label\n\nsign = label('a')\n",
}
WIDEN_NET = "prices.py", "cents: int)", "cents: int, rate: int)"
WIDEN_LABEL = "labels.py", "name: str)", "name: str, size: int)"
ELSEWHERE, UNKNOWN = "the cause lies elsewhere", "unknown author"


class Session:
    """One conversation under Claude Code, or under a host that has a hook for each tool call."""

    def __init__(self, host, name, **identity):
        self._host, self._identity = host, {"session_id": name, **identity}
        self._fire("SubagentStart" if identity else "SessionStart", source="startup")
        if not identity:
            self.prompt()

    def _fire(self, event, **fields):
        reply = self._host.hook(event, **self._identity, **fields)
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def prompt(self, text="Please go on."):
        return self._fire("UserPromptSubmit", prompt=text)

    def tool(self, name, response="", call="call", **arguments):
        call = {"tool_name": name, "tool_input": arguments, "tool_response": response, "tool_use_id": call}
        return (
            self._fire("PostToolBatch", tool_calls=[call])
            if self._host.name == "claude"
            else self._fire("PostToolUse", **call)
        )

    def announce(self, command, call="call"):
        assert self._fire("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=call) == ""

    def read(self):
        return self.tool("Read" if self._host.name == "claude" else "view_image", file_path="till.py")

    def shell(self, command="make", **more):
        return self.tool("Bash", command=command, **more)

    def name(self, path, response=""):
        if self._host.name == "codex":
            return self.tool("apply_patch", response, command=f"*** Update File: {path}")
        return self.tool("Edit", response, file_path=path)

    def edit(self, path, old, new):
        self._host.agent.replace(path, old, new)
        return self.name(path)

    def stop(self, **fields):
        return self._fire("Stop", **fields)


@pytest.fixture
def shop(host):
    for path, text in SHOP.items():
        host.agent.write(path, text)
    return host


@pytest.fixture(params=["running", "restarted"])
def pause(request, shop):
    """Ends the daemon in one of the two runs, so that only what was stored is left."""
    return lambda: request.param == "restarted" and stop(shop.agent.root)


def test_what_changes_beside_an_edit_tool_is_not_its_edit(shop, pause):
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_LABEL)
    pause()
    told = session.edit(*WIDEN_NET)
    assert "till.py:3" in told
    assert "shelf.py" not in told + session.shell()
    held = session.stop()
    assert ("till.py:3" in held, "shelf.py" in held) == (True, False)


def test_a_persons_half_typed_line_is_not_told_even_in_a_file_that_the_agent_edited(shop):
    session = Session(shop, "one")
    assert session.edit("till.py", "net(1)", "net(2)") == ""
    shop.agent.replace("till.py", "net(2)\n", "net(2)\nwrong: str = 1\n")
    assert session.read() + session.shell() + session.stop() == ""


def test_anothers_change_that_breaks_an_old_line_of_an_edited_file_joins_the_baseline(shop):
    session = Session(shop, "one")
    assert session.edit("till.py", "net(1)\n", "net(1)\ncount = 2\n") == ""
    shop.agent.replace(*WIDEN_NET)
    assert session.read() + session.stop() == ""


def test_anothers_change_that_breaks_a_written_line_is_told_as_such(shop, pause):
    session = Session(shop, "one")
    assert session.edit("till.py", "net(1)\n", "net(1)\nmore = net(2)\n") == ""
    pause()
    shop.agent.replace(*WIDEN_NET)
    told = session.edit(*WIDEN_LABEL).splitlines()
    assert [(line.split(":")[:2], ELSEWHERE in line) for line in sorted(told[1:]) if " error " in line] == [
        (["shelf.py", "3"], False),
        (["till.py", "4"], True),
    ]
    pause()
    held = session.stop()
    assert ("shelf.py:3" in held, "till.py" in held) == (True, False)


def test_a_late_claim_takes_back_what_was_told(shop, pause):
    editor, runner = Session(shop, "editor"), Session(shop, "runner")
    shop.agent.replace(*WIDEN_NET)
    assert "till.py:3" in runner.shell()
    pause()
    assert "till.py:3" in editor.name("prices.py")
    pause()
    assert (
        runner.read()
        == "Diagnostics: The change to prices.py was somebody else's, and so are the errors that came from it."
    )
    assert runner.stop() == ""
    assert "till.py:3" in editor.stop()


def test_two_conversations_in_one_file_each_answer_for_their_own_lines(shop, pause):
    one, other = Session(shop, "one"), Session(shop, "other")
    assert "till.py:3" in one.edit("till.py", "net(1)", "net()")
    pause()
    told = other.edit("till.py", "import net\n", "import net, absent\n")
    assert ("till.py:1" in told, "till.py:3" in told) == (True, False)
    pause()
    held = one.stop()
    assert ("till.py:1" in held, "till.py:3" in held) == (False, True)


def test_a_refused_edit_claims_nothing(shop):
    runner, editor = Session(shop, "runner"), Session(shop, "editor")
    shop.agent.replace(*WIDEN_NET)
    assert editor.name("prices.py", "<tool_use_error>File has been modified since read.</tool_use_error>") == ""
    assert "till.py:3" in runner.shell()


def test_of_two_shells_the_one_that_names_the_file_has_made_the_change(shop):
    one, other = Session(shop, "one"), Session(shop, "other")
    shop.agent.replace(*WIDEN_NET)
    other.shell("cat prices.py 2>&1")
    assert "till.py:3" in one.shell("sed -i 's/int)/int, rate: int)/' ./prices.py")
    assert (other.stop(), "till.py:3" in one.stop()) == ("", True)


def test_of_two_shells_that_name_nothing_only_the_first_is_held(shop):
    one, other = Session(shop, "one"), Session(shop, "other")
    shop.agent.replace(*WIDEN_NET)
    assert UNKNOWN not in one.shell()
    assert UNKNOWN in other.shell()
    assert (other.stop(), "till.py:3" in one.stop()) == ("", True)


def test_after_an_interruption_the_author_is_unknown(shop, pause):
    session = Session(shop, "one")
    assert "shelf.py:3" in session.edit(*WIDEN_LABEL)
    pause()
    shop.agent.replace(*WIDEN_NET)
    assert [line[:9] for line in session.prompt().splitlines() if UNKNOWN in line] == ["till.py:3"]
    held = session.stop()
    assert ("shelf.py:3" in held, "till.py" in held) == (True, False)


def test_changes_have_an_unknown_author_while_its_background_command_may_run(shop, pause):
    session = Session(shop, "one")
    session.shell("./watch", run_in_background=True)
    pause()
    shop.agent.replace(*WIDEN_NET)
    assert UNKNOWN in session.read()
    assert session.stop() == ""
    session.prompt("<task-notification><tool-use-id>call</tool-use-id><status>completed</status></task-notification>")
    shop.agent.replace(*WIDEN_LABEL)
    assert "shelf.py" not in session.read() + session.stop()


def test_a_stop_that_lists_no_background_command_ends_them(shop):
    session = Session(shop, "one")
    session.shell("./watch", run_in_background=True)
    session.stop(background_tasks=[])
    session.prompt()
    shop.agent.replace(*WIDEN_NET)
    assert session.read() == ""


def test_a_parent_that_only_reads_hears_what_its_subagent_broke(shop, pause):
    parent = Session(shop, "one")
    child, sibling = Session(shop, "one", agent_id="a"), Session(shop, "one", agent_id="b")
    shop.agent.replace(*WIDEN_NET)
    assert parent.read() == ""
    pause()
    assert "till.py:3" in child.name("prices.py")
    pause()
    assert sibling.shell() == ""
    assert "till.py:3" in parent.read()
    assert "till.py:3" in parent.stop()


@pytest.mark.parametrize("is_edit_tool", [True, False])
def test_a_tool_that_ran_beside_another_is_reported_after_it(shop, is_edit_tool):
    shop.name = "codex"
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_NET)
    # The time of the write decides, and a slow machine must not make it look old.
    os.utime(shop.agent.root / "prices.py", (tomorrow := time.time() + 86400, tomorrow))
    assert session.read() == ""
    told = session.name("prices.py") if is_edit_tool else session.shell()
    assert ("till.py:3" in told, UNKNOWN in told) == (True, not is_edit_tool)
    assert ("till.py:3" in session.stop()) == is_edit_tool


def test_a_damaged_change_log_loses_no_error(shop):
    session = Session(shop, "one")
    session.edit(*WIDEN_NET)
    stop(shop.agent.root)
    (log,) = (file for file in (shop.state / "conversations").iterdir() if '"tree"' not in file.read_text())
    log.write_text("{")
    assert "till.py:3" in session.stop()


def test_breaking_again_what_another_has_just_mended_is_news(shop, pause):
    one, other = Session(shop, "one"), Session(shop, "other")
    other.edit(*WIDEN_NET)
    assert one.read() == ""
    pause()
    assert "Fixed 1" in other.edit("prices.py", ", rate: int", "")
    assert "till.py:3" in one.edit(*WIDEN_NET)


def test_a_save_that_was_seen_before_the_agent_edited_the_same_file_holds_no_stop(shop):
    session, bystander = Session(shop, "one"), Session(shop, "other")
    shop.agent.append("till.py", "print(persons)\n")
    bystander.read()
    assert UNKNOWN in session.edit("till.py", "net(1)", "net(2)")
    assert session.stop() == ""


def test_a_command_that_undoes_the_repair_of_anothers_command_is_news(shop):
    shop.agent.replace(*WIDEN_NET)
    one, other = Session(shop, "one"), Session(shop, "other")
    shop.agent.replace("prices.py", ", rate: int", "")
    other.shell()
    shop.agent.replace(*WIDEN_NET)
    assert "till.py:3" in one.shell()


def test_a_later_call_of_the_same_function_is_not_the_cause_of_anothers_error(shop):
    first, second = Session(shop, "first"), Session(shop, "second")
    stop(shop.agent.root)
    for session, name in ((first, "absent"), (second, "missing")):
        shop.agent.append("till.py", f"print({name})\n")
        session.shell("sed -i s/a/b/ till.py")
    held = second.stop()
    assert "missing" in held and "absent" not in held


@pytest.mark.parametrize("command", ["./script", "sed -i s/a/b/ till.py"])
def test_a_command_that_names_a_file_does_not_take_over_anothers_earlier_change_of_it(shop, command):
    first, second = Session(shop, "first"), Session(shop, "second")
    shop.agent.append("till.py", "print(absent)\n")
    assert "absent" in first.shell(command)
    shop.agent.append("till.py", "print(missing)\n")
    second.shell("sed -i s/a/b/ till.py")
    held = [[name for name in ("absent", "missing") if name in text] for text in (first.stop(), second.stop())]
    assert held == [["absent"], ["missing"]]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "pytest -q prices.py"}),
        ("Bash", {"command": "sed -i s/a/b/ labels.py"}),
        ("Bash", {"command": "python prices.py &"}),
        ("mcp__files__read_file", {"path": "prices.py"}),
    ],
)
def test_a_tool_that_does_not_target_the_file_leaves_its_author_unknown(shop, tool, arguments):
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_NET)
    assert UNKNOWN in session.tool(tool, **arguments)
    assert session.stop() == ""


def test_a_reader_whose_hook_comes_first_does_not_free_the_author(shop, pause):
    author, reader = Session(shop, "author"), Session(shop, "reader")
    shop.agent.replace(*WIDEN_NET)
    reader.shell("grep -i net prices.py")
    pause()
    assert UNKNOWN not in author.shell("python codemod.py && pytest")
    assert (reader.stop(), "till.py:3" in author.stop()) == ("", True)


def test_an_unknown_tool_answers_for_the_file_that_it_names(shop):
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_NET)
    shop.agent.replace(*WIDEN_LABEL)
    session.tool("mcp__code__replace_symbol", relative_path="prices.py")
    held = session.stop()
    assert ("till.py:3" in held, "shelf.py" in held) == (True, False)


def test_a_background_command_answers_for_its_target_until_the_next_prompt(shop):
    session = Session(shop, "one")
    session.shell("./generate > prices.py; ./generate > labels.py", run_in_background=True)
    shop.agent.replace(*WIDEN_NET)
    assert "till.py:3" in session.read()
    session.prompt()
    shop.agent.replace(*WIDEN_LABEL)
    session.read()
    held = session.stop()
    assert ("till.py:3" in held, "shelf.py" in held) == (True, False)


def test_a_save_before_the_stop_does_not_hold_it_on_a_host_that_leaves_out_some_tools(shop):
    shop.name = "codex"
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_NET)
    assert session.stop() == ""


def test_a_change_from_before_a_command_is_not_the_commands(shop):
    session = Session(shop, "one")
    shop.agent.append("till.py", "print(persons)\n")
    session.announce("./script")
    shop.agent.append("till.py", "print(agents)\n")
    said = session.shell("./script") + session.stop()
    assert (said.count("`agents`"), "persons" in said) == (2, False)


def test_a_command_that_changes_nothing_does_not_take_the_change_before_it(shop):
    author, other = Session(shop, "author"), Session(shop, "other")
    shop.agent.replace(*WIDEN_NET)
    author.shell()
    other.announce("sed -i s/absent/b/ prices.py")
    assert other.shell("sed -i s/absent/b/ prices.py") + other.stop() == ""
    assert "till.py:3" in author.stop()


def test_the_earlier_tools_of_a_batch_keep_their_changes(shop):
    session = Session(shop, "one")
    shop.agent.replace(*WIDEN_NET)
    session.announce("./format", "first")
    shop.agent.append("prices.py", "# formatted\n")
    shop.agent.replace(*WIDEN_LABEL)
    session.announce("ls", "second")
    calls = [
        {"tool_name": "Edit", "tool_input": {"file_path": "prices.py"}},
        {"tool_name": "Bash", "tool_input": {"command": "./format"}, "tool_use_id": "first"},
        {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "second"},
    ]
    shop.hook("PostToolBatch", session_id="one", tool_calls=calls)
    held = session.stop()
    assert "till.py:3" in held and "shelf.py:3" in held


def test_an_announced_command_keeps_its_change_when_a_reader_beside_it_ends_first(shop):
    shop.name = "codex"
    session = Session(shop, "one")
    session.announce("./script", "writer")
    shop.agent.replace(*WIDEN_NET)
    session.announce("ls", "reader")
    assert session.shell("ls", call="reader") == ""
    assert "till.py:3" in session.shell("./script", call="writer")
    assert "till.py:3" in session.stop()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Bash", {"command": "sed -i s/a/b/ prices.py"}), ("mcp__files__edit_file", {"path": "prices.py"})],
)
def test_making_again_what_a_person_has_just_mended_is_news(shop, pause, tool, arguments):
    shop.agent.replace(*WIDEN_NET)
    session, bystander = Session(shop, "one"), Session(shop, "other")
    shop.agent.replace("prices.py", ", rate: int", "")
    bystander.read()
    pause()
    shop.agent.replace(*WIDEN_NET)
    assert "till.py:3" in session.tool(tool, **arguments)
    assert "till.py:3" in session.stop()


def test_making_again_what_an_unknown_author_mended_is_news_though_the_file_differs(shop):
    shop.agent.append("till.py", "print(absent)\n")
    session = Session(shop, "one")
    shop.agent.replace("till.py", "print(absent)\n", "")
    session.shell("ls")
    assert "absent" in session.edit("till.py", "net(1)\n", "net(2)\nprint(absent)\n")
    assert "absent" in session.stop()


@pytest.mark.parametrize("edit", [WIDEN_NET, ("till.py", "net(1)", "net(absent)")], ids=["caller", "line"])
def test_an_error_that_a_subagent_mended_and_another_made_again_holds_no_stop(shop, pause, edit):
    parent, other = Session(shop, "one"), Session(shop, "other")
    path, old, new = edit
    assert "till.py:3" in parent.edit(path, old, new)
    Session(shop, "one", agent_id="a").edit(path, new, old)
    other.read()
    pause()
    shop.agent.replace(path, old, new)
    other.shell()
    parent.tool("Agent", prompt="Mend it.")
    assert (parent.stop(), "till.py:3" in other.stop()) == ("", True)


def test_a_parent_answers_for_the_first_edit_of_a_subagent_that_began_elsewhere(shop, project):
    shop.agent.append("prices.py", "# not committed\n")
    parent, elsewhere = Session(shop, "one"), project({"ty.toml": ""}).root
    try:
        child = Session(shop, "one", agent_id="a", cwd=str(elsewhere))
        shop.agent.replace(*WIDEN_NET)
        child.tool("Write", file_path=str(shop.agent.root / "prices.py"))
        parent.tool("Agent", prompt="Widen it.")
        assert "till.py:3" in parent.stop()
    finally:
        stop(elsewhere)


def test_an_error_of_unknown_author_becomes_its_own_when_it_makes_it_again(shop, pause):
    session, other = Session(shop, "one"), Session(shop, "other")
    shop.agent.replace(*WIDEN_NET)
    assert UNKNOWN in session.shell("ls")
    other.edit("prices.py", ", rate: int", "")
    pause()
    told = session.edit(*WIDEN_NET)
    assert "till.py:3" in told and UNKNOWN not in told
    assert "till.py:3" in session.stop()


def test_a_parent_answers_when_its_subagent_makes_an_old_error_again_that_a_person_has_mended(shop, pause):
    shop.agent.replace(*WIDEN_NET)
    parent, other = Session(shop, "one"), Session(shop, "other")
    child = Session(shop, "one", agent_id="a")
    shop.run("check", "till.py")
    shop.agent.replace("prices.py", ", rate: int", "")
    other.read()
    assert "till.py:3" in child.edit(*WIDEN_NET)
    pause()
    child.edit("labels.py", "return name", "return name + ''")
    parent.tool("Agent", prompt="Widen it.")
    assert "till.py:3" in parent.stop()


def test_an_error_of_unknown_author_is_told_in_full_when_a_command_makes_it_again(shop):
    session = Session(shop, "one")
    shop.agent.append("till.py", "print(absent)\n")
    assert UNKNOWN in session.shell("ls")
    shop.agent.replace("till.py", "print(absent)\n", "")
    shop.run("check", "till.py")
    session.announce("echo >> till.py")
    shop.agent.append("till.py", "print(absent)\n")
    told = session.shell("echo >> till.py")
    assert "`absent`" in told and UNKNOWN not in told
    assert "till.py:4" in session.stop()
