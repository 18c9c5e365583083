"""Each input that the fuzzer found, cut down, and played to the target that it broke."""

import json

import pytest

from tests.stress.fuzz import EDIT, ENTRY, PUBLISH, SESSION, TARGETS, registration

AFTER_TOOL = SESSION | {"hook_event_name": "AfterTool"}
FINDS = [
    ("protocol", {"id": float("inf"), "method": "made/up"}),
    ("protocol", registration("workspace/didChangeWatchedFiles", {"watchers": [{"globPattern": "*", "kind": 1e999}]})),
    ("diagnostics", PUBLISH | {"diagnostics": 3}),
    ("diagnostics", PUBLISH | {"uri": "file:///project/%00"}),
    ("diagnostics", PUBLISH | {"uri": "file:///project/\ud800"}),
    ("plugins", {"x": ENTRY | {"rootUri": "file:///project/%00"}}),
    ("payloads", AFTER_TOOL | EDIT | {"tool_name": []}),
    ("payloads", AFTER_TOOL | {"tool_calls": 1}),
]


def test_a_nul_in_a_marketplaces_source_reaches_no_server(tmp_path):
    marketplace = {"plugins": [{"source": "x\0", "lspServers": {"x": ENTRY | {"command": "x"}}}]}
    TARGETS["plugins"](tmp_path)(f"{{}}\n{{}}\n{json.dumps(marketplace)}".encode())


@pytest.mark.parametrize(("target", "document"), FINDS)
def test_a_find_stays_mended(target, document, tmp_path):
    """The targets hold the assertions."""
    TARGETS[target](tmp_path)(json.dumps(document).encode())
