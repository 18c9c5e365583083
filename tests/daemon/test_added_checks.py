"""A check that is added during a conversation reads files that no checker read before. They are not new for that."""

import sys

import pytest

from tests.support.harness import write_user_settings

CHECK = "import pathlib, sys\nsys.exit(any('wrong' in file.read_text() for file in pathlib.Path().glob('*.notes')))\n"


def add_the_check(host):
    write_user_settings(f"stop_checks = ['\"{sys.executable}\" check.py']\n")
    host.after_tool()


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_stop_check_that_fails_on_an_old_file_holds_no_stop(host, is_committed):
    host.agent.write("check.py", CHECK)
    host.agent.write("old.notes", "wrong\n")
    if is_committed:
        host.agent.sh("git add -A && git commit -qm notes")
    host.start().agent.write("new.py", "print(1)\n")
    host.after_tool()
    add_the_check(host)
    assert host.context("Stop") == ""
    assert host.status()["conversations"][0]["edited_files"] == 1


def test_a_file_that_came_while_no_check_read_it_is_not_new_either(host):
    host.agent.write("check.py", CHECK)
    host.start().agent.write("late.notes", "wrong\n")
    host.hook("UserPromptSubmit")
    host.agent.write("new.py", "print(1)\n")
    host.after_tool()
    add_the_check(host)
    assert host.context("Stop") == ""
