"""A formatter's run over many files keeps old errors old, and hides no new one."""

import pytest

from passive_lsp.engine.checking.work_queue import BATCH_FILES
from tests.support.agent import places

NAMES = [f"m{number}.py" for number in range(3 * BATCH_FILES + 10)]
SOURCE = "from lib import total\nprint( 'old', total(1), gone )\n"


@pytest.mark.real
@pytest.mark.parametrize("is_warm", [True, False])
@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_only_the_planted_errors_are_told(project, server, is_warm):
    lib = "def total(net: int) -> int:\n    return net\ndef tax(): ...\n"
    agent = project({"lib.py": lib, "far.py": "from lib import tax\ntax()\n", **dict.fromkeys(NAMES, SOURCE)})
    agent.use(server, warm=is_warm, max_per_file=1).warmed()
    for name in NAMES:
        agent.write(name, 'from lib import total\n\nprint(\n    "old",\n    total(1),\n    gone,\n)\n')
    agent.append("m7.py", "planted\n")
    agent.replace("lib.py", "tax()", "tax(rate)")
    assert agent.sees() == ["far.py:2", "m7.py:8"]
    assert set(places(agent.stop())) == {"far.py:2", "m7.py:8"}


async def test_a_server_that_sweeps_in_one_request_is_not_asked_about_each_file(faked):
    fake = await faked({}, {"sweep": "workspace"})
    for number in range(BATCH_FILES + 1):
        fake.agent.write(f"{number}.x", "error: planted\n" if number == 7 else "fine\n")
    assert places(await fake.turn()) == ["7.x:1"]
    assert [call.method for call in fake.server.calls] == ["sweep"]
