"""Finds the new files that imports of the earlier project could resolve to."""

from collections.abc import Collection, Mapping

from passive_lsp.core.changed_symbols import WORD, imported_words, module_names
from passive_lsp.core.edits import Change
from passive_lsp.files.word_index import WordIndex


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
