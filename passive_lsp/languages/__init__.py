"""The built-in languages. Each has a folder here, which is imported on first use."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Literal

from attrs import field, frozen

from passive_lsp.language import PATTERN, Language, Languages, Profile
from passive_lsp.languages import places

SCRIPTS = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
COMPONENTS = (".vue", ".svelte", ".astro")
CONDA_FILES = ("environment.yml", "environment.yaml")


@frozen(kw_only=True)
class PythonFields:
    """The keys of an entry that only Python reads. They are regular expressions, as `syntax` is."""

    follows_missing_module: str = field(default="", metadata=PATTERN)
    """Matches those that an import which did not resolve can cause elsewhere in its file."""
    missing_module: str = field(default="", metadata=PATTERN)
    """Matches an import that did not resolve. The first group is the module."""
    undefined_name: str = field(default="", metadata=PATTERN)
    """Matches a name that is not defined. In a notebook, IPython or a magic may define it."""
    not_in_notebooks: str = field(default="", metadata=PATTERN)
    """Matches those that are true of a Python file, but not of a notebook that was shown as one."""


@frozen(kw_only=True)
class JvmFields:
    """The keys of an entry that only the JVM's languages read."""

    unseen_inputs: Literal["any", "maven"] = "any"
    """What it reads that no scan sees. If that is known and has not changed, a stop is confirmed without a restart."""


def _loader(name: str) -> Callable[[], Language]:
    return lambda: resolve_name(f"{__name__}.{name}")()


LANGUAGES = Languages(
    [
        Profile(
            name="python",
            load=_loader("python:Python"),
            suffixes=(".py", ".pyi", ".ipynb"),
            interpreters={".py": r"(python|pypy)[\d.]*t?|uv|pipx"},
            launchers=r"uvx?|pipx|poetry|pdm|pixi|python[\d.]*",
            fields=PythonFields,
            outputs=("mypy", "pyright"),
            markers=CONDA_FILES,
            places=places.PYTHON,
            variables=("python", "venv"),
            has_programs_in_environment=True,
            search_paths=("PYTHONPATH", "MYPYPATH"),
        ),
        Profile(
            name="node",
            load=_loader("node:Node"),
            suffixes=(*SCRIPTS, *COMPONENTS),
            reads=(".json",),
            plugin_suffixes=COMPONENTS,
            interpreters={".js": "node(js)?"},
            launchers="npx|pnpm|pnpx|yarn|bunx?|node",
            proofs=("tsserver", "tsc", "vue", "eslint"),
            outputs=("eslint", "knip"),
            variables=("tsserver", "tsdk", "typescript_plugins"),
            folder_variables={"package_uri": "package.json"},
            places=places.NODE,
            program_folders=("node_modules/.bin",),
        ),
        Profile(
            name="c",
            load=_loader("c:C"),
            suffixes=(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".m", ".mm"),
            proofs=("includers",),
            places=places.C,
            variables=("compile_database",),
        ),
        Profile(name="go", load=_loader("go:Go"), suffixes=(".go",), proofs=("diagnose-files",)),
        Profile(
            name="rust",
            load=_loader("rust:Rust"),
            suffixes=(".rs",),
            launchers="rustup",
            proofs=("flycheck",),
            # In a shared folder, cargo would take the project's results for those of the copy, and the other way round.
            build_variables={"CARGO_TARGET_DIR": "${cache}/target"},
        ),
        Profile(
            name="jvm",
            places=places.JVM,
            load=_loader("jvm:Jvm"),
            suffixes=(".java", ".kt"),
            fields=JvmFields,
            proofs=("reconcile",),
        ),
        Profile(name="dotnet", load=_loader("dotnet:Dotnet"), suffixes=(".cs", ".fs"), outputs=("msbuild",)),
        Profile(name="shell", load=Language, suffixes=(".sh",), interpreters={".sh": "sh|bash|dash"}),
    ]
)
