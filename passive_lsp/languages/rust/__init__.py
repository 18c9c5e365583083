"""Rust: the proof for rust-analyzer, and the code that `cargo check` leaves out."""

from passive_lsp.language import Language
from passive_lsp.languages.rust.flycheck import Flycheck
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session


class Rust(Language):
    def fault_in_encoding(self, data: bytes) -> str:
        return "Rust rejects it, as it is not in UTF-8"

    def proof(self, session: Session) -> Proof:
        return Flycheck(session)
