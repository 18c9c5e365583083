"""An edit that leaves a file's interface as it was is checked in that file alone."""

import pytest

from tests.support.agent import places

FILES = {
    "lib.py": "def tax() -> int:\n    return 1\n",
    "use.py": "from lib import tax\n",
    "far.py": "import use\n",
}
SERVER = {"languages": {".py": "python"}, "ignores_bodies": True}


def asked(fake):
    return {path for call in fake.server.take_calls() if not call.overlay for path in call.paths}


@pytest.mark.parametrize("sweep", ["none", "each"])
@pytest.mark.parametrize(
    ("old", "new", "ignores_bodies", "checked"),
    [("1", "2", True, {"lib.py"}), ("int", "str", True, set(FILES)), ("1", "2", False, set(FILES))],
)
async def test_only_a_changed_interface_is_checked_widely(faked, sweep, old, new, ignores_bodies, checked):
    fake = await faked(FILES, SERVER | {"sweep": sweep, "ignores_bodies": ignores_bodies})
    fake.agent.replace("lib.py", old, new)
    assert (await fake.turn(), await fake.stop()) == (None, None)
    assert asked(fake) == checked


@pytest.mark.parametrize("sweep", ["none", "each"])
async def test_a_wide_check_is_not_repeated_for_a_later_edit_to_a_body(faked, sweep):
    fake = await faked(FILES, SERVER | {"sweep": sweep})
    fake.agent.replace("lib.py", "int", "float")
    await fake.stop()
    assert asked(fake) == set(FILES)
    fake.agent.replace("lib.py", "1", "2")
    await fake.stop()
    assert asked(fake) == {"lib.py"}


async def test_an_edit_to_a_body_does_not_hide_an_earlier_change_of_interface_from_the_stop(faked):
    fake = await faked(FILES, SERVER)
    for old, new in (("int", "float"), ("1", "2")):
        fake.agent.replace("lib.py", old, new)
        await fake.turn()
    assert "far.py" not in asked(fake)
    await fake.stop()
    assert "far.py" in asked(fake)


async def test_a_new_problem_elsewhere_is_checked_again_all_the_same(faked):
    fake = await faked(FILES, SERVER)
    fake.agent.write("use.py", "error: real\n")
    await fake.turn()
    fake.server.take_calls()
    fake.agent.replace("lib.py", "1", "2")
    assert places(await fake.stop()) == ["use.py:1"]
    assert {"lib.py", "use.py"} <= asked(fake)


async def test_a_stop_does_not_wait_for_the_warm_up_of_a_server_that_no_edit_concerns(faked):
    fake = await faked(FILES, SERVER | {"sweep": "each", "starts_on_read": True}, warm=True)
    fake.server.may_answer.clear()
    await fake.server.was_called.wait()
    fake.agent.write("notes.txt", "Nothing checks this.\n")
    assert await fake.stop() is None
    assert fake.conversation.unchecked() == [] and not fake.engine.server_statuses()[0].is_idle


@pytest.mark.parametrize("server", ["pyright", "basedpyright"])
def test_a_body_whose_type_is_inferred_still_breaks_a_distant_caller(project, server):
    middle, far = "from lib import price\n\nCOST = price()\n", "from middle import COST\n\nTOTAL = COST + 1\n"
    agent = project({"lib.py": "def price():\n    return 1\n", "middle.py": middle, "far.py": far}).use(server)
    agent.warmed().replace("lib.py", "1", "'one'")
    assert places(agent.stop()) == ["far.py:3"]


@pytest.mark.parametrize("server", ["pyright", "ty"])
def test_an_attribute_that_a_typed_method_drops_still_breaks_its_user(project, server):
    cart = "class Cart:\n    def fill(self) -> None:\n        self.size = 1\n        print('full')\n"
    agent = project({"lib.py": cart, "use.py": "from lib import Cart\n\nprint(Cart().size)\n"}).use(server)
    agent.warmed().replace("lib.py", "self.size = 1", "print(1)")
    assert places(agent.turn()) == ["use.py:3"]
