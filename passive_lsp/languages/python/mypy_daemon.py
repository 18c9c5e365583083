"""mypy's daemon, which answers after an edit in a fraction of mypy's time, but now and then differently.

Invariant: it is used only after it has agreed with mypy about the same files.
"""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from attrs import frozen

from passive_lsp.command.driver import Command
from passive_lsp.command.process import Output
from passive_lsp.files.content import MODIFIED, SIZE, Stamp, have_stamps
from passive_lsp.log import log
from passive_lsp.source import NoAnswer
from passive_lsp.system.file_times import SECOND
from passive_lsp.tasks import spawn

_MOST_FAILURES = 3
_LOOK_EVERY = 0.05  # seconds
_ERROR = ": error: "


@frozen
class MypyCall:
    """One way to call mypy."""

    words: tuple[str, ...]
    """The project's own arguments."""
    options: tuple[str, ...]
    targets: tuple[str, ...]
    variables: Mapping[str, str]

    def has_settings_of(self, other: "MypyCall") -> bool:
        return (self.options, self.variables) == (other.options, other.variables)

    def arguments(self, listing: Path, *more: str) -> list[str]:
        """Ours go into the file *listing*, which has no limit on its length."""
        listing.write_bytes(os.fsencode("".join(f"{word}\n" for word in (*self.options, *more, *self.targets))))
        return [*self.words, f"@{listing}"]


class DaemonUnusable(Exception):
    """mypy itself must answer this time."""


class MypyDaemon:
    """Owns the daemon's process, and the record of what it has read and how often it has failed."""

    def __init__(self, command: Command, folder: Path) -> None:
        mypy = Path(command.resolved.server.command[0])
        self._resolved, self._program = command.resolved, mypy.with_name(f"d{mypy.name}")
        self._server, self._client = Command.of(command.resolved).runner, Command.of(command.resolved).runner
        self._status_file, self._listing = (folder / f"daemon-{os.getpid()}.{end}" for end in ("json", "txt"))
        self._serving: asyncio.Task[None] | None = None
        self._comparing: asyncio.Task[None] | None = None
        self._asking = asyncio.Lock()
        self._started_for: MypyCall | None = None
        self._read: dict[str, Stamp] = {}
        self._last: tuple[Mapping[str, Stamp], Output] | None = None
        self._failures = 0 if self._program.exists() and not command.resolved.copy_of else _MOST_FAILURES
        self.is_ready = False

    @property
    def pid(self) -> int | None:
        return self._server.pid

    async def run(self, call: MypyCall, files: Mapping[str, Stamp]) -> Output:
        """Raises `DaemonUnusable`."""
        async with self._asking:
            if not self.is_ready:
                raise DaemonUnusable
            return await self._ask(call, files)

    def compare(self, call: MypyCall, files: Mapping[str, Stamp], output: Output) -> None:
        """mypy itself has given this *output*. In the background, the daemon is started if need be, and asked too."""
        if self._failures < _MOST_FAILURES and (self._comparing is None or self._comparing.done()):
            self._comparing = spawn(self._compare(call, files, output), "comparing mypy's daemon with mypy")

    async def close(self) -> None:
        if self._comparing:
            self._comparing.cancel()
            await asyncio.wait([self._comparing])
        await self._stop()

    async def _compare(self, call: MypyCall, files: Mapping[str, Stamp], expected: Output) -> None:
        async with self._asking:
            with suppress(DaemonUnusable):
                if self._serving is None:
                    await self._start(call)
                output = self._last[1] if self._last and self._last[0] == files else await self._ask(call, files)
                if not await asyncio.to_thread(have_stamps, self._resolved.workspace, files):
                    self._last = None
                elif _errors(output) == _errors(expected):
                    self.is_ready = True
                    log().debug("mypy_daemon.ready", server=self._resolved.key)
                else:
                    await self._give_up()

    async def _start(self, call: MypyCall) -> None:
        self._started_for = call
        self._serving = spawn(self._serve(call), "running mypy's daemon")
        while not (self._status_file.exists() or self._serving.done()):
            await asyncio.sleep(_LOOK_EVERY)

    async def _serve(self, call: MypyCall) -> None:
        with suppress(NoAnswer, OSError):
            await self._server.run(self._words("daemon", call), **call.variables)

    async def _ask(self, call: MypyCall, files: Mapping[str, Stamp]) -> Output:
        assert self._serving and self._started_for
        if self._serving.done():
            await self._give_up()
        if not call.has_settings_of(self._started_for) or self._would_miss_a_change(files):
            await self._stop()
            raise DaemonUnusable
        self._last, self._read = None, self._read | dict(files)
        try:
            async with asyncio.timeout(self._resolved.server.request_timeout):
                output = await self._client.run(self._words("run", call), **call.variables)
        except (NoAnswer, OSError):
            await self._give_up()
        if self._serving.done() or output.stdout.startswith("Restarting") or (output.exit_code and not _errors(output)):
            await self._give_up()
        self._last = files, output
        return output

    def _would_miss_a_change(self, files: Mapping[str, Stamp]) -> bool:
        """It takes a file for unchanged if its size and its time, in whole seconds, are as they were."""
        changed = ((now, then) for path, now in files.items() if (then := self._read.get(path, now)) != now)
        return any(
            now[SIZE] == then[SIZE] and now[MODIFIED] // SECOND == then[MODIFIED] // SECOND for now, then in changed
        )

    def _words(self, subcommand: str, call: MypyCall) -> list[str]:
        return [
            str(self._program),
            f"--status-file={self._status_file}",
            subcommand,
            "--",
            *call.arguments(self._listing),
        ]

    async def _give_up(self) -> NoReturn:
        """The next run of mypy starts another, unless too many have failed."""
        log().info("mypy_daemon.failed", server=self._resolved.key)
        self._failures += 1
        await self._stop()
        raise DaemonUnusable

    async def _stop(self) -> None:
        serving, self._serving, self.is_ready, self._read, self._last = self._serving, None, False, {}, None
        if serving:
            serving.cancel()
            await asyncio.wait([serving])
        for file in (self._status_file, self._listing):
            with suppress(OSError):
                file.unlink()


def _errors(output: Output) -> set[str]:
    return {line for line in output.lines if _ERROR in line}
