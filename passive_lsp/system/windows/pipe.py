"""One end of a named pipe, with timeouts."""

import ctypes
import sys
from collections.abc import Callable
from ctypes.wintypes import DWORD, HANDLE

assert sys.platform == "win32"

from passive_lsp.system.windows import calls  # noqa: E402

_NO_DATA, _PIPE_NOT_CONNECTED, _PIPE_CONNECTED, _IO_PENDING = 232, 233, 535, 997
_WAIT_TIMEOUT, _FOR_EVER = 0x102, 0xFFFFFFFF


class _Overlapped(ctypes.Structure):
    _fields_ = (("status", ctypes.c_size_t), ("size", ctypes.c_size_t), ("offset", ctypes.c_uint64), ("event", HANDLE))


class _Transfer:
    """One call that may still be running. The system uses its record and its buffer until it has ended."""

    def __init__(self, handle: int, call: Callable[..., object], buffer: "ctypes.Array[ctypes.c_char] | None") -> None:
        self.buffer, self._handle = buffer, handle
        self._record = _Overlapped(event=calls.create_event(None, True, False, None))
        try:
            call(handle, *(() if buffer is None else (buffer, len(buffer), None)), ctypes.byref(self._record))
        except OSError as error:
            if error.winerror != _IO_PENDING:
                calls.close_handle(self._record.event)
                raise

    def has_ended(self, milliseconds: int) -> bool:
        return bool(calls.wait_for(self._record.event, milliseconds) != _WAIT_TIMEOUT)

    def finish(self) -> int:
        """Wait for the end, and return how many bytes moved. Call this once."""
        try:
            calls.overlapped_result(self._handle, ctypes.byref(self._record), ctypes.byref(moved := DWORD()), True)
        finally:
            calls.close_handle(self._record.event)
        return moved.value

    def cancel(self) -> None:
        for step in (lambda: calls.cancel_io(self._handle, ctypes.byref(self._record)), self.finish):
            try:
                step()
            except OSError:  # The first fails if it has ended already, and the second if it has not.
                continue


class Connection:
    """The methods of a socket that we use. It owns the pipe's handle, and at most one unfinished transfer each way.

    A transfer that times out is not cancelled, since some of its bytes may have moved. The same call must be repeated,
    which then waits for that transfer. One thread may read while another writes.
    """

    def __init__(self, handle: int) -> None:
        self._handle: int | None = handle
        self._milliseconds = _FOR_EVER
        self._transfers: dict[str, _Transfer] = {}

    def settimeout(self, seconds: float) -> None:
        self._milliseconds = int(seconds * 1000) + 1

    def accept(self) -> None:
        """On the server's end, wait for a client. One that has left already counts, and then reads as ended."""
        try:
            self._complete("accept", calls.connect_named_pipe, None).finish()
        except OSError as error:
            if error.winerror not in (_PIPE_CONNECTED, _NO_DATA):
                raise

    def send(self, data: bytes) -> int:
        return self._complete("send", calls.write_file, ctypes.create_string_buffer(data, len(data))).finish()

    def recv(self, size: int) -> bytes:
        try:
            transfer = self._complete("recv", calls.read_file, ctypes.create_string_buffer(size))
            return bytes(transfer.buffer or b"")[: transfer.finish()]
        except OSError as error:
            if isinstance(error, BrokenPipeError) or error.winerror == _PIPE_NOT_CONNECTED:
                return b""
            raise

    def close(self) -> None:
        """No other thread may be in a call."""
        while self._transfers:
            self._transfers.popitem()[1].cancel()
        if self._handle is not None:
            calls.close_handle(self._handle)
            self._handle = None

    def _complete(
        self, kind: str, call: Callable[..., object], buffer: "ctypes.Array[ctypes.c_char] | None"
    ) -> _Transfer:
        if self._handle is None:
            raise ConnectionAbortedError("The connection is closed.")
        if kind not in self._transfers:
            self._transfers[kind] = _Transfer(self._handle, call, buffer)
        if not self._transfers[kind].has_ended(self._milliseconds):
            raise TimeoutError
        return self._transfers.pop(kind)
