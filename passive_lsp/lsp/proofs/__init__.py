"""The proofs that suit any language, by the names that entries give them."""

from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.proofs.build import Build
from passive_lsp.lsp.proofs.either import PullOrPublish
from passive_lsp.lsp.proofs.project import Recheck
from passive_lsp.lsp.proofs.publish import Auto, Changes, Publish, Recompile
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.proofs.scan import AfterScan
from passive_lsp.lsp.session import Session

PROOFS: dict[str, type[Proof]] = {
    "auto": Auto,
    "pull": Pull,
    "pull-or-publish": PullOrPublish,
    "publish": Publish,
    "after-scan": AfterScan,
    "recompile": Recompile,
    "changes": Changes,
    "build": Build,
    "recheck": Recheck,
}


def make_proof(session: Session) -> Proof:
    proof = PROOFS.get(session.resolved.server.proof)
    return proof(session) if proof else session.resolved.language.proof(session)
