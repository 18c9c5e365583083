import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from passive_lsp.lsp.handlers import Handlers


@pytest.mark.parametrize(
    "settings",
    [
        {"python": {"analysis": {"mode": "strict", "paths": ["src"]}}},
        {"python.analysis.mode": "strict", "python.analysis.paths": ["src"], "pythonic.other": 1},
        {"python.analysis": {"mode": "strict"}, "python": {"analysis.paths": ["src"]}},
    ],
)
def test_settings_are_found_however_their_keys_are_dotted(settings):
    resolved = SimpleNamespace(server=SimpleNamespace(settings=settings, files_listed=""), root=Path())
    sections = ["python.analysis", "python.analysis.mode", "python.analysis.mode.deeper", "python.absent"]
    asked = {"items": [{"section": section} for section in ["python", *sections]]}
    parent, *others = Handlers(resolved, asyncio.Event()).on_request("workspace/configuration", asked)
    assert others == [{"mode": "strict", "paths": ["src"]}, "strict", None, None]
    assert parent["analysis"]["mode"] == "strict"
