"""The turns that releases before 0.3 recorded, which may quote ignored files."""

from pathlib import Path

from passive_lsp.files.secrets import Secrets
from passive_lsp.journal.file import JournalFile
from passive_lsp.journal.redaction import redacted_turn
from passive_lsp.log import log


def redact_earlier_turns(root: Path, secrets: Secrets, *, again: bool = False) -> None:
    """Redact the turns that an earlier release has recorded. That is done once, or *again* when more is known."""
    file = JournalFile(root)
    try:
        if again or not file.is_redacted:
            for turn in file.read()[0] if secrets.has_values else ():
                received = (message["raw"] for message in turn["messages"] if message["direction"] == "received")
                secrets.learn_quoted("\n".join([*received, *(problem["text"] for problem in turn["problems"])]))
            file.rewrite(lambda turn: redacted_turn(turn, root, secrets))
    except (OSError, KeyError, TypeError) as error:
        log().warning("journal.not_redacted", cause=str(error))
