"""The manual's examples, and the record of which tests run them."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")

RUN_ELSEWHERE = {
    "local receiver": "tests/editors/real_neovim.py",
    "try { &": "tests/integrations/hosts/test_powershell.py",
    "/path/to/python": "tests/integrations/hosts/test_real_hosts.py",
    "uv tool install": ".ci/run",
}
NOT_RUN = {
    "pip install -e": "it is pip's own command",
    "claude mcp add": "it is Claude Code's own command",
    "passive-lsp install vscode": "`make editors` installs into a real editor",
    "passive-lsp uninstall vscode": "the same",
}
"""Each key is the start of a block or of a command."""


def blocks(language):
    return [text for page in PAGES for kind, text in _BLOCK.findall(page.read_text("utf-8")) if kind == language]


def example(language, words):
    """The one block that holds these words."""
    [found] = [text for text in blocks(language) if words in text]
    return found


def is_left_to_others(text):
    return text.startswith((*RUN_ELSEWHERE, *NOT_RUN))


def languages():
    return {
        kind for page in PAGES for kind, text in _BLOCK.findall(page.read_text("utf-8")) if not is_left_to_others(text)
    }
