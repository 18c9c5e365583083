"""Works out what a conversation changed in a root before anything was watching it.

Invariant: an earlier text is stated only where it cannot hide a person's uncommitted work. Otherwise it is unknown.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from passive_lsp.core.edits import Change
from passive_lsp.files.content import CHANGED, MODIFIED, Unreadable, decode_or_none, read_source, stamp_of
from passive_lsp.files.git.history import History
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.files.root import created_at
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.system.file_times import changed_at

Replacements = Sequence[Sequence[str]]
"""The old and new text of each replacement that an edit tool made in a file, in order."""

_SECOND = 10**9


@frozen(kw_only=True)
class Evidence:
    """What the hooks say. Times are in nanoseconds, and paths are relative to the root."""

    since: int
    """No file that last changed before this is the conversation's."""
    is_since_guessed: bool
    session_began: int
    named: Mapping[str, Replacements]
    """The files that edit tools named. The list is empty if the tool wrote the whole file, or did not say."""
    ran_commands: bool


@frozen
class _Committed:
    """The files that differ from the last commit before the conversation came."""

    texts: dict[str, str | None]
    """None for a file that the commit lacks. A file whose text cannot be had is left out."""
    differing: Collection[str]
    is_young: bool
    """The repository was made after the session began."""


def late_changes(
    root: Path, paths: Collection[str], wants_text: Callable[[str], bool], evidence: Evidence
) -> ScanResult:
    """*paths* are the files of a scan that has just ended. This blocks."""
    if not (evidence.named or evidence.ran_commands):
        return ScanResult()
    repository, committed = Repository.at(root), None
    with suppress(GitError):
        committed = _committed(repository, wants_text, evidence) if repository else None
    differing = committed.differing if committed else list(filter(wants_text, paths))
    own = {path for path in evidence.named if wants_text(path) and (path in paths or path in differing)}
    if evidence.ran_commands:
        listed = (path for path in differing if path in paths or not (root / path).exists())
        own.update(path for path in listed if _changed_at(root, path) >= evidence.since)
    has_other_work = committed is None or not own.issuperset(differing)
    changes, unreadable = {}, {}
    for path in sorted(own):
        try:
            now = read_source(root / path) if path in paths else None
        except Unreadable as error:
            unreadable[path] = str(error)
            continue
        change = _change(path, now, committed, evidence, has_other_work=has_other_work)
        if change.before != change.after or not change.known:
            changes[path] = change
    return ScanResult(changes=changes, unreadable=unreadable)


def _change(
    path: str, now: str | None, committed: _Committed | None, evidence: Evidence, *, has_other_work: bool
) -> Change:
    """*has_other_work* says that the repository holds uncommitted changes that are not the conversation's."""
    replacements = evidence.named.get(path)
    last = _with_line_ends_of(now, committed.texts.get(path)) if committed else None
    undone = _undone(now, replacements, last) if replacements and now is not None else None
    # A command may have changed the same file, and only a match with the commit rules that out.
    if undone is not None and (undone == last or not evidence.ran_commands):
        return Change(path, undone, now)
    is_written_whole = replacements is not None and not replacements
    if committed and path in committed.texts and not has_other_work and (committed.is_young or is_written_whole):
        return Change(path, last, now)
    return Change(path, "", now, known=False)


def _committed(repository: Repository, wants_text: Callable[[str], bool], evidence: Evidence) -> _Committed:
    history = History(repository.folder)
    reflog = history.reflog()
    commit = repository.commit_of("HEAD")
    # The command that made the edit may have committed it too. The reflog has only whole seconds, but the index tells
    # whether git has been at work at all.
    index = history.index_stamp()
    if evidence.ran_commands and not evidence.is_since_guessed and index and index[MODIFIED] >= evidence.since:
        for position, entry in reversed(list(enumerate(reflog))):
            if not entry.action.startswith("commit") or entry.time < evidence.since // _SECOND:
                break
            commit = reflog[position - 1].commit if position else repository.commit_of(f"{entry.commit}^")
    differing = sorted(filter(wants_text, repository.changed_since(commit)))
    blobs = repository.blobs_of(commit) if commit and differing else {}
    tracked = [path for path in differing if path in blobs]
    texts: dict[str, str | None] = {path: None for path in differing if path not in blobs}
    converted = repository.converted(tracked)
    for path, content in zip(tracked, repository.read([blobs[path] for path in tracked]), strict=True):
        if content is not None and path not in converted and (text := decode_or_none(content, path)) is not None:
            texts[path] = text
    created = min([created_at(str(repository.folder)), *((entry.time + 1) * _SECOND for entry in reflog[:1])])
    return _Committed(texts, differing, created >= evidence.session_began)


def _undone(now: str, replacements: Replacements, committed: str | None) -> str | None:
    """The text before the replacements, or None if it is not clear where they were made."""
    steps = [[_with_line_ends_of(now, text) or "" for text in step] for step in replacements]
    for most in (1, -1) if committed is not None else ():
        redone = committed or ""
        for old, new in steps:
            redone = redone.replace(old, new, most)
        if redone == now:
            return committed
    for old, new in reversed(steps):
        if not new or now.count(new) != 1:
            return None
        now = now.replace(new, old)
    return now


def _with_line_ends_of(checked_out: str | None, text: str | None) -> str | None:
    return text.replace("\n", "\r\n") if text and "\r\n" in (checked_out or "") and "\r" not in text else text


def _changed_at(root: Path, path: str) -> int:
    """For a deleted file, this is the time of the nearest folder that is left."""
    if stamp := stamp_of(root / path):
        return stamp[CHANGED]
    folder = next((root / above for above in Path(path).parents if (root / above).is_dir()), None)
    return changed_at(folder.stat()) if folder else 0
