"""The proof for ESLint's server."""

from collections.abc import Sequence
from typing import Any

from passive_lsp.languages.node.components import framework_of
from passive_lsp.lsp.proofs.base import EmitItems, ask_each
from passive_lsp.lsp.proofs.pull import Pull

_EMPTY_COMPONENT = "<script></script>\n<style></style>\n"  # The parsers of all frameworks take it, and no other does.


class Eslint(Pull):
    """A rule that needs types sees each other file as it was last linted, so a finding is asked for again at the end.

    An `.eslintrc` may have no parser for components. The command then passes over them, but the server does not.
    """

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        found: dict[str, list[Any]] = {}

        def take(path: str, items: list[Any]) -> None:
            if items:
                found[path] = items
            else:
                answer(path, items)

        await ask_each(paths, self._pull, take)
        for path, items in found.items():
            if _is_unparsed(items):
                answer(path, items if not framework_of(path) or await self._has_parser(path) else [])
            else:
                answer(path, items if len(paths) == 1 else await self._pull(path))

    async def _has_parser(self, component: str) -> bool:
        documents = self.session.documents
        text = documents.open[component].text
        documents.change(component, _EMPTY_COMPONENT)
        try:
            return not _is_unparsed(await self._pull(component))
        finally:
            documents.change(component, text)


def _is_unparsed(items: list[Any]) -> bool:
    return any(isinstance(item, dict) and str(item.get("message")).startswith("Parsing error") for item in items)
