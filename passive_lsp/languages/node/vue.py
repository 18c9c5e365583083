"""The proof for Vue's own server."""

from typing import Any

from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session


class Vue(Pull):
    """Version 3 sends questions for tsserver to its client, and waits for the replies.

    It needs none of them to check markup and styles, so each reply is empty.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        session.handlers.extensions["tsserver/request"] = self._decline

    def _decline(self, questions: Any) -> None:
        self.session.connection.notify("tsserver/response", [[number, None] for number, *_ in questions])
