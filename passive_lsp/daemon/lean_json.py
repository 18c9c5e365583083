"""Reads and writes JSON with CPython's private `_json`, since importing `json` would take a third of a hook's time.

On a Python without `_json`, the public module does the work.
"""

try:
    from _json import encode_basestring_ascii, make_encoder, make_scanner
except ImportError:
    _HAS_C_JSON = False
else:
    _HAS_C_JSON = True

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    """The default options of `json.JSONDecoder`, which the C scanner reads as attributes."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(data: bytes | bytearray) -> "Any":
    text = data.decode().removeprefix("\ufeff").strip()
    if _HAS_C_JSON:
        try:
            value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
            if end == len(text):
                return value
        except (StopIteration, SystemError):  # The scanner can raise a proper error only when `json` is loaded.
            pass
    import json

    return json.loads(text)


def dumps(value: object) -> bytes:
    if not _HAS_C_JSON:
        import json

        return json.dumps(value, default=str).encode()
    write = make_encoder(None, str, encode_basestring_ascii, None, ": ", ", ", False, False, True)
    return "".join(write(value, 0)).encode()
