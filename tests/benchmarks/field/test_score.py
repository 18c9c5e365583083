"""The benchmark's judge must be able to find each fault that its tables count."""

import pytest

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import AttachmentContent, Unchecked, notice_for_person, render
from tests.benchmarks.common.judge import Finding
from tests.benchmarks.field import tables
from tests.benchmarks.field.ci import Outcome
from tests.benchmarks.field.host import Reply
from tests.benchmarks.field.score import Figures, Round, Score
from tests.benchmarks.field.script import Edit, script

PENDING = [Unchecked("lib.py", "mypy has not finished", pending=True)]
UNFORMATTED = Outcome(new=[Finding("use.py", 0, 1, "error", "", "")], seconds=1)


def outcome(*new, old=()):
    new, old = ([Finding("use.py", line, 1, "error", "", "wrong") for line in lines] for lines in (new, old))
    return Outcome(new=new, old=old, type_errors=new, seconds=1)


def reply(*lines, held_back=(), unchecked=(), notice=(), seconds=0.1):
    listed, held = ([Diagnostic(path="use.py", line=n, message="wrong") for n in part] for part in (lines, held_back))
    text = render(AttachmentContent(listed=listed, held_back=held, unchecked=unchecked)) if lines or unchecked else ""
    return Reply(text, notice_for_person(notice), seconds)


def judged(method, after, answer):
    round_ = Round(1, Edit("add-parameter", "lib.py", ""), {}, outcome(), after)
    score = Score(Figures("shop", "mypy", 1), [round_], 0, lambda line: None)
    getattr(score, method)(round_, answer)
    return score.figures


@pytest.mark.parametrize(
    ("method", "after", "answer", "counts", "misses_a_goal"),
    [
        ("judge_edit", outcome(3, 9), reply(3, 9), {"errors": 2, "next_turn": 2, "absent": 0}, False),
        ("judge_edit", outcome(3, 9), reply(3), {"errors": 2, "next_turn": 1}, True),
        ("judge_edit", outcome(3, 9), reply(3, held_back=[9]), {"errors": 1, "next_turn": 1, "capped": 1}, False),
        ("judge_edit", outcome(3), reply(3, 4), {"absent": 1}, True),
        ("judge_edit", outcome(old=[3]), reply(3), {"old": 1, "absent": 0}, False),
        ("judge_edit", outcome(), reply(unchecked=PENDING), {"harmless_characters": 0}, True),
        ("judge_edit", outcome(3), reply(3), {"idle_characters": 0}, False),
        ("judge_edit", UNFORMATTED, reply(), {"errors": 0}, False),
        ("judge_stop", UNFORMATTED, reply(), {"missed_holds": 1}, True),
        ("judge_stop", outcome(3), reply(3, seconds=0.3), {"false_holds": 0}, True),
        ("judge_stop", outcome(3), reply(3), {"held": 1, "false_holds": 0}, False),
        ("judge_stop", outcome(old=[3]), reply(3), {"false_holds": 1}, True),
        ("judge_stop", outcome(3), reply(), {"missed_holds": 1}, True),
        ("judge_stop", outcome(3), reply(notice=PENDING), {"missed_holds": 1, "out_of_time": 1}, True),
    ],
)
def test_each_kind_of_reply_is_counted(method, after, answer, counts, misses_a_goal):
    figures = judged(method, after, answer)
    assert {name: figures.counts[name] for name in counts} == counts
    assert bool(tables.missed([figures])) == misses_a_goal


def test_real_edits_give_a_file_its_other_text_whole_or_but_for_one_hunk():
    here = "".join(f"line {number}\n" for number in range(30))
    there = here.replace("line 1\n", "first\n").replace("line 28\n", "last\n")
    files = dict.fromkeys(("a.py", "b.py"), here)
    whole, partial = script(files, [], [], dict.fromkeys(files, there), "seed")
    assert whole.text == there
    assert partial.text in (here.replace("line 1\n", "first\n"), here.replace("line 28\n", "last\n"))
