"""Python: environments, editable installs, notebooks and mypy. Invariant: none of the project's code is run."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import decode_source
from pathlib import Path

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.command.driver import Command, Driver
from passive_lsp.command.plain import PlainDriver
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.language import Language
from passive_lsp.languages.python.editable_installs import EditableLinks, editable_installs
from passive_lsp.languages.python.magics import as_python, true_in_notebook
from passive_lsp.languages.python.outline import has_same_interface
from passive_lsp.languages.python.review import PythonReview
from passive_lsp.languages.python.toolchain import PythonToolchain


class Python(Language):
    toolchain = PythonToolchain
    links = EditableLinks
    review = PythonReview

    def has_same_interface(self, before: str, after: str, language_id: str) -> bool:
        return language_id == "python" and has_same_interface(before, after)

    def fault_in_encoding(self, data: bytes) -> str:
        try:
            decode_source(data)
        except (SyntaxError, UnicodeError, LookupError):
            return "Python rejects it, as it is neither in UTF-8 nor in an encoding that it declares"
        return ""

    def driver(self, command: Command) -> Driver:
        from passive_lsp.languages.python.mypy import MypyDriver
        from passive_lsp.languages.python.pyright import read_pyright

        return MypyDriver(command) if command.resolved.server.output == "mypy" else PlainDriver(command, read_pyright)

    def cell_for_server(self, source: str, *, knows_notebooks: bool) -> str:
        return as_python(source, knows_notebooks=knows_notebooks)

    def true_in_notebook(self, report: FileDiagnostics, resolved: ResolvedServer) -> Iterable[Diagnostic]:
        return true_in_notebook(report, resolved)

    def import_folders(self, resolved: ResolvedServer) -> Mapping[str, Sequence[Path]]:
        """A copy shares the environment, whose `.pth` files lead to the real project. PYTHONPATH comes before them."""
        return {"PYTHONPATH": [one.folder for one in editable_installs(resolved.packages) if not one.is_hooked]}
