"""What concerns one language stays in its folder. import-linter checks the imports, and this checks the words."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import passive_lsp
from passive_lsp.languages import LANGUAGES

PACKAGE = Path(passive_lsp.__file__).parent
GENERAL = ("core", "files", "catalog", "engine")
_TOOLS = """python pypy ipython pip pipx uvx poetry conda venv mypy pyright ruff django pth pyproject site-packages
    node npm npx pnpm yarn typescript javascript tsconfig tsserver eslint vue svelte astro package.json
    clang clangd cmake gcc cpp golang gopls cargo rust rustc rustup java jvm jdtls maven gradle kotlin dotnet msbuild"""
_SUFFIXES = [suffix for profile in LANGUAGES for suffix in profile.suffixes]
_NAME = re.compile(
    rf"(?<![a-z])(?:{'|'.join(map(re.escape, _TOOLS.split()))})(?:path)?(?![a-z])"
    rf"|(?:{'|'.join(map(re.escape, _SUFFIXES))})(?!\w)|__init__(?!$)"
)

EXCEPTIONS = {
    "core/literals.py": (".pyi", "One pattern knows generated files of any language, whose strings are no secrets."),
    "core/notebook.py": (".ipynb", "A notebook is a file format, which every reader of texts must know."),
    "files/notebook_file.py": ("conda pip pypy python", "A notebook's stored text holds only its Python cells."),
    "files/root.py": (
        ".py cargo cmake gradle mypy package.json pyproject tsconfig",
        "A hook finds a project by its manifests, and cannot afford to import the languages.",
    ),
    "catalog/catalog.py": ("pyproject", "Our own settings may be in `pyproject.toml`."),
    "catalog/settings.py": ("pyproject python", "The same, and one setting is called `python`."),
    "catalog/settings_checks.py": ("package.json python", "That file takes no comments, and we run our own Python."),
    "catalog/downloads.py": ("conda node npm", "These install servers of any language."),
    "catalog/install_hints.py": ("conda pip pipx", "These install servers of any language."),
    "catalog/table.py": (".py", "It is an example in an error message."),
    "catalog/plugins/entry.py": (".py python", "It is an example in an error message."),
}


def names_in(source):
    """The languages' words in identifiers and strings. Comments and docstrings may give any example."""
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    texts = [
        value
        for node in ast.walk(tree)
        if node not in docstrings
        for _, value in ast.iter_fields(node)
        if isinstance(value, str)
    ]
    return {name for text in texts for name in _NAME.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())}


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ('path.endswith((".ts", ".pyi"))', {".ts", ".pyi"}),
        ('if "node_modules/" in path: pass', {"node"}),
        ("class PythonModules: pass", {"python"}),
        ("_CARGO_BUILDS = 1", {"cargo"}),
        ('def is_trusted():\n    """Unlike Python."""  # or Rust', set()),
    ],
)
def test_the_search_finds_names_in_code_alone(source, names):
    assert names_in(source) == names


def test_general_code_names_no_language():
    files = (file for folder in GENERAL for file in (PACKAGE / folder).rglob("*.py"))
    found = {file.relative_to(PACKAGE).as_posix(): names_in(file.read_text("utf-8")) for file in files}
    assert {path: names for path, names in found.items() if names} == {
        path: set(names.split()) for path, (names, _reason) in EXCEPTIONS.items()
    }


_EDIT = """
import sys
from pathlib import Path
from passive_lsp.blocking import Workspace
from passive_lsp.languages import LANGUAGES

with Workspace(sys.argv[1], config={"use": ["ty", "typescript-language-server", "gopls", "clangd"]}) as workspace:
    chat = workspace.conversation()
    Path(sys.argv[1], "a.py").write_text("x: int = 'one'\\n")
    assert chat.before_turn(wait=60).diagnostics
    assert chat.before_stop()
print(*(profile.name for profile in LANGUAGES if f"passive_lsp.languages.{profile.name}" in sys.modules))
"""


def test_a_python_edit_and_its_stop_import_no_other_language(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "a.py").write_text("x: int = 1\n")
    (root / "data.json").write_text("{}")
    run = subprocess.run([sys.executable, "-c", _EDIT, root], capture_output=True, text=True)
    assert (run.stderr, run.stdout.split()) == ("", ["python"])
