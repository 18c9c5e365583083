import pytest

from passive_lsp import AttachmentBuilder, Registry
from passive_lsp.core.render import Unchecked

ONE = "1 new error in 1 file"


def test_an_error_is_told_once_repeated_after_an_edit_and_confirmed_as_fixed(start):
    chat = start()
    chat.edit(a="x  #E bad").check_turn(ONE, "a.py:1:1 error: bad")
    chat.check_turn()
    (again,) = chat.edit(a="above\nx  #E bad").check_turn("Still there: a.py:2 (bad)").diagnostics
    assert again.repeat
    assert chat.edit(a="above\ny").check_turn("Fixed 1; none remain.").fixed == 1
    chat.check_turn()


def test_a_problem_fixed_before_it_was_told_costs_nothing(start):
    chat = start().edit(a="x  #E bad")
    chat.drafter.standing()
    chat.edit(a="y").check_turn()


def test_a_fix_comes_with_what_remains(start):
    chat = start().edit(a="x  #E one", b="y  #E two", c="z  #E three")
    chat.drain()
    chat.edit(a="fine").check_turn("Fixed 1; 2 remain in 2 files.")


def test_errors_come_first_then_the_edited_file_and_repeats_last(start):
    chat = start().edit(z="old  #E told")
    chat.drain()
    chat.publish(a="caller  #E far").edit(z="old  #E told\nw  #W mild\ne  #E near")
    chat.check_turn(
        "2 new errors, 1 new warning in 2 files",
        "z.py:3:1 error: near",
        "a.py:1:1 error: far",
        "z.py:2:1 warning: mild",
        "Still there: z.py:1 (told)",
    )


def test_what_a_cap_holds_back_is_counted_and_comes_next(start):
    chat = start(max_per_file=1).edit(a="x  #E one\ny  #E two")
    first = chat.check_turn("2 new errors in 1 file (1 of 2 listed, 1 held back)", "a.py:1:1 error: one")
    assert first.omitted == 1
    chat.check_turn(ONE, "a.py:2:1 error: two")


def test_a_message_longer_than_the_cap_is_shortened_and_notes_wait(start):
    drafter = start(max_chars=100).edit(a="x  #E " + "long " * 50).drafter
    text = drafter.draft_turn(notes=["A note."]).deliver().text
    assert (len(text), text[-1]) == (100, "…")
    assert drafter.draft_turn(notes=["A note."]).deliver().text == "Diagnostics: A note."
    assert drafter.draft_turn(notes=["A note."]) is None


def test_severity_and_keep_filter(report):
    registry = Registry()
    builder = AttachmentBuilder(registry, keep=lambda d: d.message != "unwanted")
    registry.publish("toy", "a.py", report("x  #H faint\ny  #E unwanted\nz  #E real").diagnostics)
    assert builder.drain().text == f"Diagnostics: {ONE}\na.py:3:1 error: real"


def test_a_draft_that_is_not_delivered_loses_nothing(start):
    chat = start().edit(a="x  #E bad")
    assert chat.drafter.draft_turn()
    chat.check_turn(ONE, "a.py:1:1 error: bad")


def test_a_stale_result_waits_for_its_new_proof(start):
    chat = start().edit(a="x  #E bad")
    chat.registry.expire("toy")
    chat.check_turn()
    chat.publish(a="x  #E bad").check_turn(ONE, "a.py:1:1 error: bad")


def test_a_withdrawn_file_is_not_fixed(start):
    chat = start().edit(a="x  #E bad")
    chat.drain()
    chat.registry.withdraw("toy", "a.py")
    chat.check_turn()


def test_a_told_problem_that_moves_to_another_file_is_neither_fixed_nor_new(start):
    chat = start().edit(a="x  #E bad")
    chat.drain()
    chat.edit(a=None, b="x  #E bad").check_turn("Still there: b.py:1 (bad)")


def test_an_unchecked_file_is_worth_an_attachment(start):
    draft = start().drafter.draft_turn([Unchecked("a.rs", "loading", pending=True)])
    assert draft.attachment.text == "Diagnostics: Still checking: a.rs (loading)."


class TestTwoServersThatSayTheSame:
    def test_they_are_heard_once_even_if_one_is_late(self, start):
        chat = start().edit(a="x  #E bad")
        chat.drain()
        chat.publish("slow", a="x  #E bad").check_turn()

    def test_it_is_fixed_when_both_say_so(self, start):
        chat = start().edit(a="x  #E bad").publish("slow", a="x  #E bad")
        chat.check_turn(ONE, "a.py:1:1 error: bad")
        chat.publish(a="x").check_turn()
        chat.publish("slow", a="x").check_turn("Fixed 1; none remain.")

    def test_one_dismissal_covers_both(self, start):
        chat = start().edit(a="x  #E bad").publish("slow", a="x  #E bad")
        chat.drafter.dismiss(*chat.drafter.standing())
        chat.check_turn()


