"""The named proofs that the server table chooses from."""

from passive_lsp.catalog.server import ProofName
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.proofs.build import Build
from passive_lsp.lsp.proofs.either import PullOrPublish
from passive_lsp.languages.node.eslint import Eslint
from passive_lsp.languages.go.gopls import DiagnoseFiles
from passive_lsp.languages.c.includers import Includers
from passive_lsp.languages.jvm.reconcile import Reconcile
from passive_lsp.languages.node.old_tsserver import OldTsserver, is_old_release
from passive_lsp.lsp.proofs.project import Recheck
from passive_lsp.lsp.proofs.publish import Auto, Changes, Publish, Recompile
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.languages.rust.flycheck import Flycheck
from passive_lsp.lsp.proofs.scan import AfterScan
from passive_lsp.languages.node.tsserver import Tsc, Tsserver
from passive_lsp.languages.node.vue import Vue
from passive_lsp.lsp.session import Session

PROOFS: dict[ProofName, type[Proof]] = {
    "auto": Auto,
    "pull": Pull,
    "pull-or-publish": PullOrPublish,
    "publish": Publish,
    "after-scan": AfterScan,
    "includers": Includers,
    "recompile": Recompile,
    "reconcile": Reconcile,
    "changes": Changes,
    "build": Build,
    "tsserver": Tsserver,
    "tsc": Tsc,
    "vue": Vue,
    "eslint": Eslint,
    "diagnose-files": DiagnoseFiles,
    "recheck": Recheck,
    "flycheck": Flycheck,
}


def make_proof(session: Session) -> Proof:
    proof = PROOFS[session.resolved.server.proof]
    return OldTsserver(session) if proof is Tsserver and is_old_release(session) else proof(session)
