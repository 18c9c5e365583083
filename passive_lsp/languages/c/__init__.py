"""C and C++: the flags of each file, and the includes that join files."""

from typing import Any

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.dependents import Dependents
from passive_lsp.language import Language, Toolchain
from passive_lsp.languages import braces
from passive_lsp.languages.c.compile_database import find_compile_database
from passive_lsp.languages.c.dependents import CDependents
from passive_lsp.languages.c.includers import Includers
from passive_lsp.languages.c.review import CReview
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session


class CToolchain(Toolchain):
    """The search for the compile database."""

    def configure(self, resolved: ResolvedServer) -> tuple[ResolvedServer, dict[str, Any]]:
        server = resolved.server
        if not (database := find_compile_database(server, resolved.root, resolved.workspace)):
            return resolved, {}
        if database.file.is_relative_to(resolved.root):  # It is then scanned even if it is ignored.
            server = evolve(server, config=(*server.config, database.file.relative_to(resolved.root).as_posix()))
        variables = {"compile_database": str(database.file.parent)} if database.is_ours_to_name else {}
        return evolve(resolved, server=server, chosen=True, build=database), variables


class C(Language):
    toolchain = CToolchain
    review = CReview

    def dependents(self, server: ServerConfig) -> type[Dependents]:
        """A server without this toolchain may check other languages too, in which no `#include` is needed."""
        return CDependents if server.toolchain == "c" else Dependents

    def has_same_interface(self, before: str, after: str, language_id: str) -> bool:
        return language_id in ("c", "cpp") and braces.C.has_same_interface(before, after)

    def proof(self, session: Session) -> Proof:
        return Includers(session)
