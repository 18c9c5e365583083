import asyncio
import os
from unittest.mock import patch

import pytest
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher, query

from passive_lsp.integrations.claude_agent_sdk import PassiveLsp
from tests.integrations.frameworks.zoo import assert_story, mentions
from tests.integrations.hosts.models import Call, Model

WIDEN = Call("Bash", {"command": "sed -i 's/weight: int/weight: int, age: int/' zoo/feed.py"})
LOOK = Call("Bash", {"command": "ls"})
MEND = Call("Bash", {"command": "sed -i 's/(80)/(80, 3)/' keeper.py"})


@pytest.fixture
def model(zoo, tmp_path):
    """The SDK hands its whole environment to the host, so ours is replaced."""
    home = tmp_path / "home"
    home.mkdir()
    with Model() as model:
        environment = {
            "PATH": os.defpath,
            "HOME": str(home),
            "TMPDIR": str(home),
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "PYTEST_CURRENT_TEST": "",
        }
        with patch.dict(os.environ, environment, clear=True):
            yield model


def options(zoo, hooks, **more):
    allowed = {"allowed_tools": ["Bash", "Agent"], "permission_mode": "acceptEdits"}
    return ClaudeAgentOptions(cwd=zoo.root, hooks=hooks, setting_sources=[], **allowed, **more)


def ask(options):
    async def consume():
        return [message async for message in query(prompt="go", options=options)][-1]

    return asyncio.run(consume())


def test_the_next_request_holds_the_broken_caller_and_keeps_it(zoo, adapt, model):
    prompts = []

    async def own_hook(payload, tool_use_id, context):
        prompts.append(payload["prompt"])
        return {}

    model.script.extend([WIDEN, LOOK, MEND, "done"])
    hooks = adapt(PassiveLsp).hooks({"UserPromptSubmit": [HookMatcher(hooks=[own_hook])]})
    assert ask(options(zoo, hooks)).result == "done"
    assert_story(model.requests)
    assert prompts == ["go"]


def test_a_standing_error_holds_the_stop_once_and_a_resumed_session_goes_on(zoo, adapt, model):
    hooks = adapt(PassiveLsp).hooks()
    model.script.extend([WIDEN, "done", "really", MEND, "done"])
    first = ask(options(zoo, hooks))
    assert first.result == "really"
    ask(options(zoo, hooks, resume=first.session_id))
    assert mentions(model.requests) == [0, 1, 2, 2, 2]
    assert "Fixed 1" in model.requests[-1]


def test_a_subagent_does_not_take_the_news_from_its_parent(zoo, adapt, model):
    delegate = Call("Agent", {"description": "Widen", "prompt": "Widen it.", "subagent_type": "general-purpose"})
    model.script.extend([delegate, WIDEN, "reported", "done"])
    ask(options(zoo, adapt(PassiveLsp, hold_stop=False).hooks()))
    assert mentions(model.requests) == [0, 0, 1, 1]


async def test_what_stands_is_told_again_after_a_compaction(zoo, adapt, model):
    model.script.extend([WIDEN, "done", "<summary>We worked.</summary>", "done"])
    async with ClaudeSDKClient(options(zoo, adapt(PassiveLsp, hold_stop=False).hooks())) as client:
        for prompt in ("go", "/compact", "go on"):
            await client.query(prompt)
            async for _ in client.receive_response():
                pass
    assert "age: int" in model.requests[1]
    assert "age: int" not in model.requests[-1]
    assert mentions(model.requests) == [0, 1, 1, 1]


async def test_the_person_hears_at_every_stop_of_a_check_that_failed(project):
    absent = {"command": ["no-such-server"], "languages": {".x": "x"}}
    agent = project().start(servers={"absent": absent})
    [[answer]] = (matcher.hooks for matcher in PassiveLsp(agent.chat).hooks()["Stop"])
    agent.write("a.x", "new\n")
    first, second = [await answer({"hook_event_name": "Stop", "session_id": "s"}, None, {}) for _ in range(2)]
    assert first["systemMessage"].startswith("passive-lsp: Not checked: a.x (absent is not installed")
    assert second == first


async def test_the_person_hears_of_a_stop_that_raised(project, monkeypatch):
    def refuse(*_, **__):
        raise OSError("No room.")

    [[answer]] = (matcher.hooks for matcher in PassiveLsp(project().start().chat).hooks()["Stop"])
    monkeypatch.setattr("passive_lsp.Conversation.before_stop", refuse)
    told = await answer({"hook_event_name": "Stop", "session_id": "s"}, None, {})
    assert told == {"systemMessage": "passive-lsp: This stop was not checked. No room."}


def test_with_follow_tools_a_persons_save_is_not_the_agents(zoo, adapt, model):
    async def save(payload, tool_use_id, context):
        zoo.with_a_person().meanwhile()
        return {}

    model.script.extend([WIDEN, Call("Read", {"file_path": str(zoo.root / "keeper.py")}), MEND, "done"])
    hooks = adapt(PassiveLsp, follow_tools=True).hooks({"PreToolUse": [HookMatcher(matcher="Read", hooks=[save])]})
    assert ask(options(zoo, hooks)).result == "done"
    assert (zoo.root / "notes.py").exists()
    assert_story(model.requests)
