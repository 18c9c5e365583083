"""The quoting of a word for a shell. A hook may load this, so it does without `shlex` and `re`."""

POWERSHELL_QUOTES = "'\u2018\u2019\u201a\u201b"
"""PowerShell takes typographic apostrophes for quotes too."""


def for_powershell(word: str) -> str:
    return "'" + "".join(letter * 2 if letter in POWERSHELL_QUOTES else letter for letter in word) + "'"


def for_bash(word: str) -> str:
    """As `shlex.quote` writes a word that needs quotes."""
    return "'" + word.replace("'", "'\"'\"'") + "'"
