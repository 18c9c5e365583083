"""TypeScript and JavaScript: packages, the frameworks' components, generated files, tsserver and ESLint."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from passive_lsp.catalog.resolved import ResolvedServer, Route
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.command.driver import Command, Driver
from passive_lsp.command.plain import PlainDriver
from passive_lsp.core.diagnostic import Diagnostic, Doubt, Effect
from passive_lsp.core.render import escaped, some
from passive_lsp.dependents import Dependents
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.word_index import WordIndex
from passive_lsp.language import AwaitedBuild, Language
from passive_lsp.languages import COMPONENTS, braces
from passive_lsp.languages.node.build_info import BuildInfo
from passive_lsp.languages.node.build_output import BuiltPackages
from passive_lsp.languages.node.components import FRAMEWORKS, NodeToolchain, framework_of, takes_plugins
from passive_lsp.languages.node.dependents import ScriptDependents
from passive_lsp.languages.node.eslint import Eslint
from passive_lsp.languages.node.links import ScriptLinks
from passive_lsp.languages.node.reports import read_eslint, read_knip
from passive_lsp.languages.node.review import NodeReview
from passive_lsp.languages.node.tsserver import OldTsserver, Tsc, Tsserver, Vue, is_old_release
from passive_lsp.languages.node.unseen_components import why_unseen
from passive_lsp.lsp.proofs.base import Proof
from passive_lsp.lsp.session import Session
from passive_lsp.system.paths import find_program

_PROOFS: dict[str, type[Proof]] = {"tsserver": Tsserver, "tsc": Tsc, "vue": Vue, "eslint": Eslint}
_AWAITS_BUILD = Doubt(Effect.UNSURE, "a rebuild may mend it")
_NEEDS_TSSERVER = (
    "that takes a TypeScript up to 6, and `use` must allow typescript-language-server. "
    "`npm install -g typescript@6` installs one, and leaves the project's own as it is"
)


class Node(Language):
    toolchain = NodeToolchain
    links = ScriptLinks
    review = NodeReview
    build_records = BuildInfo

    def review_build(self, scanner: Scanner, edited: Sequence[str], found: Sequence[Diagnostic]) -> AwaitedBuild:
        packages = BuiltPackages(scanner.root, scanner.paths)
        doubts = {d: _AWAITS_BUILD for d in found if packages.awaited_by(d)}
        return AwaitedBuild(doubts, packages.notes(edited, doubts))

    def driver(self, command: Command) -> Driver:
        return PlainDriver(command, read_eslint if command.resolved.server.output == "eslint" else read_knip)

    def dependents(self, server: ServerConfig) -> type[Dependents]:
        return ScriptDependents

    def has_same_interface(self, before: str, after: str, language_id: str) -> bool:
        return language_id in ("typescript", "typescriptreact") and braces.TYPESCRIPT.has_same_interface(before, after)

    def adapter(self, tool: Path) -> tuple[str, ...]:
        script = Path(__file__).with_name("adapters") / f"{tool.stem}.cjs"
        return (str(find_program("node") or "node"), str(script), str(tool)) if script.exists() else ()

    def proof(self, session: Session) -> Proof:
        proof = _PROOFS[session.resolved.server.proof]
        return OldTsserver(session) if proof is Tsserver and is_old_release(session) else proof(session)

    def complete_route(
        self,
        route: Route,
        name: str,
        in_use: Iterable[ServerConfig],
        find: Callable[[ServerConfig], ResolvedServer | None],
    ) -> None:
        """A component gets the TypeScript server too, if that has a plugin which checks it."""
        if not ((framework := framework_of(name)) and framework.plugin_checks_from):
            return
        if any(one.server.reach == "project" and not one.server.is_command for one in route.resolved_servers):
            return
        for resolved in map(find, sorted(filter(takes_plugins, in_use), key=lambda server: not server.origin)):
            if resolved and framework.suffix in resolved.server.languages:
                route.resolved_servers.insert(0, resolved)
                route.notes += [f"Note: {obstacle}." for obstacle in route.obstacles]
                route.obstacles.clear()
                return
        if any(framework.program in Path(one.server.command[0]).name for one in route.resolved_servers):
            route.obstacles.append(f"the types in components are not checked: {_NEEDS_TSSERVER}")

    def unsearched(self, resolved: ResolvedServer, listed: Collection[str], name: str) -> list[str]:
        if resolved.server.toolchain != "node":
            return []
        unseen = [path for path in listed if path.endswith(COMPONENTS) and not resolved.server.depends_on(path)]
        holders = WordIndex(resolved.workspace, unseen).naming([name])
        return [
            f"Not searched, but holding this name: {some(paths)}. {why_unseen(resolved, framework)}"
            for framework in FRAMEWORKS
            if (paths := sorted(escaped(path) for path in holders if path.endswith(framework.suffix)))
        ]
