"""The guess that an edit keeps a file's interface spares a turn the wait for its users, and cancels no check."""

import pytest

from passive_lsp.engine.checking import worker
from tests.support.agent import PATIENCE, places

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
    ("old", "new", "ignores_bodies", "waits"),
    [("1", "2", True, False), ("int", "str", True, True), ("1", "2", False, True)],
)
async def test_only_a_changed_interface_keeps_a_turn_waiting_for_its_users(
    faked, sweep, old, new, ignores_bodies, waits
):
    fake = await faked(FILES, SERVER | {"sweep": sweep, "ignores_bodies": ignores_bodies})
    fake.server.stalls_on = {"use.py"}
    fake.agent.replace("lib.py", old, new)
    await fake.engine.scan()
    while "use.py" not in asked(fake):
        fake.server.was_called.clear()
        await fake.server.was_called.wait()
    assert bool(await fake.turn(0)) == waits


@pytest.mark.parametrize("sweep", ["none", "each"])
async def test_the_users_are_checked_behind_the_turn_so_the_stop_has_nothing_left_to_ask(faked, sweep):
    fake = await faked(FILES, SERVER | {"sweep": sweep})
    fake.agent.replace("lib.py", "1", "2")
    assert await fake.turn() is None
    assert asked(fake) == set(FILES)
    assert await fake.stop() is None
    assert asked(fake) == set()


@pytest.mark.parametrize("sweep", ["none", "each"])
async def test_the_work_behind_a_turn_lets_it_end_first_but_keeps_no_stop_waiting(faked, monkeypatch, sweep):
    monkeypatch.setattr(worker, "_TURN_END", 100 * PATIENCE)
    fake = await faked(FILES, SERVER | {"sweep": sweep})
    fake.agent.replace("lib.py", "1", "2")
    assert await fake.turn(None) is None
    assert asked(fake) == {"lib.py"}
    assert await fake.stop() is None
    assert asked(fake) >= {"use.py", "far.py"}


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.real
def test_a_wrong_guess_about_typescript_hides_nothing(project, server):
    api = "export declare function open(): void\nexport interface Options {\n  retries: number\n}\n"
    use = "import type { Options } from './api'\nexport const options: Options = { retries: 3 }\n"
    agent = project({"package.json": "{}", "tsconfig.json": "{}", "api.ts": api, "use.ts": use}).use(server)
    agent.warmed().replace("api.ts", "retries", "tries")
    assert places(agent.stop()) == ["use.ts:2"]


@pytest.mark.real
def test_a_wrong_guess_about_c_hides_nothing(project):
    header = "#pragma once\ntypedef struct __attribute__((packed)) {\n  int length;\n} Frame;\n"
    main = '#include "frame.h"\nint size(Frame *frame) { return frame->length; }\n'
    agent = project({"compile_flags.txt": "-xc\n", "frame.h": header, "main.c": main}).use("clangd")
    agent.warmed().replace("frame.h", "length", "bytes")
    assert places(agent.stop()) == ["main.c:2"]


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


@pytest.mark.real
@pytest.mark.parametrize("server", ["pyright", "basedpyright"])
def test_a_body_whose_type_is_inferred_still_breaks_a_distant_caller(project, server):
    middle, far = "from lib import price\n\nCOST = price()\n", "from middle import COST\n\nTOTAL = COST + 1\n"
    agent = project({"lib.py": "def price():\n    return 1\n", "middle.py": middle, "far.py": far}).use(server)
    agent.warmed().replace("lib.py", "1", "'one'")
    assert places(agent.stop()) == ["far.py:3"]


@pytest.mark.real
@pytest.mark.parametrize("server", ["pyright", "ty"])
def test_an_attribute_that_a_typed_method_drops_still_breaks_its_user(project, server):
    cart = "class Cart:\n    def fill(self) -> None:\n        self.size = 1\n        print('full')\n"
    agent = project({"lib.py": cart, "use.py": "from lib import Cart\n\nprint(Cart().size)\n"}).use(server)
    agent.warmed().replace("lib.py", "self.size = 1", "print(1)")
    assert places(agent.turn()) == ["use.py:3"]


async def test_a_turn_waits_for_the_sweep_only_if_something_imports_the_module(faked):
    files = {"lib.py": "rate = 1\n", "leaf.py": "import lib\n", "far.py": ""}
    fake = await faked(files, {"languages": {".py": "python"}, "module": "^", "sweep": "each"}, wait=PATIENCE)
    fake.server.stalls_on = {"far.py"}
    fake.agent.append("leaf.py", "size = 1\n")
    assert await fake.turn(None) is None
    fake.server.stalls_on = set()
    fake.agent.write("lib.py", "other = 1\n")
    fake.server.take_calls()
    assert await fake.turn(None) is None
    assert fake.server.calls[-1].method == "sweep"
