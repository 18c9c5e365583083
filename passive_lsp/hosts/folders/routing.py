"""The roots that a hook asks, and what it tells each. Every hook loads this, so it imports almost nothing."""

import os
import time

from passive_lsp.daemon.missed_hooks import MissedHooks
from passive_lsp.daemon.root_list import RootList
from passive_lsp.files.root import (
    contains,
    covers,
    created_at,
    enclosing_project,
    is_too_wide,
    marked_root,
    project_root,
)
from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Without an earlier hook, a change counts as possibly the agent's if it is no older than the longest command.
_LONGEST_COMMAND = 600 * 10**9  # nanoseconds
_MOST_STEPS_UP = 2
_MOST_NAMED_ROOTS = 16


class HookRoots:
    """The roots of one hook. It owns the conversation's `RootList` while the hook runs."""

    def __init__(self, hook: "dict[str, Any]", payload: "dict[str, Any]", project_folder: str | None) -> None:
        """*project_folder* is where the host says that the session began, if it says so."""
        self._hook, self._payload, self._cwd = hook, payload, real_path(payload["cwd"])
        self._began = time.time_ns()
        self.is_stop = hook["moment"] == "stop"
        self._is_start = hook["moment"] in ("open", "begin")
        self._is_before_tool = hook["moment"] == "before_tool"
        self._takes_text = hook["moment"] in ("prompt", "tools")
        self.list = RootList(hook["conversation"])
        self._session = RootList(hook["parent"]) if hook.get("parent") else self.list
        if hook["moment"] == "begin":
            self.list.clear()
        self._is_announced = self._is_start or self.list.home is not None
        last_hook = self.list.last_hook() or self._session.last_hook()
        self._now = self._began if self._is_before_tool else self.list.stamp_hook() or self._began
        self._is_since_guessed = not (self._is_start or last_hook)
        self._since = self._now if self._is_start else last_hook or self._now - _LONGEST_COMMAND
        self._arriving: set[str] = set()
        self._returning: set[str] = set()
        self._edited: dict[str, list[str]] = {}
        if self._is_before_tool:
            # Earlier tools of the turn may be unreported, so roots and their times must wait for the next hook.
            self.home = self.list.home or self._cwd
            return
        self.home = self._find_home(project_folder)
        for path in hook.get("edited", ()):
            for root in self._roots_of(real_path(path)) or [self.home]:
                self._edited.setdefault(root, []).append(path)
                self._enter(root, keep=True)
        self._shell_roots = self._roots_of(self._cwd)
        for root in (*self._shell_roots, *self._named_roots(project_folder)):
            self._enter(root, keep=False)

    def requests(self) -> "dict[str, dict[str, Any]]":
        """The request for each root's daemon. Each counts as missed until `clear_missed`."""
        roots = list(filter(self._is_asked, self.list.roots))
        if len(roots) > 1:
            roots = [root for root in roots if not is_too_wide(root)] or roots
        roots = roots or [self.home]
        return {root: self._request(root, is_shared=len(roots) > 1) for root in roots}

    def clear_missed(self, root: str) -> None:
        MissedHooks(self._hook["conversation"], root).clear()

    def apply_answer(self, root: str, *, has_edits: bool) -> None:
        """A root that was only visited is not asked again until the agent returns to it."""
        self.clear_missed(root)
        self.list.update(root, failure=None)
        if has_edits or self._hook.get("background_started"):
            self._keep(root)
        elif root not in self._shell_roots and not self.list.has(root, "kept"):
            self.list.update(root, present=False)

    def is_failure_news(self, root: str) -> bool:
        """The person hears at every stop that a root gives no answer. The model hears it after each edit there."""
        return self.is_stop or (self._takes_text and (root in self._edited or not self.list.has(root, "failure")))

    def mark_failure_told(self, root: str) -> None:
        self.list.update(root, failure=True)

    def shown_as(self, root: str) -> str:
        """How the model can name *root* from where it stands. Empty if it stands there."""
        if root == self._cwd:
            return ""
        whole = root.replace(os.sep, "/")  # Git Bash would take a backslash for an escape.
        if os.path.splitdrive(root)[0] != os.path.splitdrive(self._cwd)[0]:
            return whole
        relative = os.path.relpath(root, self._cwd).replace(os.sep, "/")
        steps_up = relative.split("/").count(os.pardir)
        # From behind a link, programs disagree on where `..` leads.
        is_linked = os.path.normcase(self._cwd) != os.path.normcase(os.path.normpath(self._payload["cwd"]))
        is_unclear = steps_up > (0 if is_linked else _MOST_STEPS_UP) or contains(root, self._cwd)
        return whole if is_unclear else relative

    def _find_home(self, project_folder: str | None) -> str:
        home = self.list.home
        if home is None or self._is_start or not self._exists(home):
            home = self._root_of_shell(project_folder)
            if not self._exists(home):
                self.list.update(home, created=0)  # It is no repository any more, but still the project.
            self._enter(home, keep=True)
            self.list.update(home, home=True, began=self.list.began or self._now)
        return home

    def _root_of_shell(self, project_folder: str | None) -> str:
        """A session may begin in any folder, but a shell that has wandered off makes none a root."""
        session_home = self._session.home
        if session_home and self._exists(session_home) and self._session is not self.list:
            return next(iter(self._roots_of(self._cwd)), session_home)
        if not os.path.isdir(self._cwd) or not (self._is_start or enclosing_project(self._cwd)):
            known = [*self.list.roots, *filter(None, [project_folder])]
            return project_root(next(filter(os.path.isdir, known), self._cwd))
        return project_root(self._cwd, project_folder)

    def _roots_of(self, path: str) -> list[str]:
        """The known roots that cover a real path, or else the project that it lies in."""
        known = dict.fromkeys((*self.list.roots, *filter(None, [self._session.home])))
        if covering := [root for root in known if covers(root, path) and self._exists(root) and not is_too_wide(root)]:
            return covering
        return list(filter(None, [enclosing_project(path)]))

    def _named_roots(self, project_folder: str | None) -> list[str]:
        # If the start was missed, the shell may have left the folder in which the session began.
        missed = project_folder and not self._is_announced and self._session is self.list
        roots = list(filter(None, [marked_root(real_path(project_folder))])) if project_folder and missed else []
        if words := self._hook.pop("words", None):
            from passive_lsp.hosts.effects import named_folders

            for folder in named_folders(words, [self._cwd, self.home], self._since):
                if not ({"node_modules", "site-packages"} & set(folder.split(os.sep))):
                    roots += self._roots_of(folder)
        return list(dict.fromkeys(roots))[: _MOST_NAMED_ROOTS + 1]

    def _enter(self, root: str, *, keep: bool) -> None:
        if not self._is_asked(root):
            self._arriving.add(root)
            if root in self.list.roots and not self.list.has(root, "kept"):
                self._returning.add(root)
            created = created_at(root)
            self.list.update(root, present=True, since=self._since, created=self.list.has(root, "created") or created)
            keep = keep or (created >= self._since and not self._is_since_guessed)
        if keep:
            self._keep(root)

    def _keep(self, root: str) -> None:
        """A parent answers for its subagents, so their roots are its own."""
        self.list.update(root, kept=True)
        if not self._session.has(root, "kept"):
            created = self._session.has(root, "created") or created_at(root)
            self._session.update(root, kept=True, since=self.list.has(root, "since"), created=created)

    def _is_asked(self, root: str) -> bool:
        return bool(self.list.has(root, "kept") or self.list.has(root, "present")) and self._exists(root)

    def _exists(self, root: str) -> bool:
        """A removed worktree can leave its folder behind."""
        was_repository = self.list.has(root, "created")
        return os.path.exists(os.path.join(root, ".git")) if was_repository else os.path.isdir(root)

    def _request(self, root: str, *, is_shared: bool) -> "dict[str, Any]":
        hook = self._hook | {"edited": self._edited.get(root, []), "began": self._began}
        if created := self._recreated(root):
            hook |= {name: f"{hook[name]}@{created}" for name in ("conversation", "parent") if hook.get(name)}
        visit = {
            "shown_as": self.shown_as(root),
            "is_shared": is_shared,
            "is_home": root == (self._session.home or self.home),
            "is_first": root in self._arriving,
            "is_return": root in self._returning,
            "is_announced": self._is_announced,
            "since": self.list.has(root, "since") or self._since,
            "is_since_guessed": self._is_since_guessed,
            "session_began": self._session.began or self._now,
        }
        if root in self._arriving and hook["edited"]:
            from passive_lsp.hosts.folders.replacements import replacements

            visit["replacements"] = replacements(self._payload)
        request: dict[str, Any] = {"op": "hook", "hook": hook, "visit": visit, "missed": []}
        if not self._is_before_tool:
            missed = MissedHooks(self._hook["conversation"], root)
            request["missed"] = missed.read()
            missed.add(hook)
        return request

    def _recreated(self, root: str) -> int:
        """If a worktree was removed and added again, return when. The conversation's history there begins anew."""
        first = self._session.has(root, "created")
        created = created_at(root) if first and os.path.isfile(os.path.join(root, ".git")) else first
        if created == first:
            return 0
        if self.list.has(root, "recreated") != created:
            self.list.update(root, recreated=created, since=self._since)
            self._arriving.add(root)
        return int(created)
