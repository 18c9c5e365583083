"""The built-in languages. Each has a folder here, which is imported on first use."""

from collections.abc import Callable
from pkgutil import resolve_name

from passive_lsp.language import Language, Languages, Profile

SCRIPTS = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
COMPONENTS = (".vue", ".svelte", ".astro")
CONDA_FILES = ("environment.yml", "environment.yaml")


def _loader(name: str) -> Callable[[], Language]:
    return lambda: resolve_name(f"{__name__}.{name}")()


LANGUAGES = Languages(
    [
        Profile(
            name="python",
            load=_loader("python:Python"),
            suffixes=(".py", ".pyi", ".ipynb"),
            interpreters={".py": r"(python|pypy)[\d.]*t?|uv|pipx"},
            outputs=("mypy",),
            markers=CONDA_FILES,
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
            proofs=("tsserver", "tsc", "vue", "eslint"),
            variables=("tsserver", "tsdk", "typescript_plugins"),
            folder_variables={"package_uri": "package.json"},
            package_folders=("node_modules",),
            program_folders=("node_modules/.bin",),
        ),
        Profile(
            name="c",
            load=_loader("c:C"),
            suffixes=(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
            proofs=("includers",),
            variables=("compile_database",),
        ),
        Profile(name="go", load=_loader("go:Go"), suffixes=(".go",), proofs=("diagnose-files",)),
        Profile(
            name="rust",
            load=_loader("rust:Rust"),
            suffixes=(".rs",),
            proofs=("flycheck",),
            # In a shared folder, cargo would take the project's results for those of the copy, and the other way round.
            build_variables={"CARGO_TARGET_DIR": "${cache}/target"},
        ),
        Profile(name="jvm", load=_loader("jvm:Jvm"), suffixes=(".java", ".kt"), proofs=("reconcile",)),
        Profile(name="dotnet", load=_loader("dotnet:Dotnet"), suffixes=(".cs", ".fs"), outputs=("msbuild",)),
        Profile(name="shell", load=Language, suffixes=(".sh",), interpreters={".sh": "sh|bash|dash"}),
    ]
)
