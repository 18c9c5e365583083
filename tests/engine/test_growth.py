"""Files that came and went leave nothing behind for later turns to look at or to store."""

import json

import pytest

from passive_lsp.daemon.store import BlobWriter
from passive_lsp.files import stat_tracker
from tests.support.agent import places


@pytest.mark.exhaustive
@pytest.mark.parametrize("inotify", [True, False])
async def test_thousands_of_files_that_came_and_went_cost_an_idle_turn_nothing(faked, monkeypatch, inotify):
    fake = await faked({"kept.x": "fine\n"}, inotify=inotify)
    for number in range(3000):
        fake.agent.write(f"burst/{number // 50}/{number}.x", "fine\n")
    assert await fake.turn() is None
    fake.agent.sh("rm -r burst")
    for _ in range(2):
        assert await fake.turn() is None

    looked_at, stamp_of = [], stat_tracker.stamp_of
    monkeypatch.setattr(stat_tracker, "stamp_of", lambda path: looked_at.append(path) or stamp_of(path))
    assert await fake.turn() is None
    assert len(looked_at) < 200
    assert len(fake.engine.context.registry.paths_of("fake")) <= 1
    writer = BlobWriter(fake.engine.context.scanner.secrets)
    assert len(json.dumps(fake.conversation.dump(writer))) + sum(map(len, writer.new.values())) < 2000

    fake.agent.write("burst/0/0.x", "error: back again\n")
    assert places(await fake.turn()) == ["burst/0/0.x:1"]
