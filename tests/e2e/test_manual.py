"""The manual's examples do what it says of them."""

import re
from pathlib import Path

import pytest

from tests.support.agent import places


@pytest.mark.real
def test_the_example_settings_mute_a_real_error_in_the_tests_only(project):
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    example = re.search(r"(?s)```toml\n(.*?)```", manual)[1]
    agent = project({"ty.toml": "", "passive-lsp.toml": example}).start().warmed()
    for path in ("zoo.py", "tests/test_zoo.py", "generated/zoo.py"):
        agent.write(path, "class Cage: ...\n\n\nCage().lion\n")
    assert places(agent.turn()) == ["zoo.py:4"]
