import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.daemon import lean_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_it_agrees_with_json(value):
    assert lean_json.dumps(value) == json.dumps(value).encode()
    assert lean_json.loads(f"\ufeff {json.dumps(value, ensure_ascii=False)}\r\n".encode()) == value


@pytest.mark.parametrize("text", ["", "{", '{"a": 1} x', '"open'])
def test_a_process_without_json_still_names_the_fault(text):
    program = f"from passive_lsp.daemon.lean_json import loads; loads({text.encode()})"
    assert "JSONDecodeError" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
