"""Decides which checkers exist, and hands each change to those that it concerns."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from passive_lsp.catalog.classify import role_of
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.authors.change_log import Step
from passive_lsp.core.baseline import RewindSupport
from passive_lsp.core.diagnostic import WHOLE_CHECK
from passive_lsp.core.editor.findings import EDITOR
from passive_lsp.core.edits import Change
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.rivals import Role
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.echo_filter import CommandOutputs
from passive_lsp.engine.installs import effect_of
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.listing import folders_of
from passive_lsp.files.packages import Install
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.log import log
from passive_lsp.system.paths import relative_name
from passive_lsp.tasks import spawn

Lookup = Literal["none", "in use", "all"]
"""The roots at which a scan looks for the servers' programs again."""
_COMMAND = "\0command"
_MOST_READ = 4  # files. An agent that reads more at once is looking around.
_SAMPLE = 2000  # This many files decide which servers are warmed up.


class Dispatcher:
    """Owns the checkers: one for each server and root."""

    def __init__(self, context: EngineContext) -> None:
        self._context, self._router = context, context.router
        self._checkers: dict[str, Checker] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._must_reroute = False
        self._outputs = CommandOutputs(context.scanner)
        self._rewind_support: dict[str, RewindSupport] = {}
        self.rewind_support: Mapping[str, RewindSupport] = MappingProxyType(self._rewind_support)
        """What each checker can find out about the past. Baselines read it."""
        self._roles: dict[str, Role] = {}
        self.roles: Mapping[str, Role] = MappingProxyType(self._roles)
        self.config_paths: set[str] = set()
        """The checkers' configuration files, which are scanned even if they are ignored."""

    @property
    def checkers(self) -> Collection[Checker]:
        return self._checkers.values()

    def find(self, key: str) -> Checker | None:
        return self._checkers.get(key)

    def checker_for(self, resolved: ResolvedServer) -> Checker:
        """Makes the checker if there is none. Its server starts only when it has work."""
        if resolved.key not in self._checkers:
            self._checkers[resolved.key] = checker = Checker(resolved, self._context)
            self._register(checker)
        return self._checkers[resolved.key]

    def redact(self, answer: str) -> str:
        """A checker's answer to a query, as it may be shown."""
        return self._context.scanner.secrets.redact(answer)

    def environments(self) -> dict[str, str]:
        """Fingerprints of each checker's command and of its folders of packages. The snapshot says what is in those."""
        folders = {
            key: list(map(str, filter(Path.is_dir, one.resolved.packages))) for key, one in self._checkers.items()
        }
        commands = {key + _COMMAND: list(one.resolved.server.command) for key, one in self._checkers.items()}
        return {key: sha256(ascii(words).encode()).hexdigest() for key, words in (folders | commands).items()}

    def record(self, state: ConversationState, scan: ScanResult, steps: Sequence[Step]) -> None:
        """Give a conversation a scan. The packages come last, since what they mean depends on its other changes."""
        if not scan.installs:
            state.record(scan, steps)
            return
        packages = ScanResult.of_installs(scan.installs)
        state.record(scan.without_events(packages.events), [s for s in steps if s.change.path not in packages.events])
        known = {*state.baseline.swept, *(key.server for key in state.baseline.reports)} if state.baseline else set()
        changed: set[str] = set()
        for install in scan.installs:
            users = self._users_of([install])
            effect = effect_of(install, state, self._context.scanner.root, [one.resolved.root for one in users])
            changed |= effect.changed
            if effect.renews_baseline:  # Without a checker it cannot be told which packages a server uses.
                state.renew_whole_baseline([*(one.key for one in users), *known.difference(self._checkers, [EDITOR])])
        own = packages.without_events(packages.events.keys() - changed)
        state.record(own, [step for step in steps if step.change.path in changed])

    def without_server_output(self, scan: ScanResult) -> ScanResult:
        """What a server writes itself, such as a lock file, is nobody's edit."""
        scopes = [checker.scope for checker in self.checkers if checker.resolved.server.writes]
        if written := {path for scope in scopes for path in scan.unlisted if scope.is_written(path)}:
            scan = scan.without_events(written)
        return scan.without({path for scope in scopes for path in scan.changes if scope.is_written(path)})

    def refresh_routes(self, scan: ScanResult, programs: Lookup, *, for_stop: bool) -> None:
        """Look again at what chooses the servers. No scan sees a program or an environment being installed."""
        roots = self._roots_for(programs, scan)
        self._must_reroute |= self._router.refresh(scan.events, programs=roots, for_stop=for_stop)

    def dispatch(self, scan: ScanResult) -> None:
        """Tell the checkers of a scan that the conversations have recorded. Repeating it does no harm."""
        self._context.present_copy.take_scan(scan)
        for state in self._context.conversations:
            self.renew_baseline(state)
        if self._must_reroute:
            self._reroute()
            self._must_reroute = False
        for checker in self._users_of(scan.installs):
            self._restart_in_new_environment(checker)
        if self._context.conversations:
            self._make_checkers(scan.changes.values())
        if scan.events:
            log().debug("scan.changed", files=len(scan.events))
            by_others = scan.without_events(self._outputs.find(scan, self.checkers))
            for checker in self.checkers:
                if checker.apply_scan(by_others if checker.resolved.server.is_stop_check else scan):
                    for state in self._context.conversations:
                        state.expect_results()

    def begin_conversation(self, state: ConversationState, *, warm: bool) -> None:
        for checker in self.checkers:
            checker.give_baseline(state)
        if warm:
            self._warm_up()

    def resume_conversation(
        self, state: ConversationState, missed: ScanResult, environments: Mapping[str, str], *, warm: bool
    ) -> None:
        """*missed* happened while the conversation was stored, and *environments* are as it last saw them."""
        tracked = state.tracker.tracked
        for key in list(tracked.standing):
            if key.server == EDITOR and self._context.registry.latest(key):
                continue
            servers = self._router.route(key.path).checkers if key.path != WHOLE_CHECK else self._declared_checks()
            if (resolved := next((one for one in servers if one.key == key.server), None)) is None:
                tracked.drop(key)
                continue
            checker = self.checker_for(resolved)
            if not (self._context.scanner.root / key.path).exists():
                checker.publish_deleted(key.path)
        self._make_checkers([*missed.changes.values(), *state.edits])
        if warm:
            self._warm_up()
        self.renew_baseline(state)
        # Without a checker it cannot be told whether the packages are the same, so that baseline is renewed too.
        now = self.environments()
        differing = [key for key, fingerprint in environments.items() if now.get(key) != fingerprint]
        state.renew_baseline([key for key in differing if not key.endswith(_COMMAND)])
        state.renew_whole_baseline([key for key in self._checkers if key + _COMMAND in differing])
        # A revert leaves no edit behind, but its effect is awaited like that of any other change.
        changes = [c for c in {**missed.changes, **state.edits.changes}.values() if c.path not in state.unreadable]
        for checker in self.checkers:
            checker.recheck(changes, awaited=state.awaited)
        if state.awaited or tracked.standing:
            state.expect_results()

    def warm_up_for(self, read: Collection[str]) -> None:
        """Reading a file is no reason to start a subproject's build, or to stop another server."""
        context = self._context
        listed = islice(filter(context.scanner.paths.__contains__, read), _MOST_READ) if context.settings.warm else ()
        for path in listed:
            for resolved in self._router.route(path).resolved_servers:
                may_start = resolved.server.starts_on_read and context.limiter.has_room
                if may_start or ((checker := self.find(resolved.key)) and checker.status().source):
                    self.checker_for(resolved).prepare_to_edit(path)
            for resolved in self._router.route(path).for_stop:
                server = resolved.server
                may_run = not server.is_stop_check and (not server.writes or resolved.root == context.scanner.root)
                if may_run and server.admits(path):
                    self.checker_for(resolved).prepare_to_edit(path)

    def renew_baseline(self, state: ConversationState) -> None:
        """Other people's changes are part of a conversation's baseline, so the servers must give it again."""
        if state.adopted:
            affected = [checker for checker in self.checkers if checker.scope.is_changed_by(state.adopted.values())]
            state.finish_adopting([checker.key for checker in affected])
            for checker in affected:
                checker.await_past(state.awaited)

    async def close(self) -> None:
        for key in list(self._checkers):
            self._remove(key)
        await asyncio.gather(*self._closing, return_exceptions=True)

    def _roots_for(self, lookup: Lookup, scan: ScanResult) -> Callable[[Path], bool]:
        """A search takes about a millisecond, and a workspace can have hundreds of roots that nobody works in."""
        if lookup != "in use":
            return lambda root: lookup == "all"
        workspace, running = self._context.scanner.root, {checker.resolved.root for checker in self.checkers}
        edited = cache(lambda: folders_of({*scan.events, *self._context.edited_paths()}))
        return lambda root: root in running or root == workspace or relative_name(root, workspace) in edited()

    def _reroute(self) -> None:
        """A marker, a program or the trust has changed, so files may have other servers now."""
        router, registry = self._router, self._context.registry
        needed = {one.key: one for path in self._context.scanner.paths for one in router.route(path).checkers}
        for key, checker in list(self._checkers.items()):
            earlier = checker.resolved
            checker.reroute(needed.get(key, earlier))
            if key not in needed:
                checker.clear_deleted_files()
                self._remove(key)
            elif needed[key] != earlier:
                self._register(checker)
                for state in self._context.conversations:
                    state.renew_whole_baseline([key])
                self._restart_in_new_environment(checker)
        for state in self._context.conversations:
            for change in state.edits:
                if self._context.scanner.is_input(change.path):
                    continue
                for resolved in router.checks_concerned_by(change):
                    self.checker_for(resolved)
                for resolved in router.route(change.path).checkers:
                    if registry.latest(ResultKey(resolved.key, change.path)) is None:
                        state.expect_results([change.path])
                        self.checker_for(resolved).recheck([change])

    def _users_of(self, installs: Sequence[Install]) -> list[Checker]:
        return [one for one in self.checkers if any(install.folder in one.resolved.packages for install in installs)]

    def _restart_in_new_environment(self, checker: Checker) -> None:
        log().info("server.environment_changed", server=checker.key)
        for state in self._context.conversations:
            state.expect_results()
        checker.restart()

    def _make_checkers(self, changes: Iterable[Change]) -> None:
        inputs = []
        for change in changes:
            if self._context.scanner.is_input(change.path):
                inputs.append(change.path)
                continue
            for resolved in self._servers_for(change):
                self.checker_for(resolved)
        for resolved in self._readers_of(inputs):
            self.checker_for(resolved)

    def _readers_of(self, inputs: Collection[str]) -> list[ResolvedServer]:
        """An input starts only a server that has files of the project's to check, and whose root it can concern."""
        root = self._context.scanner.root
        return [
            one
            for one in ({one.key: one for one in self._sampled_servers()}.values() if inputs else ())
            if one.server.reach == "project"
            and any(one.server.depends_on(path) and (root / path).is_relative_to(one.root) for path in inputs)
        ]

    def _declared_checks(self) -> list[ResolvedServer]:
        return [check.resolved for check in self._router.checks() if check.resolved]

    def _sampled_servers(self) -> list[ResolvedServer]:
        paths = self._context.scanner.paths
        routes = map(self._router.route, islice(paths, 0, None, len(paths) // _SAMPLE + 1))
        return [one for route in routes for one in route.resolved_servers if not one.server.settings_of]

    def _servers_for(self, change: Change) -> Iterator[ResolvedServer]:
        """The file's own servers, those that import it through a link, and those whose configuration it is."""
        router, scanner = self._router, self._context.scanner
        yield from router.route(change.path).checkers
        yield from router.checks_concerned_by(change)
        yield from router.linked_to(change.path, scanner.paths)
        if names := router.configured_by(change):
            folder = change.path.rpartition("/")[0]
            below = (path for path in scanner.paths if path.startswith(f"{folder}/") or not folder)
            found = {resolved.key: resolved for path in below for resolved in router.route(path).resolved_servers}
            top = scanner.root / folder
            yield from (one for one in found.values() if one.server.name in names and top.is_relative_to(one.root))

    def _warm_up(self) -> None:
        if self._context.settings.warm:
            for resolved in self._top_level_servers():
                self.checker_for(resolved).warm_up()

    def _top_level_servers(self) -> list[ResolvedServer]:
        """The server with the most files, and any other whose project marker is at the workspace's root."""
        root = self._context.scanner.root
        found = [resolved for resolved in self._sampled_servers() if resolved.root == root]
        main = {key for key, _ in Counter(one.key for one in found if not one.server.declared).most_common(1)}
        distinct = {resolved.key: resolved for resolved in found}
        return [one for key, one in distinct.items() if key in main or self._router.is_rooted(one.server, root)]

    def _register(self, checker: Checker) -> None:
        server = checker.resolved.server
        self._rewind_support[checker.key] = RewindSupport(
            server.rewind,
            server.open_only,
            server.errors_hide_others,
            has_quick_copy=server.is_command,
            errors_hide_errors=server.errors_hide_errors,
        )
        self._roles[checker.key] = role_of(server)
        self._context.scanner.packages.follow(checker.resolved.packages)
        self.config_paths.update(checker.scope.config_paths())

    def _remove(self, key: str) -> None:
        del self._rewind_support[key], self._roles[key]
        task = spawn(self._checkers.pop(key).close(), f"closing {key}")
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
