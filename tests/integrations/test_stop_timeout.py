"""A stop waits as long as the installed hook's timeout allows."""

import re

import pytest

from passive_lsp import hosts
from passive_lsp.cli import main


@pytest.mark.parametrize("name", [name for name in hosts.NAMES if "stop" in hosts.load(name).events.values()])
def test_a_hook_keeps_to_its_own_timeout_until_it_is_installed_again(tmp_path, name):
    host, file = hosts.load(name), tmp_path / hosts.load(name).project_file
    [event] = (event for event, moment in host.events.items() if moment == "stop")
    assert host.seconds_to_answer(event, str(tmp_path)) == 55
    main(["install", name, "--root", str(tmp_path)])
    assert host.seconds_to_answer(event, str(tmp_path)) == 125
    file.write_text(re.sub(r'(?<=": )130', "60", file.read_text()))
    assert host.seconds_to_answer(event, str(tmp_path)) == 55
    main(["install", name, "--root", str(tmp_path)])
    assert host.seconds_to_answer(event, str(tmp_path)) == 125
