"""`passive-lsp editor`: reads one snapshot a line, and hands each to the daemon until the input ends."""

import argparse
import queue
import sys
import threading
from typing import BinaryIO

from passive_lsp.core.editor.state import MAX_BYTES, decode_snapshot, read_snapshot
from passive_lsp.core.render import one_line
from passive_lsp.daemon.editor_client import EditorClient

_PAUSE = 0.25  # After each such time without a snapshot, we look whether there is a new daemon.
_LONGEST_LINE = MAX_BYTES + len(b"\r\n")
_LONGEST_NAME = 80
_NOT_DELIVERED = 2


def run(options: argparse.Namespace) -> int:
    """The exit status says whether the last snapshot reached the daemon."""
    client = EditorClient(str(options.root), one_line(options.name, _LONGEST_NAME))
    lines: queue.Queue[bytes | None] = queue.Queue(maxsize=1)
    # Windows cannot wait on a pipe with a timeout. A thread that holds `sys.stdin` at exit would abort Python.
    source = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    threading.Thread(target=_read_lines, args=(source, lines), daemon=True).start()
    failure = ""
    try:
        while (line := _next_line(lines, client)) is not None:
            earlier, failure = failure, _push(line, client)
            if failure not in ("", earlier):
                print(f"passive-lsp: {failure}", file=sys.stderr, flush=True)
    finally:
        client.leave()
    return _NOT_DELIVERED if failure else 0


def _read_lines(source: BinaryIO, lines: queue.Queue[bytes | None]) -> None:
    """Of a line that is too long only the start is kept, which is enough to refuse it."""
    try:
        while line := source.readline(_LONGEST_LINE):
            if line.strip():
                lines.put(line.rstrip(b"\r\n"))
            while line and not line.endswith(b"\n"):
                line = source.readline(_LONGEST_LINE)
    finally:
        lines.put(None)


def _next_line(lines: queue.Queue[bytes | None], client: EditorClient) -> bytes | None:
    while True:
        try:
            return lines.get(timeout=_PAUSE)
        except queue.Empty:
            client.follow_daemon()


def _push(line: bytes, client: EditorClient) -> str:
    """Returns why it failed, if it did."""
    try:
        client.push(read_snapshot(decode_snapshot(line)))
    except (ValueError, OSError) as error:
        return str(error)
    return ""
