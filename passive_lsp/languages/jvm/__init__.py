"""Java and Kotlin: Maven's builds, and the proofs for their servers."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from passive_lsp.catalog.markers import marked
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.language import Language, Toolchain
from passive_lsp.languages import JvmFields, braces
from passive_lsp.languages.jvm.maven import may_have_changed, top_of_build
from passive_lsp.languages.jvm.reconcile import Reconcile
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session


class JvmToolchain(Toolchain):
    """The search for the top of a build, at which its modules share one server."""

    def root(self, server: ServerConfig, above: Sequence[Path], in_use: Iterable[ServerConfig]) -> Path:
        modules = marked(above, server.roots)
        return top_of_build(modules[0], above[above.index(modules[0]) :]) if modules else self.workspace


class Jvm(Language):
    toolchain = JvmToolchain

    def has_same_interface(self, before: str, after: str, language_id: str) -> bool:
        return language_id == "java" and braces.JAVA.has_same_interface(before, after)

    def proof(self, session: Session) -> Proof:
        return Reconcile(session)

    def unseen_inputs_changed(self, resolved: ResolvedServer, listed: Collection[str], since: int) -> bool:
        return resolved.server.fields_of(JvmFields).unseen_inputs != "maven" or may_have_changed(
            resolved, listed, since
        )
