import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.core import jsonc


def test_comments_and_trailing_commas_are_dropped_outside_strings_only():
    text = '\ufeff{ // "a": 1,\r\n'
    text += ' "paths": {"@/*": ["src/**/*", ",]", "\\"//\\\\", /* it\'s "last" */ ],}, // end\n} // no break'
    assert jsonc.loads(text) == {"paths": {"@/*": ["src/**/*", ",]", '"//\\']}}


@given(st.recursive(st.text('/*",]}\\\n a'), lambda inner: st.lists(inner) | st.dictionaries(st.text('/*"'), inner)))
def test_plain_json_is_read_as_it_is(value):
    assert jsonc.loads(json.dumps(value)) == value


@pytest.mark.parametrize("text", ["", '{"a": "open', '{"a": 1 /* open', "[1/**/2]", "[1,,]"])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(ValueError):
        jsonc.loads(text)
