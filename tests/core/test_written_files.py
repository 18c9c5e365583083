import pytest

from passive_lsp.core.authors.activity import Statement
from passive_lsp.core.authors.change_log import Claim


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        (r"(Get-Content zoo\feed.py) -replace 'a', 'b' | Set-Content .\zoo\feed.py", True),
        (r"remove-item C:\park\zoo\feed.py", True),
        (r"Get-Content zoo\feed.py 2>$null", False),
        (r"type zoo\feed.py >NUL", False),
    ],
)
def test_windows_commands_that_write_a_file_are_told_from_those_that_read_it(command, writes):
    claim = next(iter(Claim))
    assert Statement(claim, claim, command).mentions("zoo/feed.py") == writes
