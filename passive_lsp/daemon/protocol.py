"""What a client and a daemon agree on. Every hook loads this module, so it keeps its imports to a minimum.

Both have the same version, or the older gives way (`installs.py`). For that, every version must send `op`, `version`,
`build` and `seconds`, and must understand a reply with `error`.
"""

import os

MAX_REQUEST_BYTES = 1024 * 1024
TRUST_VARIABLE = "PASSIVE_LSP_TRUSTED"


def build() -> str:
    """Return the path of the installed code and the time when it was installed, with a space between them."""
    marker = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "__init__.py")
    return f"{marker} {os.stat(marker).st_mtime_ns}"
