"""Which values are read from a file, and how they are found again in what a checker says. All secrets are made up."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.core.literals import literals_in
from passive_lsp.core.redaction import ValueIndex

TOKEN = "zq81Kd02Lm55Xy19Pw73Rt64Vb28Nc90"


def redact(path, text, message):
    index = ValueIndex()
    index.add(literals_in(path, text).values)
    return index.redact(message, lambda value: False)


@pytest.mark.parametrize(
    ("path", "text", "message", "expected"),
    [
        ("a.py", f'K = "{TOKEN}"', f'found `Literal["{TOKEN}"]`', 'found `Literal["<hidden>"]`'),
        ("a.py", f'K = "{TOKEN}"', f"Literal['{TOKEN[:9]}\u2026']", "Literal['<hidden>\u2026']"),
        ("a.py", f'K = "{TOKEN}"', f"'\"{TOKEN[:9]}...{TOKEN[-7:]}\"'", "'\"<hidden>...<hidden>\"'"),
        ("a.py", f'K = "{TOKEN}"', f'Literal["{TOKEN[3:20]}"]', 'Literal["<hidden>"]'),
        ("a.py", f'K = "{TOKEN}"', f'Literal["key{TOKEN}x"]', 'Literal["key<hidden>x"]'),
        ("a.py", f'K = "{TOKEN}"', f"cannot use {TOKEN} here", "cannot use <hidden> here"),
        ("a.py", "K = 'p\"w\\'d\\\\9\\n!x'", 'Literal["p\\"w\'d\\\\9\\n!x"] is', 'Literal["<hidden>"] is'),
        ("a.py", 'K = "s\u00e9same"', 'Literal["s\\xe9same"]', 'Literal["<hidden>"]'),
        ("a.py", "K = b'open sesame'  # It's not \"x", 'Literal[b"open sesame"]', 'Literal[b"<hidden>"]'),
        ("a.py", 'K = """one 1\n  two 2"""', 'Literal["one 1\\n  two 2"]', 'Literal["<hidden>"]'),
        ("a.py", 'P = "pw1"\nU = f"db://me:{P}@host9"', 'Literal["db://me:pw1@host9"]', 'Literal["<hidden>"]'),
        ("a.py", "PIN = 48_213", "`Literal[48213]` at a.py:48213:1", "`Literal[<hidden>]` at a.py:48213:1"),
        ("a.py", f'USERS = {{"{TOKEN}": 1, "API_KEY": 2}}', f'"{TOKEN}", "API_KEY"', '"<hidden>", "API_KEY"'),
        ("a.ts", "export const k = `swordfish`;", "Type '\"swordfish\"' is", "Type '\"<hidden>\"' is"),
        ("a.d.ts", 'declare const k = "swordfish";', "Type '\"swordfish\"' is", "Type '\"<hidden>\"' is"),
        ("a.json", '{"password": "hunter"}', '{ "password": "hunter" }', '{ "password": "<hidden>" }'),
        (".env.local", "export KEY=hunter # Note.\n", "KEY = hunter", "KEY = <hidden>"),
        ("a.yaml", "db:\n  password: hunter2\n", "hunter2 is no number", "<hidden> is no number"),
    ],
)
def test_a_value_is_hidden(path, text, message, expected):
    assert redact(path, text, message) == expected


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("a.py", 'MODE = "required"', "No argument provided for required parameter `tax`"),
        ("a.py", 'MODE = "int"', "Cannot print a `Point`"),
        ("a.js", 'fail("is not assignable to anything")', "Type 'A' is not assignable to type 'B'."),
        ("a.py", '"""Expected `a`, found `b`."""\nX = ", found "', "Expected `int`, found `str`"),
        ("a.py", 'A, B = "Mapping", "_value"', "No overload of `Mapping.get_value_display`"),
        ("routes.d.ts", 'type Route = "/about";', "Type '\"/abut\"' is not assignable to type '\"/about\"'"),
        ("api.gen.ts", 'type Role = "ROLE_1" | "ROLE_2";', '"ROLE_1" | "ROLE_2"'),
        ("api.ts", '// Generated.\nenum Role { One = "role_1" }', '"role_1"'),
        ("api_pb2.py", 'class Role(str, Enum):\n    ONE = "role_1"\n', '"role_1"'),
    ],
)
def test_prose_and_the_choices_of_generated_types_stay(path, text, message):
    assert redact(path, text, message) == message


def test_of_a_builds_strings_only_those_like_secrets_count():
    text = f'const a = "{TOKEN}", dbPassword = "swordfish", kind = "Mapping";'
    assert literals_in("dist/a.js", text, is_output=True).values == {TOKEN, "swordfish"}


@given(st.text(st.characters(max_codepoint=0x7FF), max_size=20), st.sampled_from([json.dumps, repr]))
def test_any_value_is_hidden_however_it_is_escaped(middle, spell):
    value = f"zq81{middle}Kd02"
    shown = redact("a.py", f"K = {value!r}", f"found {spell(value)} here")
    assert "zq81" not in shown and "Kd02" not in shown and shown.startswith("found ") and shown.endswith(" here")
