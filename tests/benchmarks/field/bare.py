"""The floor: a file's checkers, started as the product starts them, and asked about that file alone.

There is no hook, daemon, scan or baseline here. It runs as a process of its own, in the session's environment.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import psutil

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.engine.sources import make_source
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.files.scanner import Scanner
from passive_lsp.journal.journal import Journal
from passive_lsp.languages import LANGUAGES
from passive_lsp.source import NoAnswer, SourceInputs

_TRIES = 8  # A server that is still loading may outlast the deadline of a request.


async def measure(root, first, later):
    """Returns the seconds until each checker has answered on the *first* file, and the memory after the *later*."""
    router, sources = Router(Catalog(root, LANGUAGES)), {}
    scanner = Scanner(root, router.languages.places, router.wants_text, watch=False)
    listed = scanner.paths

    async def source_of(resolved):
        if resolved.key not in sources:
            own = [path for path in listed if any(r.key == resolved.key for r in router.route(path).resolved_servers)]

            def stamps(paths):
                return {path: stamp_of(root / path) for path in (own if paths is None else paths)}

            def read(path):
                return text_or_none(root / path)

            journal = Journal(root, scanner.secrets, is_on=False)
            inputs = SourceInputs(resolved, read, asyncio.Event(), journal, stamps, lambda: asyncio.sleep(0))
            sources[resolved.key] = make_source(inputs)
            await sources[resolved.key].start()
        return sources[resolved.key]

    async def ask(resolved, path):
        began, answers = time.monotonic(), []
        source = await source_of(resolved)

        def emit(answered, report):
            if answered == path and not answers:
                answers.append({"seconds": time.monotonic() - began, "lines": [d.line for d in report.diagnostics]})

        for _ in range(_TRIES):
            try:
                await source.check([path], emit)
            except NoAnswer:
                continue
            return answers[0] | {"name": resolved.server.name, "is_chosen": resolved.chosen}
        raise TimeoutError(f"{resolved.server.name} gave no answer for {path}.")

    async def check(path):
        return await asyncio.gather(*(ask(resolved, path) for resolved in router.route(path).resolved_servers))

    try:
        cold = await check(first)
        for path in later:
            await check(path)
        memory = sum(process.memory_info().rss for process in psutil.Process().children(recursive=True))
        return {"cold": cold, "megabytes": round(memory / 2**20)}
    finally:
        await asyncio.gather(*(source.stop() for source in sources.values()))


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(Path.cwd(), *json.load(sys.stdin)))))
