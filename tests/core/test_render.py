from passive_lsp import Diagnostic, Unchecked
from passive_lsp.core.render import MESSAGE_LIMIT, AttachmentContent, describe, render


def at(path, line, message="bad", **fields):
    return Diagnostic(path=path, line=line, message=message, **fields)


def test_every_part_of_an_attachment():
    listed = [
        at("cart.py", 12, "Expected `int`", column=5, source="ty", code="invalid-argument-type"),
        *(at(path, 3, "No argument for `tax`", source="ty") for path in ("shop.py", "api.py", "cli.py")),
        *(at("cart.py", line, repeat=True) for line in (31, 30)),
    ]
    unchecked = [Unchecked("lib.rs", "loading", pending=True), Unchecked("big.py", "too large", pending=False)]
    content = AttachmentContent(
        listed=listed, fixed=1, remaining=listed, older={"cart.py": 4}, unchecked=unchecked, notes=["Hm."]
    )
    assert render(content).splitlines() == [
        "Diagnostics: 4 new errors in 4 files",
        "cart.py:12:5 error ty(invalid-argument-type): Expected `int`",
        "shop.py:3:1 error ty: No argument for `tax`",
        "  also at api.py:3:1, cli.py:3:1",
        "Still there: cart.py:30,31 (bad)",
        "Fixed 1; 6 remain in 4 files. Older, not listed: 4 in cart.py.",
        "Still checking: lib.rs (loading).",
        "Not checked: big.py (too large).",
        "Hm.",
    ]


def test_a_repeat_has_its_code_or_else_the_start_of_its_message():
    coded = [at(path, line, code="B006", repeat=True) for path, line in [("a.py", 4), ("b.py", 1), ("a.py", 2)]]
    text = render(AttachmentContent(listed=[*coded, at("a.py", 3, "long\n" * 50, repeat=True)]))
    assert text == f"Diagnostics: Still there: a.py:2,4, b.py:1 (B006); a.py:3 ({'long ' * 7}long…)"


def test_nothing_from_outside_starts_a_line_or_reaches_the_terminal():
    odd = at("a\nb\udcff.py", 1, "one\r\n  two\u2028three\x1b\x00\u202e", source="t\ny", code="\x07c")
    assert describe(odd) == r"a\nb\udcff.py:1:1 error t y(c): one two three"


def test_a_long_message_is_cut():
    assert describe(at("a.py", 1, "x" * 10_000)) == f"a.py:1:1 error: {'x' * (MESSAGE_LIMIT - 1)}…"


def test_indentation_does_not_use_up_a_message():
    assert describe(at("a.py", 1, "outer\n" + " " * 2000 + "cause")) == "a.py:1:1 error: outer cause"


def test_many_unchecked_files_are_one_short_line():
    content = AttachmentContent(unchecked=[Unchecked(f"{n}.go", "no gopls", pending=False) for n in range(50)])
    assert render(content) == "Diagnostics: Not checked: 0.go, 1.go, 2.go, 3.go, 4.go and 45 more (no gopls)."
