"""A rewind: the server is shown the changed files as they were, asked, and restored. The registry sees none of it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from attrs import field, frozen

from passive_lsp.core.changed_symbols import WORD, imported_words, module_names
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.files.word_index import WordIndex
from passive_lsp.log import log
from passive_lsp.source import DiagnosticSource, NoAnswer, Overlay


@frozen
class Rewind:
    """Asks what the problems of some files were before a conversation's edits."""

    paths: Sequence[str] = field(eq=tuple)
    old_texts: Overlay = field(hash=False)
    sweep: bool
    """Whether the whole project is checked, rather than only `paths`."""

    async def run(self, source: DiagnosticSource, scope: ServerScope) -> dict[str, FileDiagnostics]:
        """A file that gets no answer is left out."""
        server, texts = scope.server, self.old_texts
        past: dict[str, FileDiagnostics] = {}
        asked = [p for p in self.paths if server.language_of(p) and (server.rewind == "project" or p in texts)]

        def keep(path: str, report: FileDiagnostics) -> None:
            if (path in asked or self.sweep) and (path in texts or scope.reports_on(path)):
                past[path] = report

        try:
            if self.sweep:
                await source.sweep(scope.files(), keep, overlay=texts)
                past |= {path: CLEAN for path in asked if path not in past and path not in texts}
                asked = [path for path in asked if path not in past][: server.max_open // 4]
            await source.check(asked, keep, overlay=texts)
        except NoAnswer as error:
            log().warning("rewind.failed", server=scope.resolved.key, files=len(asked), cause=str(error))
        with suppress(NoAnswer):
            await source.restore(list(texts))
        return past


def without_present_findings(rewound: FileDiagnostics, current: FileDiagnostics) -> FileDiagnostics:
    """Drop the diagnostics of a rewind that really describe the current text.

    Some servers lint the saved file whatever text they are sent. Such a diagnostic appears in both results but covers
    different code in the two texts, so it must not count as old.
    """
    both = set(current.diagnostics)
    own = (d for d in rewound.diagnostics if d not in both or _covered_code(d, rewound) == _covered_code(d, current))
    return FileDiagnostics(tuple(own), rewound.text)


def _covered_code(diagnostic: Diagnostic, report: FileDiagnostics) -> str:
    within_line = diagnostic.end_line == diagnostic.line and diagnostic.end_column > diagnostic.column
    return report.line_of(diagnostic)[diagnostic.column - 1 : diagnostic.end_column - 1 if within_line else None]


def shadowing_files(
    created: Collection[str], edits: Mapping[str, Change], paths: Collection[str], words: WordIndex
) -> set[str]:
    """A rewind shows a new file as empty. That undoes it, unless the earlier code imported something of its name.

    *paths* are the project's files now. This may read files, so it blocks.
    """
    imported_before = set().union(*(imported_words(change.before) for change in edits.values() if change.before))
    old_folders = {path.rpartition("/")[0] for path in paths if path not in created}
    shadowing = set()
    for path in created:
        names, folder = module_names(path), path
        while (folder := folder.rpartition("/")[0]) and not any(
            f"{old}/".startswith(f"{folder}/") for old in old_folders
        ):
            names.update(WORD.findall(folder.rpartition("/")[2]))
        if not names.isdisjoint(imported_before) or any(user not in edits for user in words.naming(names, names)):
            shadowing.add(path)
    return shadowing
