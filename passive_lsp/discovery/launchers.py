"""The commands that only start another one, such as `uv run`. `config/checks/launchers.toml` lists them."""

import re
from collections.abc import Iterator

from attrs import evolve

from passive_lsp.discovery.project import Project, shipped_table
from passive_lsp.discovery.step import Step, split_options, values_of

_VERSION = re.compile(r"(?<=.)(?:@|==|~=|>=)(.*)")


def read_launcher(step: Step, project: Project) -> Iterator[Step]:
    name = step.called_as(shipped_table("launchers"))
    entry = shipped_table("launchers")[name]
    options, words = split_options(step.words[len(name.split()) :], entry.get("options", ""))
    del words[: entry.get("operands", 0)]
    while words and re.match(r"\w+=", words[0]) and not _VERSION.search(words[0]):
        variable, _, value = words.pop(0).partition("=")
        step = step.with_env({variable: value})
    for folder in values_of(options, entry.get("folder", "")):
        step = step.in_folder(folder)
    if words:
        yield from project.follow(launched(step, words, entry.get("is_import_path", False)))


def launched(step: Step, words: list[str], is_import_path: bool = False) -> Step:
    """The first word names a package, perhaps with its version."""
    pin = _VERSION.search(words[0])
    package = _VERSION.sub("", words[0])
    if is_import_path or package.startswith("@"):
        package = re.sub(r"/v\d+$", "", package).rpartition("/")[2]
    return evolve(step, words=(package, *words[1:]), pin=pin[1] if pin else step.pin)
