"""A language that is defined in this file alone, with an environment and dependents, and checked by the fake server."""

import asyncio

import pytest
from attrs import evolve

from passive_lsp import SettingsError
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.dependents import Dependents
from passive_lsp.engine import Engine, EngineConversation
from passive_lsp.language import Environment, Language, Languages, Profile, Toolchain
from passive_lsp.languages import LANGUAGES
from tests.support.agent import PATIENCE
from tests.support.fake_source import FakeServer
from tests.support.platforms import WINDOWS

PROGRAM = "moss-check.cmd" if WINDOWS else "moss-check"
ENTRY = {
    "command": ["moss-check"],
    "languages": {".x": "moss"},
    "toolchain": "moss",
    "settings": {"home": "${moss_home}"},
    "rewind": "project",
}


class MossToolchain(Toolchain):
    """A project keeps its packages and programs in `.moss`."""

    def environment(self, root):
        return Environment(root / ".moss", "its place in the project") if (root / ".moss").is_dir() else None

    def configure(self, resolved):
        if not (environment := self.environment(resolved.root)):
            return resolved, {}
        return evolve(resolved, environment=environment), {"moss_home": str(environment.prefix)}


class MossDependents(Dependents):
    """`main.x` uses every other file, without naming it."""

    def select(self, naming, changes, spreading):
        return [*naming, "main.x"]


class Moss(Language):
    toolchain = MossToolchain

    def dependents(self, server):
        return MossDependents


MOSS = Profile(name="moss", load=Moss, suffixes=(".x",), variables=("moss_home",))


class Project:
    def __init__(self, root):
        self.root, self.server, self.started = root, FakeServer(), []
        (root / "main.x").write_text("needs 42\n")
        (root / "library.x").write_text("has 42\n")
        (root / "other.x").write_text("has a\n")

    def install(self):
        (program := self.root / ".moss/bin" / PROGRAM).parent.mkdir(parents=True)
        program.touch(0o755)

    async def open(self, profile):
        catalog = Catalog(self.root, Languages([*LANGUAGES, profile]), {"servers": {"moss": ENTRY}, "warm": False})
        self.engine = await Engine.open(catalog, self._make_source)
        self.conversation = await EngineConversation.begin(self.engine)

    async def report_after(self, path, text):
        (self.root / path).write_text(text)
        draft = await self.conversation.draft_turn(PATIENCE)
        return draft.deliver().text if draft else ""

    def _make_source(self, inputs):
        self.started.append(inputs.resolved)
        return self.server.make_source(inputs)


@pytest.fixture
async def moss(tmp_path):
    (root := tmp_path.resolve() / "project").mkdir()
    project = Project(root)
    yield project
    await asyncio.wait_for(project.engine.close(), PATIENCE)


async def test_an_environment_that_is_made_later_gives_the_next_turn_its_program_and_variables(moss):
    await moss.open(MOSS)
    assert "moss-check was not found" in await moss.report_after("other.x", "has a\nhas b\n")
    moss.install()
    assert "oops" in await moss.report_after("other.x", "has a\nerror: oops\n")
    server = moss.started[0].server
    assert server.command == (str(moss.root / ".moss/bin" / PROGRAM),)
    assert server.settings == {"home": str(moss.root / ".moss")}


class MossWithoutDependents(Language):
    toolchain = MossToolchain


@pytest.mark.parametrize(("language", "is_found"), [(Moss, True), (MossWithoutDependents, False)])
async def test_its_dependents_find_a_file_that_names_nothing_of_the_change(moss, language, is_found):
    moss.install()
    await moss.open(evolve(MOSS, load=language))
    assert ("42 is missing" in await moss.report_after("library.x", "has 43\n")) is is_found


def test_its_toolchain_is_refused_where_the_language_is_not_given(tmp_path):
    with pytest.raises(SettingsError, match=r"servers.moss.toolchain must be one of '', 'python', .*, not 'moss'"):
        Catalog(tmp_path, LANGUAGES, {"servers": {"moss": ENTRY}})
