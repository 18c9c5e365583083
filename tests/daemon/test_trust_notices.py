"""The command that approves a project's programs reaches the person, and never the model."""

import pytest

from passive_lsp.daemon.logs import log_file

COMMAND = "passive-lsp trust"


@pytest.mark.parametrize(
    ("settings", "edited"),
    [
        ('[servers.own]\ncommand = ["true"]\nlanguages = { ".x" = "x" }\n', "a.x"),
        ('[servers.ty]\ncommand = ["true"]\n', "a.py"),
    ],
    ids=["nothing checks the file", "another program checks it"],
)
def test_only_the_person_gets_the_command(host, settings, edited):
    host.agent.append("passive-lsp.toml", settings)
    host.start().agent.write(edited, "one = 1\n")
    checked = host.run("check", edited)
    told = host.after_tool()
    assert "for the user's trust" in told
    assert COMMAND not in told + checked.stdout + checked.stderr
    stop = host.hook("Stop")
    assert list(stop) == ["systemMessage"]
    assert stop["systemMessage"].count(COMMAND) == stop["systemMessage"].count("are not approved") == 1
    host.agent.append(edited, "two = 2\n")
    # The notice is repeated only while an edited file has no result at all.
    assert (COMMAND in str(host.hook("Stop"))) == (edited == "a.x")
    assert COMMAND in log_file(host.agent.root).read_text()
    assert COMMAND in host.run("doctor").stdout
