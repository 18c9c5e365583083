"""A malformed plugin does no harm. The fuzz targets hold the assertions."""

import json

from tests.stress.fuzz import ENTRY, TARGETS


def test_a_nul_in_a_marketplaces_source_reaches_no_server(tmp_path):
    marketplace = {"plugins": [{"source": "x\0", "lspServers": {"x": ENTRY | {"command": "x"}}}]}
    TARGETS["plugins"](tmp_path)(f"{{}}\n{{}}\n{json.dumps(marketplace)}".encode())


def test_a_nul_in_a_root_uri(tmp_path):
    TARGETS["plugins"](tmp_path)(json.dumps({"x": ENTRY | {"rootUri": "file:///project/%00"}}).encode())