class TestHeldBack:
    def test_a_syntax_error_comes_without_its_consequences(self, start):
        chat = start().edit(a="1  #S s\n2  #S s\n3  #S s\n4  #S s").publish(b="y  #E follows")
        chat.check_turn(
            "3 new errors in 1 file",
            "a.py:1:1 error: s",
            "  also at a.py:2:1, a.py:3:1",
            "Not listed while the syntax error stands: 2 more.",
        )
        chat.edit(a="fine").check_turn(ONE, "b.py:1:1 error: follows", "Fixed 3; 1 remains in 1 file.")

    def test_an_error_hidden_by_a_syntax_error_is_not_fixed(self, start):
        chat = start().edit(a="x  #E bad")
        chat.drain()
        chat.edit(a="x\n(  #S open").check_turn(ONE, "a.py:2:1 error: open")
        chat.edit(a="x  #E bad").check_turn("Still there: a.py:1 (bad)", "Fixed 1; 1 remains in 1 file.")

    def test_an_unused_name_waits_for_the_stop(self, start):
        chat = start().edit(a="import os  #U unused")
        chat.check_turn()
        chat.check_stop("1 error still standing in 1 file", "a.py:1:1 error: unused")

    def test_an_unused_name_that_fails_no_check_is_never_told(self, start):
        chat = start().edit(a="import os  #V unused")
        chat.check_turn()
        chat.check_stop()

    @pytest.mark.parametrize(("mark", "rest"), [("U", "1 remains in 1 file"), ("V", "none remain")])
    def test_an_unused_name_remains_if_it_fails_a_check(self, start, mark, rest):
        chat = start().edit(a="x  #E bad")
        chat.drain()
        chat.edit(a=f"import os  #{mark} unused").check_turn(f"Fixed 1; {rest}.")

    def test_a_missing_environment_is_one_notice(self, start):
        chat = start()
        chat.edit(a="import flask  #N unresolved").check_turn("No environment.")
        chat.edit(b="import numpy  #N unresolved").check_turn()
        chat.check_stop()


class TestStop:
    def test_standing_errors_hold_it_once_and_in_full(self, start):
        chat = start().edit(a="x  #E bad\ny  #W mild")
        chat.drain()
        chat.check_stop("1 error still standing in 1 file", "a.py:1:1 error: bad")
        chat.check_stop()
        chat.edit(a="moved\nx  #E bad").check_stop()

    def test_a_further_error_holds_it_again(self, start):
        chat = start().edit(a="x  #E bad")
        assert chat.stop()
        chat.edit(a="x  #E bad\ny  #E worse")
        chat.check_stop("2 errors still standing in 1 file", "a.py:2:1 error: worse", "a.py:1:1 error: bad")

    def test_a_doubtful_finding_does_not_hold_it_on_any_line(self, start):
        start({"a": "kept"}).edit(a="kept  #D dynamic\nwritten  #D dynamic").check_stop()

    def test_removing_the_definition_ends_the_doubt_on_a_line_that_the_agent_left_alone(self, start):
        chat = start({"a": "kept", "b": "defined"}).edit(a="kept  #D broken\nwritten  #D dynamic", b="renamed")
        chat.check_stop("1 error still standing in 1 file", "a.py:1:1 error: broken")

    @pytest.mark.parametrize(
        ("edit", "holds"), [("x  #E bad\n{}", True), ("{}\nx  #E bad", True), ("x{}  #E bad", False)]
    )
    def test_only_edits_of_its_own_line_are_failed_tries_at_an_error(self, start, edit, holds):
        chat = start().edit(a="x  #E bad")
        for number in range(7):
            chat.drain()
            chat.edit(a=edit.format(number))
        assert bool(chat.stop()) == holds


class TestPlainMethods:
    def test_standing_drains_nothing(self, start):
        chat = start().edit(a="x  #E bad")
        assert [d.repeat for d in chat.drafter.standing()] == [False]
        chat.check_turn(ONE, "a.py:1:1 error: bad")
        assert [d.repeat for d in chat.drafter.standing()] == [True]

    def test_forget_tells_again_what_stands_and_not_what_was_fixed(self, start):
        chat = start().edit(a="x  #E bad\ny  #E brief")
        chat.drain()
        chat.edit(a="x  #E bad").drafter.standing()
        chat.drafter.forget()
        chat.check_turn(ONE, "a.py:1:1 error: bad")

    def test_a_dismissal_follows_its_line_and_spares_the_twin(self, start):
        chat = start().edit(a="x  #E bad\ny  #E bad")
        chat.drafter.dismiss(chat.drain().diagnostics[1])
        chat.edit(a="above\nx  #E bad\ny  #E bad").check_turn("Still there: a.py:2 (bad)")
        chat.drafter.forget()
        chat.check_stop("1 error still standing in 1 file", "a.py:2:1 error: bad")
        chat.edit(a="fine").check_turn("Fixed 1; none remain.")
