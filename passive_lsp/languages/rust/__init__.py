"""Rust: the proof for rust-analyzer, and the code that `cargo check` leaves out."""

import os
from pathlib import Path

from passive_lsp.language import Language
from passive_lsp.languages.rust.flycheck import Flycheck
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session


class Rust(Language):
    def fault_in_encoding(self, data: bytes) -> str:
        return "Rust rejects it, as it is not in UTF-8"

    def can_serve(self, program: Path) -> bool:
        """rustup links every component's name to itself, whether or not a toolchain has that component."""
        rustup = program.with_stem("rustup")
        if not (rustup.exists() and rustup.samefile(program)):
            return True
        home = Path(os.environ.get("RUSTUP_HOME") or "~/.rustup").expanduser()
        return any(home.glob(f"toolchains/*/bin/{program.name}"))

    def proof(self, session: Session) -> Proof:
        return Flycheck(session)
