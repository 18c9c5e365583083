from passive_lsp.core.authors.change_log import ChangeLog
from passive_lsp.core.edits import Change


def test_a_step_with_an_unknown_past_is_no_part_of_a_known_change():
    log = ChangeLog()
    seen = [*log.add([Change("a.py", "a", "ab")], 10), *log.add([Change("a.py", "ab", "abc")], 20)]
    log.add([Change("a.py", "", "abc", known=False)], 30)
    assert log.split([Change("a.py", "a", "abc")], 0, 40) == seen
