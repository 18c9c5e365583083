"""LSP's framing, without I/O. Invariant: the same bytes give the same messages however they are split."""

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200

# Searching for the header, rather than expecting it, skips whatever else a server prints.
_HEADER = re.compile(
    rb"content-length:[ \t]{0,8}(\d{1,20})[ \t]{0,8}\r?\n(?:(?!.{0,200}content-length)[^\r\n]{1,200}\r?\n){0,4}\r?\n",
    re.IGNORECASE,
)
_LONGEST_HEADER = 1024
_LARGE = 256 * 1024  # bytes
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)).difference(b"[]{}"))


class MessageTooLarge(Exception):
    """A header announced a body larger than `MAX_MESSAGE_BYTES`."""


def encode(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def parse(body: bytes) -> Any:
    """Parse a body. The C parser holds the GIL, so a large body gets a no-op hook that lets other threads run."""
    return json.loads(body.decode(errors="replace"), object_hook=(lambda found: found) if len(body) > _LARGE else None)


def is_too_deep(body: bytes) -> bool:
    """Check nesting against a fixed limit, since the parser's own depends on the Python version and the stack."""
    if body.count(b"[") + body.count(b"{") <= MAX_NESTING:
        return False
    brackets = _STRING.sub((lambda _: b"") if len(body) > _LARGE else b"", body).translate(*_AS_BRACKETS)
    if b"[" * (MAX_NESTING + 1) in brackets:
        return True
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    return b"[]" in brackets


class Decoder:
    """Splits a byte stream into message bodies. It buffers the incomplete message and remembers its length."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._expected: int | None = None

    @property
    def is_inside_body(self) -> bool:
        return self._expected is not None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield each body that *data* completes, so that `MessageTooLarge` does not lose the messages before it."""
        self._buffer += data
        while (size := self._body_size()) is not None and len(self._buffer) >= size:
            body = bytes(self._buffer[:size])
            del self._buffer[:size]
            self._expected = None
            yield body

    def _body_size(self) -> int | None:
        if self._expected is None:
            if (header := _HEADER.search(self._buffer)) is None:
                del self._buffer[:-_LONGEST_HEADER]
                return None
            size, end = int(header[1]), header.end()
            if size > MAX_MESSAGE_BYTES:
                raise MessageTooLarge(f"announced a message of {size} bytes; the limit is {MAX_MESSAGE_BYTES >> 20} MB")
            del self._buffer[:end]
            self._expected = size
        return self._expected
