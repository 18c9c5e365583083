"""The proofs that suit any language, by the names that entries give them."""

from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.proofs.project import Build, Recheck
from passive_lsp.lsp.proofs.publish import AfterScan, Auto, Changes, Publish, PullOrPublish, Recompile
from passive_lsp.lsp.proofs.pull import Pull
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
