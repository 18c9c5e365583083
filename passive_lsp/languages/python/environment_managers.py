"""Where each of Python's environment managers keeps a project's environments. No tool is run to find that out."""

import hashlib
import os
import re
import sys
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from attrs import frozen
from platformdirs import user_cache_path, user_config_path, user_data_path

from passive_lsp.catalog.markers import read_marker
from passive_lsp.files.content import text_or_none
from passive_lsp.files.walker import entries_of
from passive_lsp.languages import CONDA_FILES
from passive_lsp.system.paths import WINDOWS

_CONDA_HOMES = (".conda", "micromamba", "miniforge3", "mambaforge", "miniconda3", "anaconda3")


@frozen
class Candidate:
    """A place where a tool would keep an environment. Nothing need be there."""

    path: Path
    """The environment's folder, or its interpreter."""
    is_binding: bool = False
    """Whether the tool uses it even while another environment is activated."""


def _uv(project: Path) -> Iterator[Candidate]:
    # A relative path counts from the top of uv's workspace, which is where the lock file lies.
    if (path := os.environ.get("UV_PROJECT_ENVIRONMENT")) and read_marker(project, "uv.lock"):
        yield Candidate(project / path, is_binding=True)


def _pixi(project: Path) -> Iterator[Candidate]:
    # With `detached-environments`, this is a link to the real folder.
    yield from (Candidate(path, is_binding=True) for path in _inside(project / ".pixi/envs", first="default"))


def _pdm(project: Path) -> Iterator[Candidate]:
    chosen = os.environ.get("PDM_PYTHON") if read_marker(project, "pdm.lock") else None
    if saved := chosen or (text_or_none(project / ".pdm-python") or "").strip():
        yield Candidate(project / saved, is_binding=True)
    if read_marker(project, "pyproject.toml"):
        config = _variable("PDM_CONFIG_FILE") or user_config_path("pdm") / "config.toml"
        home = _path(_key(config, "venv.location")) or user_data_path("pdm") / "venvs"
        yield from map(Candidate, _inside(home, f"{project.name}-{_digest(project.as_posix(), 'md5')}-"))


def _poetry(project: Path) -> Iterator[Candidate]:
    if not read_marker(project, "pyproject.toml"):
        return
    setting = partial(_poetry_setting, project)
    cache = setting("cache-dir") or str(user_cache_path("pypoetry", appauthor=False))
    data = setting("data-dir") or str(_variable("POETRY_HOME") or user_data_path("pypoetry", False, roaming=True))
    pattern = setting("virtualenvs.path") or "{cache-dir}/virtualenvs"
    home = project / _expanded(pattern.replace("{cache-dir}", cache).replace("{data-dir}", data))
    name = _project_name(project, "project.name") or _project_name(project, "tool.poetry.name") or "non-package-mode"
    base = f"{name[:42]}-{_digest(os.path.normcase(os.path.realpath(project)))}"
    if found := _inside(home, f"{base}-py"):
        chosen = f"{base}-py{_key(home / 'envs.toml', f'{base}.minor')}"  # `poetry env use` records this.
        for path in sorted(found, key=lambda path: path.name != chosen):
            yield Candidate(path, is_binding=path.name == chosen)


def _poetry_setting(project: Path, key: str) -> str:
    if value := os.environ.get("POETRY_" + re.sub("[.-]", "_", key).upper()):
        return value
    user = _variable("POETRY_CONFIG_DIR") or user_config_path("pypoetry", appauthor=False, roaming=True)
    values = read_marker(project, f"poetry.toml#{key}"), read_marker(user, f"config.toml#{key}")
    return next((str(value) for value in values if isinstance(value, str | bool)), "")


def _pipenv(project: Path) -> Iterator[Candidate]:
    if not read_marker(project, "Pipfile"):
        return
    data = _variable("XDG_DATA_HOME") or _expanded("~/.local/share")
    home = _variable("WORKON_HOME") or (_expanded("~/.virtualenvs") if WINDOWS else data / "virtualenvs")
    if named := (text_or_none(project / ".venv") or "").strip():
        yield Candidate((project if re.search(r"[/\\]", named) else home) / named)
    if custom := os.environ.get("PIPENV_CUSTOM_VENV_NAME"):
        yield Candidate(home / custom)
    name = re.sub(r'[ &$`!*@"()\[\]\\\r\n\t]', "_", project.name)[:42]
    yield from map(Candidate, _inside(home, f"{name}-{_digest(str(project / 'Pipfile'))}"))


