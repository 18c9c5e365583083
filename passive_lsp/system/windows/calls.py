"""The functions of kernel32 that we call, with their types. Without those, ctypes would cut a handle to 32 bits."""

import ctypes
import sys
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GENERIC_READ, GENERIC_WRITE, SYNCHRONIZE = 0x80000000, 0x40000000, 0x100000
OPEN_EXISTING, OPEN_ALWAYS = 3, 4
OVERLAPPED = 0x40000000

_INVALID_HANDLE = HANDLE(-1).value
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


def _declare(name: str, result: type, *arguments: type) -> "Any":
    """The function raises OSError if it returns false, or no handle."""
    function = _kernel[name]
    function.restype, function.argtypes, function.errcheck = result, arguments, _check
    return function


def _check(result: "Any", *_: object) -> "Any":
    if not result or result == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


cancel_io = _declare("CancelIoEx", BOOL, HANDLE, LPVOID)
close_handle = _declare("CloseHandle", BOOL, HANDLE)
connect_named_pipe = _declare("ConnectNamedPipe", BOOL, HANDLE, LPVOID)
create_event = _declare("CreateEventW", HANDLE, LPVOID, BOOL, BOOL, LPCWSTR)
create_file = _declare("CreateFileW", HANDLE, LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
create_named_pipe = _declare("CreateNamedPipeW", HANDLE, LPCWSTR, DWORD, DWORD, DWORD, DWORD, DWORD, DWORD, LPVOID)
current_process = _kernel["GetCurrentProcess"]
current_process.restype = HANDLE
device_io_control = _declare("DeviceIoControl", BOOL, HANDLE, DWORD, LPVOID, DWORD, LPVOID, DWORD, LPVOID, LPVOID)
overlapped_result = _declare("GetOverlappedResult", BOOL, HANDLE, LPVOID, LPVOID, BOOL)
read_file = _declare("ReadFile", BOOL, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
write_file = _declare("WriteFile", BOOL, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
wait_for = _kernel["WaitForSingleObject"]
wait_for.restype, wait_for.argtypes = DWORD, (HANDLE, DWORD)
