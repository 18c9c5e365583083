"""The checks, played through the public interface."""

from contextlib import contextmanager

from tests.conformance.cases import entry_of
from tests.support.agent import SERVERS, Agent

CHECKS = ("break", "fix", "clean edit", "old error", "broken caller", "cold start")
PASSED = "pass"
_WAIT = 120  # A server on the JVM can take a minute to start.


def play(name, case, folder):
    """For each check that applies: PASSED, or what the model was told instead."""
    told = {}
    with _project(name, case, folder / "warm", case.clean) as agent:
        _turn(agent)
        attachment = _edit(agent, case.path, case.clean + case.mistake)
        told["break"] = _judge(attachment, _paths(attachment) == {case.path})
        attachment = _edit(agent, case.path, case.clean)
        told["fix"] = _judge(attachment, attachment and attachment.fixed and not agent.chat.standing())
        attachment = _edit(agent, case.path, case.harmless + case.clean)
        told["clean edit"] = _judge(attachment, attachment is None)
        if case.caller:
            library, old, new, caller = case.caller
            agent.replace(library, old, new)
            attachment = _turn(agent)
            told["broken caller"] = _judge(attachment, caller in _paths(attachment))
    with _project(name, case, folder / "old", case.clean + case.mistake) as agent:
        _turn(agent)
        attachment = _edit(agent, case.path, case.harmless + case.clean + case.mistake)
        told["old error"] = _judge(attachment, attachment is None)
    with _project(name, case, folder / "cold", case.clean) as agent:
        attachment = _edit(agent, case.path, case.clean + case.mistake)
        told["cold start"] = _judge(attachment, _paths(attachment) == {case.path}, may_doubt=True)
    if told["break"] != PASSED:
        # Silence proves nothing about a server that missed the break.
        told |= dict.fromkeys(("fix", "clean edit", "old error"), "proves nothing without the break")
    return told


@contextmanager
def _project(name, case, root, text):
    agent = Agent(root, case.files | {case.path: text})
    if case.node_modules:
        (root / "node_modules").symlink_to(SERVERS / case.node_modules / "node_modules")
    try:
        yield agent.start(use=[entry_of(name), *case.beside])
    finally:
        agent.close()


def _turn(agent):
    return agent.turn(wait=_WAIT)


def _edit(agent, path, text):
    agent.write(path, text)
    return _turn(agent)


def _paths(attachment):
    return {diagnostic.path for diagnostic in attachment.diagnostics} if attachment else set()


def _judge(attachment, is_right, *, may_doubt=False):
    if attachment is None:
        return PASSED if is_right else "nothing was said"
    is_in_doubt = not may_doubt and any(diagnostic.maybe_old for diagnostic in attachment.diagnostics)
    return PASSED if is_right and not attachment.unchecked and not is_in_doubt else attachment.text
