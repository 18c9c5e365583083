"""Keeps the texts of ignored files off the disk, and their values out of whatever a checker says.

Invariant: a value stays known after it has left its file, since a rewind or a late answer may still quote it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import filterfalse
from typing import Any

from attrs import evolve
from cachetools import LRUCache

from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.literals import is_settings_file, literal_types_in, literals_in
from passive_lsp.core.redaction import ValueIndex, is_plain
from passive_lsp.files.content import SIZE, stamp_of, text_or_none
from passive_lsp.files.inputs import Inputs
from passive_lsp.files.public_text import PublicText, stands_in

_MOST_CHARACTERS = 2 * 2**20  # of values. Past this, those that no file holds any more are forgotten.
_BYTES_PER_SCAN, _BUNDLE_BYTES = 4 * 2**20, 64 * 2**10
_NEVER_QUOTED = (".css", ".html", ".md")
_REMEMBERED = 4096  # values
_MOST_HARMLESS = 4 * 2**20  # characters


class Secrets:
    """Owns the list of ignored files, and their values, which are in memory only.

    A scan may call `learn` and the methods that mark files on a worker, while another thread asks or redacts.
    """

    def __init__(self, inputs: Inputs, public_text: Callable[[], PublicText]) -> None:
        self._inputs, self._new_public_text = inputs, public_text
        self._ignored: set[str] = set()
        self._edited: set[str] = set()
        self._index = ValueIndex()
        self._choices: set[str] = set()
        self._public_text: PublicText | None = None
        self._harmless: set[str] = set()
        self._harmless_for, self._harmless_size = (self._index, 0), 0
        self._is_public: LRUCache[str, bool] = LRUCache(_REMEMBERED)

    @property
    def has_values(self) -> bool:
        return self._index.characters > 0

    def is_ignored(self, path: str) -> bool:
        """Whether git does not list the file, or did not when it was last there."""
        return path in self._ignored

    def is_withheld(self, path: str) -> bool:
        """Whether no text of the file may be stored."""
        return path in self._ignored and path not in self._edited

    def mark_listed(self, paths: Iterable[str]) -> None:
        self._ignored.difference_update(paths)

    def mark_edited(self, paths: Iterable[str]) -> None:
        """An agent's edit tool has named these files."""
        self._edited.update(paths)

    def learn(self, changed: Collection[str], texts: Mapping[str, str | None]) -> None:
        """Read these ignored files, which are new or have changed, unless their *texts* are at hand.

        Those that a person may have written come first.
        """
        self._ignored.update(changed)
        is_full = self._index.characters > _MOST_CHARACTERS
        index, room = ValueIndex() if is_full else self._index, _BYTES_PER_SCAN
        most = index.characters + _MOST_CHARACTERS // 2
        for *_, size, path in sorted(filter(None, map(self._rank, self._ignored if is_full else changed))):
            if size <= room and index.characters < most:
                room -= size
                self._add(index, path, texts.get(path) or text_or_none(self._inputs.prefix + path) or "")
        self._index = index

    def learn_text(self, path: str, text: str) -> None:
        """An ignored file once had this text."""
        self._ignored.add(path)
        if not self._inputs.places.is_installed(path):
            self._add(self._index, path, text)

    def learn_quoted(self, message: str) -> None:
        """An earlier release stored this message. It may quote a value that has left its file since."""
        if self.has_values:
            self._index.add(filterfalse(is_plain, literal_types_in(message)))

    def reveal_values_in(self, public_texts: Iterable[str]) -> None:
        """These texts have just been written to files that are not ignored."""
        self._public_text = None
        hidden = [value for value, is_public in self._is_public.items() if not is_public]
        for text in (text.encode(errors="replace") for text in public_texts) if hidden else ():
            self._is_public.update((value, True) for value in hidden if stands_in(text, value))

    def redact(self, text: str) -> str:
        return self.redactions([text]).get(text, text)

    def redactions(self, texts: Iterable[str]) -> dict[str, str]:
        """Those of the texts that have something to hide, each as it may be shown.

        Checkers repeat themselves, so the harmless ones are remembered until more values are known.
        """
        index, shown = self._index, {}
        if self._harmless_for != (index, index.characters) or self._harmless_size > _MOST_HARMLESS:
            self._harmless_for, self._harmless, self._harmless_size = (index, index.characters), set(), 0
        for text in set(texts) - self._harmless if index.characters else ():
            if (redacted := index.redact(text, self._stands_elsewhere)) != text:
                shown[text] = redacted
            else:
                self._harmless.add(text)
                self._harmless_size += len(text)
        return shown

    def redact_report(self, report: FileDiagnostics) -> FileDiagnostics:
        """The same object is returned if there is nothing to hide."""
        messages = [report.uncovered, *(d.message for d in report.diagnostics)] if self.has_values else ()
        if not (any(messages) and (shown := self.redactions(messages))):
            return report
        diagnostics = dict.fromkeys(evolve(d, message=shown.get(d.message, d.message)) for d in report.diagnostics)
        return FileDiagnostics(tuple(diagnostics), report.text, shown.get(report.uncovered, report.uncovered))

    def redact_data(self, data: Any) -> Any:
        """Redact the strings among plain JSON values. Keys are left as they are."""
        if isinstance(data, dict):
            return {key: self.redact_data(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.redact_data, data))
        return self.redact(data) if isinstance(data, str) else data

    def _rank(self, path: str) -> tuple[bool, int, int, str] | None:
        inputs = self._inputs
        if inputs.places.is_installed(path):
            return None
        is_wanted = is_settings_file(path) or (inputs.wants_text(path) and not path.endswith(_NEVER_QUOTED))
        if not is_wanted or not (stamp := stamp_of(inputs.prefix + path, follow_links=True)):
            return None
        is_large_bulk = stamp[SIZE] > _BUNDLE_BYTES and inputs.is_bulk(path)
        if is_large_bulk and path.endswith(inputs.places.bundles):
            return None
        return is_large_bulk or inputs.is_output(path), path.count("/"), stamp[SIZE], path

    def _add(self, index: ValueIndex, path: str, text: str) -> None:
        values, choices = literals_in(path, text, is_output=self._inputs.is_output(path))
        # A compiler may have put another ignored file's value into a type, so only plain names excuse it there too.
        self._choices.update(choice for choice in choices if is_plain(choice) or choice.startswith("/"))
        index.add(values)

    def _stands_elsewhere(self, value: str) -> bool:
        if value in self._choices:
            return True
        if value not in self._is_public:
            self._public_text = self._public_text or self._new_public_text()
            self._is_public[value] = self._public_text.holds(value)
        return self._is_public[value]
