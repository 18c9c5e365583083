import pytest

from passive_lsp.core.edits import Change
from passive_lsp.core.partial_baseline import PartialBaseline, without_echoes

SIGNATURE = Change("lib.py", "def total(): ...", "def total(tax): ...")


@pytest.fixture
def check(report):
    """Maps the message of each survivor that is not surely new to its verdict."""

    def check(marked, *despite, verdicts, config_changed=False):
        partial_baseline = PartialBaseline.despite(despite, config_changed=config_changed)
        old = partial_baseline.old_problems("a.py", report(marked), rewound=False)
        assert {d.message: "maybe" if d.maybe_old else "old" for d in old.diagnostics} == verdicts

    return check


def test_what_survives_a_whole_rewind_is_old(check):
    check("x  #E bad", verdicts={"bad": "old"})


def test_a_change_that_stayed_casts_doubt_only_on_files_that_name_it(check):
    check("total()  #E bad", SIGNATURE, verdicts={"bad": "maybe"})
    check("other()  #E bad", SIGNATURE, verdicts={"bad": "old"})


def test_a_changed_configuration_casts_doubt_on_everything(check):
    check("x  #E bad", config_changed=True, verdicts={"bad": "maybe"})


def test_a_problem_on_a_written_line_is_new(check):
    check("kept  #E one\nadded  #E two", Change("a.py", "kept", "kept\nadded"), verdicts={"one": "maybe"})


def test_a_line_that_names_a_deleted_module_is_new_and_all_else_is_in_doubt(check):
    deleted = Change("lib.py", "def total(): ...", None)
    check("import lib  #E gone\nf()  #E no total\nx  #E bad", deleted, verdicts={"no total": "maybe", "bad": "maybe"})


def test_what_a_server_says_of_the_saved_file_during_a_rewind_is_not_old(report):
    rewound, current = report("same  #E real\nbefore  #E echo"), report("same  #E real\nafter  #E echo")
    assert [d.message for d in without_echoes(rewound, current).diagnostics] == ["real"]
