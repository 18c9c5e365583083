"""Faults that the accuracy replay found on real projects, each cut down to a few lines."""

import pytest


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly"])
def test_a_module_in_a_new_folder_is_found_until_the_folder_goes(project, server):
    agent = project({"pyproject.toml": "", "shop/__init__.py": "", "shop/tax.py": "RATE = 1\n"})
    agent.use(server).warmed()
    agent.write("shop/app.py", "from .parts.cart import total\n\nprint(total)\n")
    assert agent.sees() == ["shop/app.py:1"]
    agent.write("shop/parts/cart.py", "from ..tax import RATE\n\ntotal = RATE\n")
    assert agent.sees() == []
    assert agent.chat.standing() == []
    agent.sh("rm -r shop/parts")
    assert agent.sees() == ["shop/app.py:1"]
