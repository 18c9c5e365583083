"""One seed's conversation: a random project, random steps, and a judgement of every turn."""

import logging
import random
import subprocess
import venv
from collections import Counter
from difflib import unified_diff
from logging.handlers import BufferingHandler
from typing import NamedTuple

from passive_lsp.blocking import Workspace
from tests.stress.differential.editor import Editor
from tests.stress.differential.judge import Judge
from tests.stress.differential.languages import Python, TypeScript
from tests.stress.differential.oracle import NEW, ages, run_checker
from tests.support.agent import PATIENCE, SERVERS
from tests.support.harness import temporary_home

TURNS = 20
_NODE_MODULES = {"tsc": "ts7", "typescript-language-server": "ts5"}
_UNCAPPED = {"max_per_file": 1000, "max_total": 1000, "max_chars": 1_000_000}
_EDITS = {
    Editor.add_statements: 5,
    Editor.change_definition: 5,
    Editor.change_body: 3,
    Editor.remove_statement: 3,
    Editor.repeat_statement: 1,
    Editor.move_statement: 1,
    Editor.add_comment: 1,
    Editor.rename_name: 2,
}
_RESTRUCTURINGS = {
    Editor.create_module: 2,
    Editor.shadow_module: 2,
    Editor.shadow_library: 1,
    Editor.delete_file: 2,
    Editor.move_file: 2,
    Editor.move_folder: 2,
    Editor.change_settings: 0.3,
}
_COMMIT = "git add -A && git commit -qm work"
_COLLEAGUES_COMMIT = "git add -A && git commit -qm theirs"
_OWN_GIT = (_COMMIT, _COMMIT, "git stash -u", "git stash pop || git reset --hard", "git gc -q", "git checkout -- .")
_MOVING_GIT = (
    "git switch theirs",
    "git switch main",
    _COMMIT + "; git switch theirs",
    _COMMIT + "; git switch main",
    _COMMIT + "; git merge --no-edit colleague~ || git merge --abort",
    _COMMIT + "; git merge --no-edit colleague || git merge --abort",
    _COMMIT + "; git rebase colleague || git rebase --abort",
    "git reflog expire --expire=now --all && git gc -q --prune=now",
)


class Outcome(NamedTuple):
    tally: Counter
    faults: list
    """An episode ends with the first turn that has any."""
    story: list
    """The steps, with what each changed, and what the agent was told."""


def server_of(seed):
    """About half of the seeds use ty and half tsc. One in 125 uses the much slower typescript-language-server."""
    return "typescript-language-server" if seed % 125 == 24 else ("ty", "tsc")[seed % 25 % 2]


def play(seed, *, turns=TURNS, settings=()):
    errors = BufferingHandler(capacity=1000)
    errors.setLevel(logging.ERROR)
    logging.getLogger("passive_lsp").addHandler(errors)
    try:
        with temporary_home() as folder:
            episode = _Episode(seed, folder / "work/project")
            episode.run(turns, dict(settings))
    finally:
        logging.getLogger("passive_lsp").removeHandler(errors)
    faults = episode.judge.faults + [record.getMessage() for record in errors.buffer]
    return Outcome(episode.judge.tally, faults, episode.story)


