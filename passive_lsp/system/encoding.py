"""Text from programs that write in the system's own encoding, which on Windows is seldom UTF-8."""

import sys


def decode_native(data: bytes | bytearray) -> str:
    """Text in a code page is hardly ever valid UTF-8, so that is tried first."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("mbcs" if sys.platform == "win32" else "utf-8-sig", errors="replace")
