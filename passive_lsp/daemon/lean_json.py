"""The standard library's own JSON parser and writer, without `json`, whose import would be a third of a hook's time."""

from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(data: bytes | bytearray) -> "Any":
    text = data.decode().removeprefix("\ufeff").strip()
    try:
        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (StopIteration, SystemError):  # it can word an error only with `json` loaded
        pass
    import json

    return json.loads(text)


def dumps(value: object) -> bytes:
    write = make_encoder(None, str, encode_basestring_ascii, None, ": ", ", ", False, False, True)
    return "".join(write(value, 0)).encode()
