"""Makes named pipes that only their user can open, and tells whose a pipe is. Python has no call for either."""

import ctypes
import sys

assert sys.platform == "win32"

from passive_lsp.system.windows import calls  # noqa: E402

_TOKEN_QUERY, _TOKEN_USER = 0x8, 1
_KERNEL_OBJECT, _OWNER_INFORMATION = 6, 0x1
_SDDL_REVISION = 1
_DUPLEX, _FIRST_INSTANCE, _REJECT_REMOTE_CLIENTS, _UNLIMITED_INSTANCES = 0x3, 0x80000, 0x8, 255
_BUFFER_BYTES = 65536

_Pointer = ctypes.c_void_p
_advapi = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint32), ("descriptor", _Pointer), ("is_inherited", ctypes.c_int))


def own_user() -> str:
    """Return the SID of the user that this process runs as."""
    token, size = _Pointer(), ctypes.c_uint32()
    record = (_Pointer * 32)()  # TOKEN_USER is a pointer to the SID, and is followed by at most 68 bytes for that.
    _check(_advapi.OpenProcessToken(_Pointer(calls.current_process()), _TOKEN_QUERY, ctypes.byref(token)))
    try:
        _check(_advapi.GetTokenInformation(token, _TOKEN_USER, record, ctypes.sizeof(record), ctypes.byref(size)))
    finally:
        _kernel.CloseHandle(token)
    return _sid_text(_Pointer(record[0]))


def owner_of(handle: int) -> str:
    """Return the SID of a pipe's owner. Only an administrator can make a pipe that names another as its owner."""
    owner, descriptor = _Pointer(), _Pointer()
    parts = ctypes.byref(owner), None, None, None, ctypes.byref(descriptor)
    if code := _advapi.GetSecurityInfo(_Pointer(handle), _KERNEL_OBJECT, _OWNER_INFORMATION, *parts):
        raise ctypes.WinError(code)
    try:
        return _sid_text(owner)
    finally:
        _kernel.LocalFree(descriptor)


def create_private_pipe(name: str, *, is_first: bool) -> int:
    """Return one instance of a pipe. With *is_first*, raise PermissionError if the name is taken.

    The default access list would let everyone read, and the default owner of an administrator's pipe is a group.
    """
    user, descriptor = own_user(), _Pointer()
    convert = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(f"O:{user}D:P(A;;GA;;;{user})", _SDDL_REVISION, ctypes.byref(descriptor), None))
    attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
    mode = _DUPLEX | calls.OVERLAPPED
    try:
        handle: int = calls.create_named_pipe(
            name,
            mode | (_FIRST_INSTANCE if is_first else 0),
            _REJECT_REMOTE_CLIENTS,
            _UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            0,
            ctypes.addressof(attributes),
        )
    finally:
        _kernel.LocalFree(descriptor)
    return handle


def _sid_text(sid: ctypes.c_void_p) -> str:
    text = ctypes.c_wchar_p()
    _check(_advapi.ConvertSidToStringSidW(sid, ctypes.byref(text)))
    try:
        return str(text.value)
    finally:
        _kernel.LocalFree(text)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
