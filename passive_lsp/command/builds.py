"""The builds that a declared check needs. Invariant: they run only on a copy of the project."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from attrs import evolve

from passive_lsp.catalog.on_copy import on_copy
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.command.driver import Command
from passive_lsp.command.process import CommandFailed, Output
from passive_lsp.files.present_copy import Mirror
from passive_lsp.files.project_copy import TooLargeToCopy
from passive_lsp.source import NoAnswer, SourceInputs


class BuildFailed(CommandFailed):
    """A build has failed, so the check that rests on it was not run."""

    def __init__(self, text: str, output: Output) -> None:
        super().__init__(str(output.failure(f"needs `{text}`, which exited with code {output.exit_code}")), output)
        self.text = text


@asynccontextmanager
async def built(resolved: ResolvedServer, inputs: SourceInputs) -> AsyncIterator[ResolvedServer]:
    """Yield the check as it runs on a copy in which its builds are up to date."""
    if resolved.copy_of:
        for build in resolved.builds:
            await _run(build)
        yield resolved
        return
    assert inputs.present_copy
    async with AsyncExitStack() as stack:
        try:
            mirror = await stack.enter_async_context(inputs.present_copy.in_use())
        except TooLargeToCopy as error:
            raise NoAnswer(f"needs a copy of the project to build in, but {error}") from error
        there = on_copy(resolved, mirror.copy, inputs.languages)
        async with mirror.lock:
            for build, its_copy in zip(resolved.builds, there.builds, strict=True):
                if _is_outdated(build, key := (str(build.root), *build.server.command), mirror):
                    mirror.built_in.pop(key, None)
                    await _run(its_copy)
                    mirror.built_in[key] = mirror.revision
        if resolved.server.declared and resolved.server.declared.emits:
            await stack.enter_async_context(mirror.lock)
        yield evolve(there, cache=mirror.copy.cache / resolved.key)


def _is_outdated(build: ResolvedServer, key: tuple[str, ...], mirror: Mirror) -> bool:
    since = mirror.built_in.get(key)
    return since is None or any(at > since and build.server.depends_on(path) for path, at in mirror.changed_in.items())


async def _run(build: ResolvedServer) -> None:
    command, declared = Command.of(build), build.server.declared
    output = await command.runner.run(command.words())
    if output.exit_code and declared and not declared.may_fail:
        raise BuildFailed(declared.text, output)
