"""From an edit to its attachment, on real servers. Every round's answer is checked."""

import time
from collections import Counter
from functools import partial

import psutil

from tests.benchmarks.accuracy import checkers
from tests.benchmarks.common import downloads
from tests.benchmarks.speed.bare import Bare
from tests.benchmarks.speed.projects import BY_SERVER, copies
from tests.benchmarks.speed.rival import hermes
from tests.benchmarks.speed.rounds import Row, medians, timed
from tests.support.agent import PATIENCE

SERVERS = list(BY_SERVER)
_AGAINST_HERMES = {"pyright": 1, "typescript-language-server": 0.1}
_AGAINST_BATCH = {  # each with the code for a missing argument
    "ty": (checkers.ty, "missing-argument", 0.2),
    "tsc": (checkers.tsc, "2575", 1),
    "pyright": (checkers.pyright, "reportCallIssue", 1),
}
_NO_CAPS = {"max_total": 10_000, "max_per_file": 10_000, "max_chars": 10**7}


def until_quiet():
    """A model thinks between edits. Nobody's background work may fall into another's round."""

    def cpu_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in psutil.Process().children(recursive=True))

    before = None
    while before != (before := cpu_seconds()):
        time.sleep(0.1)


def until_checked(agent):
    """Turns with the default wait, and more of them for as long as one says that it is still checking."""
    turns = [agent.chat.before_turn()]
    while turns[-1] and any(item.pending for item in turns[-1].unchecked):
        turns.append(agent.chat.before_turn(wait=0.05))
    return [turn for turn in turns if turn]


def edit_leaf(agent, project, number, *, broken):
    agent.turn()
    until_quiet()
    began = time.perf_counter()
    agent.write(project.leaf, project.leaf_text(number, broken=broken))
    turns = until_checked(agent)
    seconds = time.perf_counter() - began
    assert [d.path for turn in turns for d in turn.diagnostics] == [project.leaf] * broken, turns
    agent.turn()
    return seconds


def leaf(servers):
    for server in servers:
        project = BY_SERVER[server]
        with copies(server, 2) as (agent, other), Bare(other.root, server, project.leaf) as bare:

            def ask_bare(number, project=project, bare=bare):
                until_quiet()
                began = time.perf_counter()
                assert bare.edit(project.leaf_text(number, broken=True))
                return time.perf_counter() - began

            agent.start(use=[server])
            ours, floor = medians(41, partial(edit_leaf, agent, project, broken=True), ask_bare)
            yield Row(f"Warm edit, {server}", ours, "a bare connection", floor, 1.1, 0.004)


def rival(servers):
    wheel = downloads.wheel("hermes-agent==0.19.0")
    for server in filter(_AGAINST_HERMES.__contains__, servers):
        project, found = BY_SERVER[server], Counter()
        with copies(server, 2) as (agent, other), hermes(wheel, other.root / project.leaf) as edit:

            def ask_hermes(number, *, broken, project=project, edit=edit, found=found):
                until_quiet()
                seconds, problems = edit(project.leaf_text(number, broken=broken))
                found[broken] += bool(problems)
                return seconds

            agent.start(use=[server])
            for kind, broken in (("Breaking", True), ("Clean", False)):
                ours, theirs = medians(
                    5, partial(edit_leaf, agent, project, broken=broken), partial(ask_hermes, broken=broken)
                )
                remark = f"hermes-agent reported a problem in {found[broken]} of 6 rounds"
                yield Row(f"{kind} edit, {server}", ours, "hermes-agent", theirs, _AGAINST_HERMES[server], 0, remark)


def hub(servers):
    for server in filter(_AGAINST_BATCH.__contains__, servers):
        with copies(server, 2) as (agent, other):
            yield _hub_row(server, agent, other)


def _hub_row(server, agent, other):
    project, (batch, code, factor) = BY_SERVER[server], _AGAINST_BATCH[server]
    old = {finding.path for finding in batch(other.root)[0] if finding.code == code}
    other.replace(project.hub, *project.widen)
    broken, told, seconds = set(), [], []

    def check_all(_):
        until_quiet()
        return timed(lambda: broken.update({f.path for f in batch(other.root)[0] if f.code == code} - old))

    def edit(_):
        until_quiet()
        agent.replace(project.hub, *project.widen)
        seconds.append(timed(lambda: told.append(until_checked(agent))))
        agent.replace(project.hub, *reversed(project.widen))
        agent.turn(10 * PATIENCE)
        return seconds[-1]

    agent.start(use=[server], **_NO_CAPS).turn(10 * PATIENCE)
    ours, theirs = medians(3, edit, check_all)
    places = [d for turn in told[-1] for d in turn.diagnostics]
    untold = [broken - {d.path for turn in turns for d in turn.diagnostics} for turns in told]
    assert broken and not any(untold), untold
    characters = sum(len(turn.text) for turn in told[-1] if turn.diagnostics) / len(places)
    files = len({d.path for d in places})
    remark = f"{len(places)} errors in {files} files, {characters:.0f} characters each; first round {seconds[0]:.2f} s"
    return Row(f"Widely used function, {server}", ours, "the batch checker", theirs, factor, 0, remark)
