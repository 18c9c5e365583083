"""Some hosts hand the text that held a stop to the prompt hook, as if a person had typed it."""

import pytest

from passive_lsp.daemon import logs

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

    def is_taken_for_a_prompt(text, **fields):
        before = logs.last(host.agent.root, f"hook-{name}")
        host.hook(prompt, prompt=text, **fields)
        host.status()  # The daemon records a hook just after it has answered it.
        return logs.last(host.agent.root, f"hook-{name}") != before

    host.status()
    assert not is_taken_for_a_prompt(reason)
    assert not is_taken_for_a_prompt(f"{reason}\nAnother hook's reason.")
    assert is_taken_for_a_prompt(f"Mend this:\n{reason}")
    assert is_taken_for_a_prompt("Diagnostics: why are these still standing?")
    assert is_taken_for_a_prompt(reason, session_id="another")
