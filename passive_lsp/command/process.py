"""One run of a checker's command.

Invariant: when a run ends, however it ends, nothing that it started is left.
"""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from attrs import frozen

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.source import NoAnswer, ServerGone
from passive_lsp.system.encoding import decode_native
from passive_lsp.system.paths import WINDOWS
from passive_lsp.system.processes import SPAWN_OPTIONS, end_tree, guarded, lower_priority

MAX_OUTPUT_BYTES = 64 * 2**20
_CHUNK, _LAST_WORDS, _LONGEST_LINE = 2**16, 240, 10_000
_KILLED_BY_SIGNAL = range(129, 160)  # The reaper adds 128 to the signal's number, as shells do.
_CRASHED = range(0xC0000000, 0xF0000000)  # Windows has no signals, and gives the status of an exception instead.
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


@frozen
class Output:
    """What a finished run printed, without colours."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def lines(self) -> list[str]:
        return [line[:_LONGEST_LINE] for text in (self.stdout, self.stderr) for line in split_lines(text)]

    def failure(self, what: str = "") -> "CommandFailed":
        cause = _with_last_words(what or f"exited with code {self.exit_code}", self.stdout, self.stderr)
        return CommandFailed(cause, self)


class CommandFailed(NoAnswer):
    """A command ran to its end, but gave no findings that could be read."""

    def __init__(self, cause: str, output: Output) -> None:
        super().__init__(cause)
        self.output = output


class CommandRunner:
    """Owns the process of the run in progress."""

    def __init__(self, folder: Path, env: Mapping[str, str], *, is_urgent: bool = True) -> None:
        self._is_urgent = is_urgent
        self._folder, self._env = folder, {**env, "NO_COLOR": "1", "PWD": str(folder)}
        if WINDOWS:  # Python would write to a pipe in the code page, and fail on a character that it lacks.
            self._env["PYTHONIOENCODING"] = "utf-8"
        self._process: asyncio.subprocess.Process | None = None
        self._printed = bytearray(), bytearray()
        self.kill_cause: str | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.returncode is None else None

    async def run(self, command: Sequence[str], given: Path | None = None, /, **variables: str) -> Output:
        """*given* is its input. Raises `NoAnswer` if the output is incomplete, and `ServerGone` after `kill`."""
        if self.kill_cause:
            raise ServerGone(self.kill_cause)
        self._printed = stdout, stderr = bytearray(), bytearray()
        with open(given or os.devnull, "rb") as stdin:  # noqa: PTH123
            process = self._process = await self._spawn(command, stdin, variables)
        try:
            if not self._is_urgent:
                lower_priority(process.pid)
            await asyncio.gather(self._read(process.stdout, stdout), self._read(process.stderr, stderr))
            exit_code = await process.wait()
        finally:
            self._end()
            await process.wait()
        if self.kill_cause:
            raise ServerGone(self.kill_cause)
        if len(stdout) + len(stderr) > MAX_OUTPUT_BYTES:
            raise NoAnswer(f"printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MB")
        output = Output(exit_code, _as_text(stdout), _as_text(stderr))
        if WINDOWS and exit_code in _CRASHED:
            raise NoAnswer(str(output.failure(f"crashed with status {exit_code:#x}")))
        if not WINDOWS and (exit_code < 0 or exit_code in _KILLED_BY_SIGNAL):
            raise NoAnswer(str(output.failure(f"was ended by signal {abs(exit_code) % 128}")))
        return output

    def with_last_words(self, cause: str) -> str:
        """Add the end of what the last run has printed."""
        return _with_last_words(cause, *(_as_text(printed[-_CHUNK:]) for printed in self._printed))

    def kill(self, cause: str) -> None:
        self.kill_cause = self.kill_cause or cause
        self._end()

    async def _spawn(
        self, command: Sequence[str], stdin: IO[bytes], variables: dict[str, str]
    ) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        try:
            return await asyncio.create_subprocess_exec(
                *guarded(command),
                cwd=self._folder,
                env=self._env | variables,
                stdin=stdin,
                stdout=pipe,
                stderr=pipe,
                **SPAWN_OPTIONS,
            )
        except (OSError, ValueError) as error:
            raise NoAnswer(f"could not be started: {error}") from error

    async def _read(self, stream: asyncio.StreamReader | None, into: bytearray) -> None:
        while stream and (chunk := await stream.read(_CHUNK)):
            if sum(map(len, self._printed)) > MAX_OUTPUT_BYTES:
                self._end()
            else:
                into += chunk

    def _end(self) -> None:
        if pid := self.pid:
            end_tree(pid, is_alive=True)


def _as_text(printed: bytearray) -> str:
    return _TERMINAL_CODE.sub("", decode_native(printed))


def _with_last_words(cause: str, stdout: str, stderr: str) -> str:
    """A tool gives the cause on either stream, and often chatters on the other."""
    ends = [" ".join(text[-_LAST_WORDS * 4 :].split()) for text in (stdout, stderr) if text.strip()]
    words = " … ".join(end[-_LAST_WORDS // len(ends) :] for end in ends)
    return f"{cause}: {words}" if words else cause
