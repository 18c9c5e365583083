"""Some hosts hand the text that held a stop to the prompt hook, as if a person had typed it."""

import json

import pytest

from passive_lsp.hosts.payloads import translate

EVENTS = {
    "copilot": ("PostToolUse", "Stop", "UserPromptSubmit"),
    "gemini": ("AfterTool", "AfterAgent", "BeforeAgent"),
    "qwen": ("PostToolBatch", "Stop", "UserPromptSubmit"),
}


@pytest.mark.parametrize("name", EVENTS)
def test_our_own_text_is_no_prompt_but_one_that_quotes_it_is(host, name):
    after_tool, stop, prompt = EVENTS[name]
    host.start(name).break_the_caller()
    host.hook(after_tool)
    reason = host.hook(stop)["reason"]

    assert translate(name, json.loads(host.payload(prompt, prompt=reason))) is None
    assert translate(name, json.loads(host.payload(prompt, prompt=f"Mend this:\n{reason}")))["moment"] == "prompt"
