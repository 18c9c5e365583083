"""The project on which the real hosts work."""

from tests.support.samples import PYTHON

FILES = PYTHON.files | {
    "passive-lsp.toml": "wait = 20\n",
    "zoo/water.py": "def litres(days: int) -> int:\n    return days * 3\n",
    "plumber.py": "from zoo.water import litres\n\nTANK = litres(7)\n",
    "zoo/straw.py": "def bales(pens: int) -> int:\n    return pens\n",
    "farmer.py": "from zoo.straw import bales\n\nORDER = bales(2)\n",
}
MEND_CALLER = "sed -i.bak s/80/80,2/ keeper.py"


def widen(path, parameter):
    return f"sed -i.bak 's/{parameter}: int/&, extra: int/' {path}"


def told(place, before, after):
    """Whether the request *after* names *place* once more than the one before it."""
    return after.count(place) == before.count(place) + 1
