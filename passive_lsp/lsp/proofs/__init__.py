"""The named proofs that the server table chooses from."""

from passive_lsp.catalog.server import ProofName
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.proofs.project import DiagnoseFiles, Flycheck, Recheck
from passive_lsp.lsp.proofs.publish import Auto, Publish
from passive_lsp.lsp.proofs.pull import Pull
from passive_lsp.lsp.proofs.tsserver import Tsserver

PROOFS: dict[ProofName, type[Proof]] = {
    "auto": Auto,
    "pull": Pull,
    "publish": Publish,
    "tsserver": Tsserver,
    "diagnose-files": DiagnoseFiles,
    "recheck": Recheck,
    "flycheck": Flycheck,
}
