"""Judges the programs and environments that the search for a server comes upon.

Invariant: nothing that came with the repository or an archive is run, or handed to a server to run, without approval.
"""

from functools import lru_cache
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.markers import marked
from passive_lsp.catalog.python.environment import MARKERS, EnvironmentSearch, PythonEnvironment
from passive_lsp.catalog.trust.approvals import Trust, TrustRequest
from passive_lsp.catalog.trust.unpacked import has_copied_time, unpacked_installation
from passive_lsp.core.render import escaped
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.git.repository import came_with_repository


class TrustGate:
    """Owns the list of the approvals that one search has needed, and whether the user has given each."""

    def __init__(self, trust: Trust, environments: EnvironmentSearch) -> None:
        self._trust, self._environments, self._workspace = trust, environments, environments.workspace
        self._requests: dict[TrustRequest, bool] = {}

    @property
    def approved(self) -> tuple[TrustRequest, ...]:
        return tuple(request for request, is_approved in self._requests.items() if is_approved)

    @property
    def refused(self) -> tuple[TrustRequest, ...]:
        return tuple(request for request, is_approved in self._requests.items() if not is_approved)

    def allows_environment(self, environment: PythonEnvironment, *, is_needed: bool) -> bool:
        """Whether the project may choose this environment. Outside the workspace, it could name any program that way.

        The programs in an environment inside the workspace are judged later, by `allows`. The user is asked for an
        approval only if the environment *is_needed* by the server.
        """
        if (file := environment.named_in) is None:
            return True
        is_inside = environment.prefix.resolve().is_relative_to(self._workspace) and not environment.interpreter
        if is_inside and (marked([environment.prefix], MARKERS) or not has_copied_time(file)):
            return True
        stamp = stamp_of(file, follow_links=True)
        if environment.project and not (_is_tracked(self._workspace, file, stamp) or has_copied_time(file)):
            return True
        choice = f"the choice of {environment.python} in {self._shown(file)}"
        request = TrustRequest.covering(escaped(choice), [environment.python])
        return self.approves(request) if is_needed else self._trust.approves(request)

    def allows(self, *files: Path) -> bool:
        """Whether the program that consists of these files may run. The last file names it to the user."""
        is_tracked = any(_is_tracked(self._workspace, file, stamp_of(file, follow_links=True)) for file in files)
        if not (is_tracked or any(map(self._was_unpacked, files))):
            return True
        request = TrustRequest.covering(escaped(self._shown(files[-1])), files)
        return self.approves(request if is_tracked else evolve(request, came_with="an unpacked archive or a copy"))

    def _was_unpacked(self, file: Path) -> bool:
        installation = unpacked_installation(self._workspace, file)
        return installation is not None and not self._environments.is_users_choice(installation)

    def approves(self, request: TrustRequest) -> bool:
        return self._requests.setdefault(request, self._trust.approves(request))

    def _shown(self, file: Path) -> str:
        return (file.relative_to(self._workspace) if file.is_relative_to(self._workspace) else file).as_posix()


@lru_cache(maxsize=256)
def _is_tracked(workspace: Path, file: Path, stamp: Stamp | None) -> bool:
    return came_with_repository(workspace, file)
