"""The four layers of settings. Later ones win: defaults, the user's, the project's, the argument."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli
from attrs import field, frozen
from pathspec import GitIgnoreSpec
from platformdirs import user_config_path

from passive_lsp.catalog.schema import SettingsError, read_fields
from passive_lsp.core.diagnostic import Diagnostic, Severity
from passive_lsp.system.state_dir import shipped

PROJECT_FILE = "passive-lsp.toml"


@frozen(kw_only=True)
class IgnoreRule:
    """One entry of the `ignore` setting. It mutes a diagnostic that matches all the fields that are set."""

    source: str = ""
    code: str | int = ""
    paths: tuple[str, ...] = ()
    _spec: GitIgnoreSpec = field(init=False, eq=False, repr=False, metadata={"setting": False})

    @_spec.default
    def _compile(self) -> GitIgnoreSpec:
        return GitIgnoreSpec.from_lines(self.paths)

    def mutes(self, diagnostic: Diagnostic) -> bool:
        return (
            self.source.lower() in ("", diagnostic.source.lower())
            and str(self.code).lower() in ("", diagnostic.code.lower())
            and (not self.paths or self._spec.match_file(diagnostic.path))
        )


@frozen(kw_only=True)
class Settings:
    """The effective settings, after all layers are merged. `config/defaults.toml` explains each field."""

    max_per_file: int = field(metadata={"least": 1})
    max_total: int = field(metadata={"least": 1})
    max_chars: int = field(metadata={"least": 100})
    remember_files: int = field(metadata={"least": 1})
    severity: Severity
    ignore: tuple[Any, ...]
    baseline: bool
    wait: float = field(metadata={"least": 0})
    is_wait_set: bool = field(default=False, metadata={"setting": False})
    """Whether `wait` is somebody's choice, and not the default."""
    stop_wait: float = field(metadata={"least": 0})
    is_stop_wait_set: bool = field(default=False, metadata={"setting": False})
    stop_checks: tuple[str, ...]
    skip_checks: tuple[str, ...]
    format: bool
    warm: bool
    use: tuple[str, ...] | None = None
    python: str
    plugins: tuple[str, ...]
    claude_plugins: bool
    exclude: tuple[str, ...]
    idle_timeout: float = field(metadata={"least": 0})
    max_servers: int = field(metadata={"least": 1})
    max_user_servers: int | None = field(default=None, metadata={"least": 1})
    max_daemons: int = field(metadata={"least": 1})
    max_memory_mb: int = field(metadata={"least": 1})
    max_tries: int = field(metadata={"least": 0})
    journal: bool
    inotify: bool
    shell_environment: bool
    open_files: bool
    trusted: tuple[str, ...]
    servers: dict[str, Any] = field(factory=dict)


@frozen
class Layer:
    """The validated settings from one source: the defaults, the user, the project or the `config` argument."""

    origin: str
    folder: Path
    """Relative plugin paths are resolved against this folder."""
    values: dict[str, Any]
    from_project: bool = False


def read_layers(root: Path, config: Mapping[str, Any] | None) -> list[Layer]:
    defaults, user = shipped("config/defaults.toml"), user_file()
    layers = [_layer(str(file), file.parent, read_toml(file)) for file in (defaults, user) if file.is_file()]
    if (file := root / PROJECT_FILE).is_file():
        layers.append(_layer(str(file), root, read_toml(file), from_project=True))
    elif (file := root / "pyproject.toml").is_file() and (table := _own_table(file)) is not None:
        layers.append(_layer(f"{file} [tool.passive-lsp]", root, table, from_project=True))
    return [*layers, _layer("the config argument", root, {} if config is None else config)]


def combine(layers: Iterable[Layer]) -> Settings:
    """The first layer holds the defaults."""
    defaults, *chosen = layers
    values = {key: value for layer in chosen for key, value in layer.values.items()}
    return Settings(**defaults.values | values, is_wait_set="wait" in values, is_stop_wait_set="stop_wait" in values)


def user_server_limit(layers: Sequence[Layer]) -> int:
    """How many servers all of the user's daemons may run together. A project cannot change what the user has set."""
    own = combine(layer for layer in layers if not layer.from_project)
    return own.max_user_servers or max(own.max_servers, combine(layers).max_servers)


def trusted_folders(layers: Sequence[Layer]) -> list[Path]:
    """The folders in the `trusted` setting. A project cannot set it."""
    layer = next(layer for layer in reversed(layers) if "trusted" in layer.values and not layer.from_project)
    folders = [Path(os.path.expanduser(name)) for name in layer.values["trusted"]]  # noqa: PTH111 - Path's can raise
    # Only the `config` argument, which is the last layer, has a workspace from which a relative path could count.
    if layer is not layers[-1] and (relative := [folder for folder in folders if not folder.is_absolute()]):
        raise SettingsError(f"{layer.origin}: trusted takes whole paths such as '~/work', not {str(relative[0])!r}")
    return [layer.folder / folder for folder in folders]


def user_file() -> Path:
    """Command-line tools use `~/.config` on a Mac too. So a file there comes before one in the system's own place."""
    native = user_config_path("passive-lsp") / "config.toml"
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "passive-lsp/config.toml").expanduser()
    return usual if sys.platform == "darwin" and (usual.exists() or not native.exists()) else native


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomli.loads(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{file} is not valid TOML: {error}") from None
    except OSError as error:
        raise SettingsError(f"{file} cannot be read: {error.strerror}") from None


def _own_table(pyproject: Path) -> object:
    try:
        tools = read_toml(pyproject).get("tool")
    except SettingsError:
        # The agent may be here to fix a broken pyproject.toml, so fail only if the file holds our settings.
        if b"tool.passive-lsp" in pyproject.read_bytes().replace(b"\0", b""):
            raise
        return None
    names = (
        [name for name in tools if name.lower().replace("_", "-") == "passive-lsp"] if isinstance(tools, dict) else []
    )
    return tools[names[0]] if tools and names else None


def _layer(origin: str, folder: Path, data: object, *, from_project: bool = False) -> Layer:
    values = read_fields(Settings, data, origin)
    for command in values.get("stop_checks", ()):
        _check_command(command, origin)
    try:
        GitIgnoreSpec.from_lines(values.get("exclude", ()))
        if "ignore" in values:
            values["ignore"] = tuple(_rule(rule, origin, number) for number, rule in enumerate(values["ignore"]))
    except SettingsError:
        raise
    except ValueError as error:
        raise SettingsError(f"{origin}: exclude and ignore.paths take .gitignore patterns. {error}") from None
    return Layer(origin, folder, values, from_project)


def _check_command(command: str, origin: str) -> None:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise SettingsError(f"{origin}: stop_checks cannot split {command!r:.60} into words: {error}") from None
    if not (words and words[0]):
        raise SettingsError(f"{origin}: stop_checks holds an empty command")
    if re.match(r"\w+=", words[0]) or any(re.fullmatch(r"&&|\|\|?|;|\d?>.*|<", word) for word in words):
        raise SettingsError(
            f"{origin}: stop_checks runs {command!r:.60} without a shell. List each command, or use `sh -c '...'`."
        )


def _rule(data: object, origin: str, number: int) -> IgnoreRule:
    fields = read_fields(IgnoreRule, data, origin, f"ignore[{number}].")
    if not any(fields.values()):
        raise SettingsError(f"{origin}: ignore[{number}] would mute everything. Give it a source, code or paths.")
    return IgnoreRule(**fields)
