"""What a client and a daemon agree on. Every hook loads this module, so it keeps its imports to a minimum.

A daemon serves older clients too. So a field or an operation may be added, but none may change its meaning, and each
side ignores the fields that it does not know.
"""

import os

MAX_REQUEST_BYTES = 1024 * 1024


def build() -> str:
    """Return the path of the installed code and the time when it was installed, with a space between them."""
    marker = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "__init__.py")
    return f"{marker} {os.stat(marker).st_mtime_ns}"
