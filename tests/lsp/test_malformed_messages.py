"""A malformed message from a server does no harm. The fuzz targets hold the assertions."""

import json

import pytest

from tests.stress.fuzz import PUBLISH, TARGETS, registration


@pytest.mark.parametrize(
    "message",
    [
        {"id": float("inf"), "method": "made/up"},
        registration("workspace/didChangeWatchedFiles", {"watchers": [{"globPattern": "*", "kind": 1e999}]}),
    ],
)
def test_a_request_with_an_infinite_number(message, tmp_path):
    TARGETS["protocol"](tmp_path)(json.dumps(message).encode())


@pytest.mark.parametrize(
    "fields", [{"diagnostics": 3}, {"uri": "file:///project/%00"}, {"uri": "file:///project/\ud800"}]
)
def test_a_publish_with_an_invalid_field(fields, tmp_path):
    TARGETS["diagnostics"](tmp_path)(json.dumps(PUBLISH | fields).encode())
