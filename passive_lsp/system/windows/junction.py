"""Makes a junction, which is a link to a folder that needs no privilege. Python has no public call for that."""

import ctypes
import struct
import sys
from ctypes.wintypes import DWORD
from pathlib import Path

assert sys.platform == "win32"

from passive_lsp.system.windows import calls  # noqa: E402

_SET_REPARSE_POINT, _MOUNT_POINT = 0x900A4, 0xA0000003
_OPEN_LINK_TO_FOLDER = 0x200000 | 0x2000000  # FILE_FLAG_OPEN_REPARSE_POINT and FILE_FLAG_BACKUP_SEMANTICS


def make_junction(name: Path, target: Path) -> None:
    path = str(target.absolute()).removeprefix("\\\\?\\")
    real, shown = (text.encode("utf-16-le", "surrogatepass") for text in (f"\\??\\{path}", path))
    # REPARSE_DATA_BUFFER: the offset and the size of each name, and then the names, each with a null character.
    names = struct.pack("<4H", 0, len(real), len(real) + 2, len(shown)) + real + b"\0\0" + shown + b"\0\0"
    record = struct.pack("<IHH", _MOUNT_POINT, len(names), 0) + names
    name.mkdir()
    try:
        folder = calls.create_file(
            str(name), calls.GENERIC_WRITE, 0, None, calls.OPEN_EXISTING, _OPEN_LINK_TO_FOLDER, None
        )
        try:
            calls.device_io_control(
                folder, _SET_REPARSE_POINT, record, len(record), None, 0, ctypes.byref(DWORD()), None
            )
        finally:
            calls.close_handle(folder)
    except OSError:
        name.rmdir()
        raise
