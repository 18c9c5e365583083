"""Go: the proof for gopls, and the files that a build leaves out."""

from passive_lsp.language import Language
from passive_lsp.languages.go.gopls import DiagnoseFiles
from passive_lsp.languages.go.other_builds import OtherBuilds
from passive_lsp.languages.go.toolchain import GoToolchain
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session


class Go(Language):
    toolchain = GoToolchain
    links = OtherBuilds

    def fault_in_encoding(self, data: bytes) -> str:
        return "Go rejects it, as it is not in UTF-8"

    def proof(self, session: Session) -> Proof:
        return DiagnoseFiles(session)
