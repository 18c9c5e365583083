"""The builds that a declared check needs. Invariant: they run only on a copy of the project."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from attrs import evolve

from passive_lsp.catalog.on_copy import on_copy
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.command.driver import Command
from passive_lsp.command.process import CommandFailed, Output
from passive_lsp.files.present_copy import Mirror, to_its_end
from passive_lsp.files.project_copy import TooLargeToCopy
from passive_lsp.language import Language
from passive_lsp.source import NoAnswer, SourceInputs

_T = TypeVar("_T")
_MOST_RUNS = 20


class BuildFailed(CommandFailed):
    """A build has failed, so the check that rests on it was not run."""

    def __init__(self, text: str, output: Output) -> None:
        super().__init__(str(output.failure(f"needs `{text}`, which exited with code {output.exit_code}")), output)
        self.text = text


async def after_builds(
    resolved: ResolvedServer, inputs: SourceInputs, check: Callable[[ResolvedServer], Awaitable[_T]]
) -> _T:
    """Call *check* with the entry as it runs on a copy in which its builds are up to date."""
    if resolved.copy_of:
        for build in resolved.builds:
            await _thoroughly(_build, build, resolved.language)
        return await _thoroughly(check, resolved, resolved.language)
    assert inputs.present_copy
    async with AsyncExitStack() as stack:
        try:
            mirror = await stack.enter_async_context(inputs.present_copy.in_use())
        except TooLargeToCopy as error:
            raise NoAnswer(f"needs a copy of the project to build in, but {error}") from error
        there = evolve(on_copy(resolved, mirror.copy, inputs.languages), cache=mirror.copy.cache / resolved.key)
        async with mirror.lock:
            for build, its_copy in zip(resolved.builds, there.builds, strict=True):
                if _is_outdated(build, mirror):
                    await _noting(build, mirror, _thoroughly(_build, its_copy, resolved.language))
            if _emits(resolved):  # It may be a build of other checks, too.
                return await _noting(resolved, mirror, _thoroughly(check, there, resolved.language))
        return await check(there)


def _key(build: ResolvedServer) -> tuple[str, ...]:
    return str(build.root), *build.server.command


def _emits(resolved: ResolvedServer) -> bool:
    return resolved.server.declared is not None and resolved.server.declared.emits


def _is_outdated(build: ResolvedServer, mirror: Mirror) -> bool:
    since = mirror.built_in.get(_key(build))
    return since is None or any(at > since and build.server.depends_on(path) for path, at in mirror.changed_in.items())


async def _noting(build: ResolvedServer, mirror: Mirror, running: Awaitable[_T]) -> _T:
    mirror.built_in.pop(_key(build), None)
    result = await running
    mirror.built_in[_key(build)] = mirror.revision
    return result


async def _thoroughly(run: Callable[[ResolvedServer], Awaitable[_T]], there: ResolvedServer, language: Language) -> _T:
    """One run may write what a project that it has skipped imports, so it is repeated until it has skipped none."""
    if not _emits(there):
        return await run(there)
    records = language.build_records(there.root, there.workspace)
    await to_its_end(records.outdate)
    for _ in range(_MOST_RUNS):
        result = await run(there)
        if not await to_its_end(records.outdate):
            return result
    raise NoAnswer(f"still found projects to build after {_MOST_RUNS} runs")


async def _build(build: ResolvedServer) -> None:
    command, declared = Command.of(build), build.server.declared
    output = await command.runner.run(command.words())
    if output.exit_code and declared and not declared.may_fail:
        raise BuildFailed(declared.text, output)
