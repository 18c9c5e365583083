"""The doubts that each turn and stop renews: servers advise, and the project's own commands decide."""

from collections.abc import Collection, Iterator

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Doubt, Effect
from passive_lsp.core.problems import Problem
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState

_ADVICE = Doubt(Effect.PROVISIONAL, "the project's own command decides")
_REJECTED = Doubt(Effect.DROPPED, "the project's own command does not find it")


def renew_doubts(engine: Engine, state: ConversationState, unconfirmed: Collection[Problem] = ()) -> list[str]:
    """Returns the notes on what must be built, where no declared check builds it."""
    state.tracker.catch_up()
    router, problems = engine.context.router, list(state.tracker.current())
    doubts = {p: _by_deciders(engine, p) or (_ADVICE if p in unconfirmed else None) for p in problems}
    edited = [
        path
        for path in state.drafter.just_edited()
        if not any(one.builds_all_it_reads for one in router.route(path).for_stop)
    ]
    found = [
        problem.diagnostic
        for problem in problems
        if doubts[problem] is not _REJECTED and not _has_built(engine, problem)
    ]
    languages = dict.fromkeys(map(router.languages.of_file, [*edited, *(d.path for d in found)]))
    builds = [language.review_build(engine.context.scanner, edited, found) for language in languages]
    unbuilt = {d: doubt for build in builds for d, doubt in build.doubts.items()}
    state.tracker.tracked.renew_passing_doubts({p: doubt or unbuilt.get(p.diagnostic) for p, doubt in doubts.items()})
    return [note for build in builds for note in build.notes]


def awaited_deciders(engine: Engine, state: ConversationState, *, reach: str) -> Iterator[Checker]:
    """The checks that have yet to say whether the errors of a server with this *reach* hold a stop."""
    for problem in state.tracker.current():
        server = engine.dispatcher.find(problem.server)
        if server and server.resolved.server.reach == reach and problem.diagnostic.fails_checks:
            yield from _without_result(engine, problem, _deciders(engine, problem))


def all_deciders(engine: Engine, checker: Checker) -> list[Checker]:
    """The commands that decide for this server, if they work and cover all its files. Otherwise there are none."""
    name, keys = checker.resolved.server.name, set[str]()
    for route in map(engine.context.router.route, checker.scope.files()):
        if not (route.deciders.get(name) or route.doubts.get(name)):
            return []
        keys.update(one.key for one in route.deciders.get(name, ()))
    deciders = list(filter(None, map(engine.dispatcher.find, keys)))
    return [] if any(one.wide_check_failure for one in deciders) else deciders


def awaited_builders(engine: Engine, state: ConversationState) -> Iterator[Checker]:
    """The checks that have yet to build, and say whether a server's news is only due to outdated output."""
    state.tracker.catch_up()
    for problem in state.tracker.current():
        deciders = _deciders(engine, problem) if problem.due else []
        if any(one.builds_all_it_reads for one in deciders):
            yield from _without_result(engine, problem, deciders)


def _without_result(engine: Engine, problem: Problem, deciders: list[ResolvedServer]) -> Iterator[Checker]:
    checkers = filter(None, (engine.dispatcher.find(one.key) for one in deciders))
    return (one for one in checkers if one.result_for(problem.diagnostic.path) is None and not one.wide_check_failure)


def _deciders(engine: Engine, problem: Problem) -> list[ResolvedServer]:
    checker = engine.dispatcher.find(problem.server)
    if checker is None or checker.resolved.server.declared:
        return []
    return engine.context.router.route(problem.diagnostic.path).deciders.get(checker.resolved.server.name, [])


def _by_deciders(engine: Engine, problem: Problem) -> Doubt | None:
    """If every command has failed, the server's word stands. A rejection stands until the commands answer again."""
    if (own := engine.dispatcher.find(problem.server)) and own.has_estimates:
        return _ADVICE
    d = problem.diagnostic
    checkers = filter(None, (engine.dispatcher.find(one.key) for one in _deciders(engine, problem)))
    if not (working := [one for one in checkers if not (one.wide_check_failure or d.path in one.failed)]):
        return None
    results = [one.result_for(d.path) for one in working]
    if any(d.line <= found.line <= d.end_line for result in filter(None, results) for found in result.diagnostics):
        return _ADVICE
    return _ADVICE if None in results and problem.passing_doubt is not _REJECTED else _REJECTED


def _has_built(engine: Engine, problem: Problem) -> bool:
    checker = engine.dispatcher.find(problem.server)
    return checker is not None and checker.resolved.builds_all_it_reads
