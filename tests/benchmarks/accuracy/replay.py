"""Plays one project's edits to one server, through the public interface alone."""

import time

from passive_lsp.blocking import Workspace
from tests.benchmarks.accuracy.score import Score

NO_CAPS = {"max_per_file": 100_000, "max_total": 100_000, "max_chars": 100_000_000}
WARM_UP_SECONDS = 120
# mypy is left to be chosen, so that ty runs beside it as it does for users.
_CHOICES = {"mypy": {"servers": {name: {"diagnostics": False} for name in ("pyright", "ruff")}}}
_CHOICES["vue-language-server"] = {"use": ["vue-language-server", "typescript-language-server"]}


def replay(tree, verdicts, *, warm, wait):
    tree.reset()
    score = Score(verdicts, tree.edits)
    config = {**NO_CAPS, **_CHOICES.get(tree.server, {"use": [tree.server]}), "warm": warm, "wait": wait}
    with Workspace(tree.root, config=config) as workspace:
        chat = workspace.conversation()
        if warm:
            chat.before_turn(wait=WARM_UP_SECONDS)
        for turn in score.turns:
            tree.apply(turn.edit)
            began = time.monotonic()
            attachment = chat.before_turn()
            # A stop lets the server catch up, so there is one only where the turn left something unsaid.
            if unsaid := score.judge_turn(turn, attachment, seconds=time.monotonic() - began):
                score.judge_stop(turn, chat.before_stop(), unsaid)
        score.judge_stop(score.turns[-1], chat.before_stop(), [])
    return score
