"""What each language keeps in places that git does not list. Every workspace needs all of it, so it is only data."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name

from passive_lsp.files.places import PackageLayout, Places
from passive_lsp.system.paths import WINDOWS


def _layout(name: str) -> Callable[[], PackageLayout]:
    return cache(lambda: resolve_name(f"{__package__}.{name}")())


PYTHON = Places(
    never_source=("__pycache__", ".ipynb_checkpoints"),
    never_input=("htmlcov", ".nox", ".pixi", ".tox"),
    environment_marks=("pyvenv.cfg", "conda-meta"),
    never_copied=("__pycache__",),
    noise=(".pyc", ".coverage"),
    key_files=(".pypirc",),
    package_folders=dict.fromkeys(("site-packages", "dist-packages"), _layout("python.installed:SitePackages")),
    packages_in_environment=("Lib/site-packages" if WINDOWS else "[Ll]ib/*/site-packages",),
    declarations=(
        *("pyproject.toml", "*requirements*.txt", "*requirements*.in", "requirements/*.txt", "constraints*.txt"),
        *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock*.toml", "pixi.lock"),
        *("setup.py", "setup.cfg", "environment.yml", "environment.yaml"),
    ),
    # Python would add bytecode to the packages, and uv would install the copy in them.
    copy_variables={"PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1"},
)
NODE = Places(
    never_source=("node_modules",),
    never_input=(
        *(".bin", ".pnpm", ".store", ".yarn", ".parcel-cache", ".turbo", ".vite", ".vite-temp"),
        ".svelte2tsx-language-server-files",
    ),
    outputs=(r"\.(?:next(?:/dev)?|svelte-kit)/(?:build|cache|output|server|standalone|static)",),
    noise=(".tsbuildinfo", "/package.json"),  # A generated `package.json` would pass for a change of configuration.
    bundles=(".js", ".mjs", ".cjs"),
    entry_files=("index.",),
    key_files=(".npmrc",),
    package_folders={"node_modules": _layout("node.installed:NodeModules")},
    declarations=(
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "yarn.lock",
        "pnpm-lock.yaml",
        "bun.lock",
        "bun.lockb",
    ),
    # pnpm would install the copy in the packages.
    copy_variables=dict.fromkeys(("npm_config_verify_deps_before_run", "pnpm_config_verify_deps_before_run"), "false"),
)
C = Places(never_input=("CMakeFiles",), cache_marks=("CMakeCache.txt",), never_copied=("CMakeCache.txt",))
JVM = Places(never_input=(".gradle",), noise=(".class",))
