"""Proof for a server whose newer releases answer pulls, while its older ones only push."""

from collections.abc import Sequence

from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems
from passive_lsp.lsp.proofs.publish import Publish
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.session import Session


class PullOrPublish(Pull):
    """Waits for publishes until the server offers pull, which it may do only some time after its start."""

    handshake = Handshake(advertises_pull=True, sends_settings=True, sends_ranges=True)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._publish = _UntilPull(session)
        self._has_offered_pull = False

    @property
    def relies_on_publishes(self) -> bool:
        self._has_offered_pull |= self.session.offers_pull  # It withdraws the offer while it takes new settings.
        return not self._has_offered_pull

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self.relies_on_publishes:
            await self._publish.prove(paths, answer)
        if not self.relies_on_publishes:
            await super().prove(paths, answer)


class _UntilPull(Publish):
    def _has_better_proof(self) -> bool:
        return self.session.offers_pull
