"""Plays a feature through a conversation with the default settings, one step a turn."""

import time
from pathlib import Path

from passive_lsp.blocking import Conversation, Workspace
from tests.benchmarks.features.script import Feature, Shell
from tests.benchmarks.features.transcript import Transcript, Turn

_WARM_UP_LIMIT = 120  # seconds
_THINKING = 1  # seconds between steps; a real model takes longer, which leaves the sweep more time


def replay(feature: Feature, root: Path, *, warm: bool = True) -> Transcript:
    turns = []
    with Workspace(root) as workspace:
        chat = workspace.conversation()
        if warm:
            chat.before_turn(wait=_WARM_UP_LIMIT)
        for step in feature.steps:
            step.apply(root)
            if not isinstance(step, Shell):  # a host knows only what its edit tools touched
                chat.edited(step.path)
            turns.append(_turn(chat, str(step)))
            time.sleep(_THINKING)
        tests = feature.tests.run(root)
        turns.append(_turn(chat, str(feature.tests)))
        began = time.monotonic()
        stop = Turn("stop", chat.before_stop(), time.monotonic() - began)
        return Transcript(feature, turns, stop, tests, chat.standing())


def _turn(chat: Conversation, action: str) -> Turn:
    began = time.monotonic()
    return Turn(action, chat.before_turn(), time.monotonic() - began)
