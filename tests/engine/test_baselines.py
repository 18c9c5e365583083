"""When a source is asked about the past, and what is made of its answers. No process is started."""

from passive_lsp.core.authors.activity import Statement
from passive_lsp.core.authors.change_log import Claim
from passive_lsp.engine import EngineConversation
from passive_lsp.source import ServerTimeout
from tests.support.agent import PATIENCE, places
from tests.support.fake_source import Call

OLD = {"lib.x": "tax = has tax\n", "use.x": "needs tax\nerror: old\n"}


def rewinds(fake):
    return [call for call in fake.server.take_calls() if call.overlay]


async def test_a_file_with_problems_and_no_baseline_is_rewound_once(faked):
    fake = await faked(OLD)
    fake.agent.write("lib.x", "tax = gone\n")
    assert places(await fake.turn()) == ["use.x:1"]
    assert rewinds(fake) == [Call("check", ["use.x"], {"lib.x": OLD["lib.x"]})]
    fake.agent.append("lib.x", "tax = still gone\n")
    assert await fake.turn() is None
    assert rewinds(fake) == []


async def test_a_clean_edit_and_a_new_file_need_no_rewind(faked):
    fake = await faked({"a.x": "fine\n"})
    fake.agent.append("a.x", "still fine\n")
    fake.agent.write("new.x", "error: new\n")
    assert places(await fake.turn()) == ["new.x:1"]
    assert rewinds(fake) == []


async def test_a_finished_warm_up_spares_the_rewind(faked):
    fake = await faked(OLD, {"sweep": "each"}, warm=True)
    assert await fake.turn() is None
    fake.agent.write("lib.x", "tax = gone\n")
    assert places(await fake.turn()) == ["use.x:1"]
    assert rewinds(fake) == []


async def test_an_edit_during_the_warm_up_is_not_taken_for_old(faked):
    fake = await faked(OLD, {"sweep": "each"})
    [checker] = map(fake.engine.dispatcher.checker_for, fake.engine.context.router.route("lib.x").resolved_servers)
    fake.agent.write("lib.x", "tax = gone\n")  # No scan has seen this when the warm-up reads it.
    checker.warm_up()
    await fake.server.was_called.wait()
    assert places(await fake.turn()) == ["use.x:1"]


async def test_conversations_that_began_together_share_a_rewind(faked):
    fake = await faked(OLD)
    other = await EngineConversation.begin(fake.engine)
    fake.agent.write("lib.x", "tax = gone\n")
    assert places(await fake.turn()) == places((await other.draft_turn(PATIENCE)).deliver()) == ["use.x:1"]
    assert len(rewinds(fake)) == 1


async def test_what_a_failed_rewind_leaves_unknown_is_marked_and_holds_no_stop(faked):
    fake = await faked({"a.x": "error: old\n"})
    fake.server.failures = [None, ServerTimeout("gave no answer")]
    fake.agent.append("a.x", "error: new\n")
    assert {d.message: d.maybe_old for d in (await fake.turn()).diagnostics} == {"new": False, "old": True}
    assert places(await fake.stop()) == ["a.x:2"]


async def test_a_source_that_cannot_rewind_is_never_given_an_overlay(faked):
    fake = await faked(OLD, {"rewind": "none"})
    fake.agent.write("lib.x", "tax = gone\n")
    assert all(d.maybe_old for d in (await fake.turn()).diagnostics)
    assert rewinds(fake) == []


async def test_a_rewind_that_was_asked_before_the_edit_proved_to_be_a_persons_is_dropped(faked):
    fake = await faked({"a.x": "fine\n"})
    fake.server.may_rewind.clear()
    fake.agent.append("a.x", "error: the person's\n")
    await fake.engine.scan()
    await fake.server.was_rewound.wait()
    with fake.conversation.stating(Statement(Claim.DENIED, Claim.DENIED)):
        await fake.conversation.scan()
    fake.server.may_rewind.set()
    assert await fake.turn() is None
