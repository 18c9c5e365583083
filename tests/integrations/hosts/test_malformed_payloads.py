"""A malformed hook payload does no harm. The fuzz targets hold the assertions."""

import json

import pytest

from tests.stress.fuzz import EDIT, SESSION, TARGETS


@pytest.mark.parametrize("fields", [EDIT | {"tool_name": []}, {"tool_calls": 1}])
def test_a_field_of_the_wrong_type(fields, tmp_path):
    TARGETS["payloads"](tmp_path)(json.dumps(SESSION | {"hook_event_name": "AfterTool"} | fields).encode())