def _hatch(project: Path) -> Iterator[Candidate]:
    keys = {"hatch.toml": "envs.default.path", "pyproject.toml": "tool.hatch.envs.default.path"}
    if not (files := [project / name for name in keys if read_marker(project, name)]):
        return
    if path := os.environ.get("HATCH_ENV_TYPE_VIRTUAL_PATH"):
        yield Candidate(project / path, is_binding=True)
    for file in files:
        if path := _key(file, keys[file.name]):
            yield Candidate(project / path, is_binding=True)
    config = _variable("HATCH_CONFIG") or user_config_path("hatch", appauthor=False) / "config.toml"
    data = _variable("HATCH_DATA_DIR") or _path(_key(config, "dirs.data")) or user_data_path("hatch", appauthor=False)
    home = project / (_path(_key(config, "dirs.env.virtual")) or data / "env/virtual")
    identity = _digest(str(project).casefold() if sys.platform in ("win32", "darwin") else str(project))
    name = _project_name(project, "project.name") or f"{identity}-unmanaged"
    if home == _expanded("~/.virtualenvs") or project in home.parents:
        yield Candidate(home / name, is_binding=True)
    else:  # The default environment bears the project's name. The others may hold only a linter.
        for place in _inside(home / name / identity, first=name):
            if place.name == name or not place.name.endswith("-build"):  # Those hold only the build backend.
                yield Candidate(place, is_binding=place.name == name)


def _conda(project: Path) -> Iterator[Candidate]:
    for file in (project / name for name in CONDA_FILES):
        if not (text := text_or_none(file)):
            continue
        known = _conda_environments()
        # `conda env export` writes its author's prefix, so the name comes first, as it does in conda.
        name = _top_level_value(text, "name")
        yield from (Candidate(path) for path in known if path.name == name)
        if prefix := _path(_top_level_value(text, "prefix")):
            yield Candidate(project / prefix)


TOOLS: dict[str, Callable[[Path], Iterator[Candidate]]] = {
    "uv": _uv,
    "pixi": _pixi,
    "PDM": _pdm,
    "Poetry": _poetry,
    "Pipenv": _pipenv,
    "Hatch": _hatch,
    "conda": _conda,
}


def tools_before_own_folder(project: Path) -> list[str]:
    """The tools that use the environment which they keep, even if the project has a `.venv`."""
    tools = ["uv"]
    if _poetry_setting(project, "virtualenvs.in-project").lower() not in ("", "true", "1"):
        tools.append("Poetry")
    in_project = os.environ.get("PIPENV_VENV_IN_PROJECT", "").lower() not in ("", "0", "false", "no", "off")
    if not (in_project or read_marker(project, "Pipfile#pipenv.venv_in_project")):
        tools.append("Pipenv")
    return tools


def _conda_environments() -> list[Path]:
    """The named environments of conda, mamba and micromamba. They also record each one that they make, in a list."""
    listed = (os.environ.get(name, "") for name in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"))
    folders = [_expanded(folder) for value in listed for folder in value.split(os.pathsep) if folder]
    program = _variable("CONDA_EXE")
    homes = [_variable("MAMBA_ROOT_PREFIX"), program and program.parent.parent]
    homes += [*(_expanded(f"~/{name}") for name in _CONDA_HOMES), user_data_path("mamba")]
    folders += [home / "envs" for home in homes if home]
    recorded = (text_or_none(_expanded("~/.conda/environments.txt")) or "").splitlines()
    found = [*(path for folder in folders for path in _inside(folder)), *map(Path, recorded)]
    return [path for path in found if path.is_absolute()]


def _top_level_value(yaml: str, key: str) -> str:
    found = re.search(rf"""(?m)^{key}[ \t]*:[ \t]*(["']?)(.*?)\1(?:[ \t]+#.*)?\s*$""", yaml)
    return found[2] if found else ""


def _inside(folder: Path, prefix: str = "", *, first: str = "") -> list[Path]:
    """The entries that start with *prefix*: *first*, and then the others from the highest version down."""
    names = [name for name in entries_of(str(folder)) if name.startswith(prefix)]
    names.sort(key=lambda name: (name != first, [-int(n) for n in re.findall(r"\d+", name[len(prefix) :])], name))
    return [folder / name for name in names]


def _project_name(project: Path, key: str) -> str:
    """The name is normalized as packaging tools do. One that is not valid could lead out of a tool's folder."""
    name = _key(project / "pyproject.toml", key)
    return re.sub(r"[-_.]+", "-", name).lower().replace(" ", "_") if re.fullmatch(r"[\w. -]+", name) else ""


def _digest(text: str, algorithm: str = "sha256") -> str:
    return urlsafe_b64encode(hashlib.new(algorithm, os.fsencode(text), usedforsecurity=False).digest()).decode()[:8]


def _key(file: Path, key: str) -> str:
    value = read_marker(file.parent, f"{file.name}#{key}")
    return value if isinstance(value, str) else ""


def _variable(name: str) -> Path | None:
    return _path(os.environ.get(name, ""))


def _path(text: str) -> Path | None:
    return _expanded(text) if text else None


def _expanded(text: str) -> Path:
    return Path(os.path.expanduser(os.path.expandvars(text)))  # noqa: PTH111 - Path's raises for an unknown user