class _Episode:
    def __init__(self, seed, root):
        self._random, self._root, self._server = random.Random(seed), root, server_of(seed)
        self._editor = Editor(root, Python() if self._server == "ty" else TypeScript(), self._random)
        self.judge, self.story = Judge(), []
        self._files = {}
        self._start_mode = self._random.choice(["warm", "warm", "warming", "cold", "cold"])
        self._git_mode = self._random.choice(["branches"] * 5 + ["clean", "dirty", "dirty", "none"])
        # Once the structure has changed, every baseline comes from a copy, so some episodes change it rarely.
        share = self._random.choice([0.1, 1, 1])
        self._steps = _EDITS | {step: weight * share for step, weight in _RESTRUCTURINGS.items()}
        root.parent.mkdir()
        self._editor.build()
        if self._server in _NODE_MODULES:
            (root / "node_modules").symlink_to(SERVERS / _NODE_MODULES[self._server] / "node_modules")
        else:  # Without an environment, imports of unknown packages are by design not reported.
            venv.create(root / ".venv", symlinks=True)
        self._note(f"{self._server}, {self._start_mode}, git: {self._git_mode}, {self._editor.style}")
        self._starts = self._make_history()
        self._visited, self._fixed = [], set()
        self._steps[Editor.generate] = 3

    def run(self, turns, settings):
        config = {"use": [self._server], "warm": self._start_mode != "cold", **_UNCAPPED, **settings}
        with Workspace(self._root, config=config) as workspace:
            chat = workspace.conversation()
            if self._start_mode == "warm":
                chat.before_turn(wait=PATIENCE)
            self._start = self._current_start()
            for turn in range(1, turns + 1):
                self.story.append(f"Turn {turn}")
                self._take_turn(chat, is_last=turn == turns)
                if faults := " ".join(self.judge.faults):
                    self.story += [
                        f"At the start: {f}" for f in self._start.findings if f.source.split()[-1] in faults.split()
                    ]
                    return

    def _make_history(self):
        """Returns the checker's verdict on each commit that is not the agent's, or under None on the only start."""
        if self._git_mode != "none":
            self._shell(f"git init -qb main && {_COLLEAGUES_COMMIT}")
        if self._git_mode == "dirty":
            for _ in range(3):
                self._edit()
        if self._git_mode != "branches":
            return {None: self._check()}
        starts = {self._shell("git rev-parse HEAD"): self._check()}
        self._shell("git switch -c colleague")
        for _ in range(2):
            for _ in range(self._random.randint(1, 3)):
                self._edit()
            starts[self._shell(f"{_COLLEAGUES_COMMIT} --allow-empty && git rev-parse HEAD")] = self._check()
        self._shell("git branch theirs && git switch main")
        self._note("the colleague has made two commits; back on main")
        return starts

    def _current_start(self):
        """The project without the agent's work is the colleague's last commit that HEAD holds."""
        return self._starts.get(None) or self._starts[self._shell("git merge-base HEAD colleague")]

    def _take_turn(self, chat, *, is_last):
        random, judge = self._random, self.judge
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            self._run_git() if self._git_mode != "none" and random.random() < 0.2 else self._edit()
        stops = is_last or random.random() < 0.25
        mend = None if stops or random.random() > 0.05 else self._editor.make_typo()
        if mend:
            self._note("make_typo, until the next turn")
        # Some turns do not wait, so that the next edits come while the servers are at work.
        wait = random.choice([PATIENCE] * 4 + [None, 0])
        attachment = chat.before_turn(wait=wait)
        judge.tally["turns"] += 1
        now = self._check()
        judge.note_truth(truth := ages(now, self._start, self._visited, self._fixed))
        if NEW not in truth.values():
            self._fixed |= {old.identity for old in self._start.findings} - {finding.identity for finding in truth}
        self._hear(f"before_turn(wait={wait})", attachment)
        if stops:
            self._hear("before_stop()", chat.before_stop(wait=PATIENCE), holds_stop=True)
            judge.finish_stop(item for item in chat.unchecked() if item.path not in now.passed_over)
        if mend:  # Meanwhile tsc's command line gives nothing but the syntax error.
            mend()
            self._files = self._editor.files()
        else:
            judge.hear(chat.standing(), is_told=False)
            if stops or wait == PATIENCE:
                judge.forget_fixed()

    def _hear(self, call, attachment, *, holds_stop=False):
        self.story.append(f"  {call}")
        if attachment:
            self.story += [f"    > {line}" for line in attachment.text.splitlines()]
            self.judge.hear(attachment.diagnostics, holds_stop=holds_stop)

    def _edit(self):
        [step] = self._random.choices(list(self._steps), list(self._steps.values()))
        if what := step(self._editor):
            self._note(f"{step.__name__} {what}")

    def _run_git(self):
        command = self._random.choice(_OWN_GIT + (_MOVING_GIT if self._git_mode == "branches" else ()))
        self._shell(command)
        self._note(f"$ {command}")
        self.judge.tally["git commands"] += 1
        if (start := self._current_start()) is not self._start:
            self._visited.append(self._start)
            self._start = start

    def _check(self):
        return run_checker(self._server, self._root, self._editor.files())

    def _shell(self, command):
        """Git may refuse a command, as it would an agent's."""
        done = subprocess.run(command, shell=True, cwd=self._root, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    def _note(self, step):
        before, self._files = self._files, self._editor.files()
        self.story.append(f"  {step}")
        for path in sorted(before.keys() | self._files.keys()):
            old, new = (files.get(path, "").splitlines() for files in (before, self._files))
            changed = [line for line in list(unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
            self.story += [f"    | {path} {line}" for line in changed]
