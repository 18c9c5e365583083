from pathlib import Path

import pytest

from passive_lsp.catalog.plugins import load_plugins, merge

SAMPLE = Path(__file__).parents[3] / "fixtures/plugins/ty-strict"
MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
ONE = {"one": {"command": "serve", "extensionToLanguage": {".x": "x"}}}
COPILOT = {"lspServers": {"one": {"command": "serve", "fileExtensions": {".x": "x"}}}}

# The last file of each form defines the server.
FORMS = {
    "bare": {".lsp.json": ONE},
    "wrapped": {".lsp.json": COPILOT},
    "manifest": {MANIFEST: {"lspServers": ONE}},
    "manifest at the root": {"plugin.json": {"lspServers": "./lsp.json"}, "lsp.json": COPILOT},
    "manifest naming the default": {MANIFEST: {"lspServers": "./.lsp.json"}, ".lsp.json": ONE},
    "manifest with a list": {MANIFEST: {"lspServers": [{}, "./a.json"]}, "a.json": ONE},
    "marketplace": {MARKETPLACE: {"plugins": [{"source": "./", "strict": False, "lspServers": ONE}]}},
    "marketplace path": {MARKETPLACE: {"plugins": [{"source": "./", "lspServers": "a.json"}]}, "a.json": ONE},
}


def commands(loaded):
    return {server.name: server.command[0] for server in loaded.servers}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_loads_from_its_folder_or_its_file(write, project, tmp_path, form):
    files = [write(f"plugin/{name}", content) for name, content in FORMS[form].items()]
    by_folder = load_plugins([tmp_path / "plugin"], project)
    (server,) = by_folder.servers
    assert (server.name, server.command, server.languages) == ("one", ("serve",), {".x": "x"})
    assert (server.origin, server.plugin_root) == (str(files[-1]), str(tmp_path / "plugin"))
    assert by_folder.skipped == ()
    assert load_plugins([files[0]], project) == by_folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_sample_loads_however_it_was_saved(project, tmp_path, encoding):
    (tmp_path / ".claude-plugin").mkdir()
    for name in (".lsp.json", MANIFEST):
        (tmp_path / name).write_text((SAMPLE / name).read_text(), encoding=encoding, newline="\r\n")
    (server,) = load_plugins([tmp_path], project).servers
    assert (server.command, server.startup_timeout) == (("ty", "server"), 20)
    assert server.settings["ty"]["configuration"]["rules"] == {"possibly-unresolved-reference": "error"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // note\n  "a": {}}', "line 2, column 3"),
        (b"", "invalid JSON"),
        (b'{"caf\xe9": {}}', "Save it as UTF-8"),
        (b"[]", "one JSON object"),
        (b"[" * 200_000, "nests too deeply"),
    ],
    ids=["comment", "empty", "latin-1", "list", "endless"],
)
@pytest.mark.parametrize("name", [".lsp.json", MARKETPLACE])
def test_a_bad_file_is_named_and_the_plugins_other_files_load(write, project, tmp_path, name, content, cause):
    write(f"plugin/{MANIFEST}", {"lspServers": ONE})
    (tmp_path / "plugin" / name).write_bytes(content)
    loaded = load_plugins([tmp_path / "plugin"], project)
    (skipped,) = loaded.skipped
    assert skipped.origin == str(tmp_path / "plugin" / name)
    assert cause in skipped.reason
    assert commands(loaded) == {"one": "serve"}


def test_a_path_that_gives_nothing_says_why(write, project, tmp_path):
    dangling = write("dangling/plugin.json", {"lspServers": "gone.json"})
    loaded = load_plugins([tmp_path / "absent", project, dangling, Path("a\0b"), SAMPLE], project)
    causes = ["no such folder", "no language server", "No such file", "no such folder"]
    assert all(cause in skipped.reason for cause, skipped in zip(causes, loaded.skipped, strict=True))
    assert list(commands(loaded)) == ["ty-strict"]


@pytest.mark.parametrize(
    ("strict", "expected"),
    [(True, {"a": "file", "b": "manifest", "c": "listing"}), (False, {"c": "listing"})],
)
def test_a_listing_adds_to_its_plugin_unless_not_strict(write, entry, project, tmp_path, strict, expected):
    write("market/plugins/p/.lsp.json", dict.fromkeys("abc", entry("file")))
    write(f"market/plugins/p/{MANIFEST}", {"lspServers": dict.fromkeys("bc", entry("manifest"))})
    listing = {"source": "p", "strict": strict, "lspServers": {"c": entry("listing")}}
    write(f"market/{MARKETPLACE}", {"metadata": {"pluginRoot": "./plugins"}, "plugins": [listing]})
    loaded = load_plugins([tmp_path / "market"], project)
    assert commands(loaded) == expected
    assert {server.plugin_root for server in loaded.servers} == {str(tmp_path / "market/plugins/p")}


def test_a_remote_plugin_is_mentioned_only_if_it_lists_servers(write, project):
    remote = {"source": "github", "repo": "some/one"}
    listings = [{"name": "skills", "source": remote}, {"name": "lsp", "source": remote, "lspServers": ONE}]
    (skipped,) = load_plugins([write(MARKETPLACE, {"plugins": listings})], project).skipped
    assert skipped.name == "lsp"
    assert "claude_plugins" in skipped.reason


def test_duplicates_go_and_namesakes_stay_however_merges_nest(write, entry, project):
    first, copy, second, third = (
        load_plugins([write(f"{folder}/.lsp.json", {"py": entry(command), "bad": {}})], project)
        for folder, command in {"a": "ty", "b": "ty", "c": "pyright", "d": "pylsp"}.items()
    )
    merged = merge(first, copy, second, third, first)
    assert commands(merged) == {"py": "ty", "py#2": "pyright", "py#3": "pylsp"}
    assert merged.servers[0] == first.servers[0]
    assert len(merged.skipped) == 4
    assert commands(merge(second, merged)) == {"py": "pyright", "py#2": "ty", "py#3": "pylsp"}
