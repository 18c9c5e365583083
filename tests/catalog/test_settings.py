import re
from pathlib import Path

import attrs
import pytest

from passive_lsp import Diagnostic, SettingsError
from passive_lsp.catalog.settings import Settings

FILE = "passive-lsp.toml"
SAMPLE = '# für später\nmax_total = 7\nexclude = ["généré/"]\n'


def test_later_layers_win(machine):
    machine.configure_user("max_total = 1\nmax_per_file = 1\nwait = 1").write({FILE: "max_per_file = 2\nwait = 2"})
    settings = machine.catalog(wait=3).settings
    assert (settings.max_chars, settings.max_total, settings.max_per_file, settings.wait) == (6000, 1, 2, 3)


def test_pyproject_counts_unless_there_is_a_file_of_our_own(machine):
    assert machine.write({"pyproject.toml": "[tool.passive-lsp]\nmax_total = 5"}).catalog().settings.max_total == 5
    assert machine.write({FILE: ""}).catalog().settings.max_total == 30


def test_a_broken_pyproject_matters_only_if_it_holds_our_settings(machine):
    machine.write({"pyproject.toml": "[project"}).catalog()
    with pytest.raises(SettingsError, match=r"pyproject\.toml is not valid TOML.*line 2"):
        machine.write({"pyproject.toml": "[tool.passive-lsp]\n[project\n"}).catalog()


def test_a_server_s_tables_merge_across_layers(machine):
    machine.configure_user("servers.ty.settings.ty.user = 1")
    resolved = machine.resolved("a.py", servers={"ty": {"settings": {"ty": {"argument": 2}}}})
    assert resolved.server.settings == {"ty": {"diagnosticMode": "workspace", "user": 1, "argument": 2}}


@pytest.mark.parametrize("saved", [SAMPLE, "\ufeff" + SAMPLE, SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("\n", "\r")])
def test_the_same_settings_however_an_editor_saved_them(machine, saved):
    settings = machine.write({FILE: saved}).catalog().settings
    assert (settings.max_total, settings.exclude) == (7, ("généré/",))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_cure(machine, encoding):
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        machine.write({FILE: SAMPLE.encode(encoding)}).catalog()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("max-total = 3", "unknown key 'max-total'. Did you mean 'max_total'?"),
        ("zzz = 3", "unknown key 'zzz'. Expected one of: max_per_file,"),
        ("max_total = '3'", "max_total must be a whole number, at least 1, not '3'"),
        ("max_total = true", "max_total must be a whole number"),
        ("max_total = 0", "at least 1, not 0"),
        ("wait = nan", "wait must be a number, at least 0"),
        ("baseline = 'false'", "baseline must be true or false"),
        ("severity = 'warn'", "severity must be one of error, warning, information, hint"),
        ("use = 'ty'", "use must be a list of strings"),
        ("use = ['tie']", "use names 'tie', which is not a known server"),
        ("exclude = ['!']", "take .gitignore patterns"),
        ("ignore = ['F401']", "ignore[0] must be a table"),
        ("ignore = [{}]", "ignore[0] would mute everything"),
        ("ignore = [{ path = ['a'] }]", "unknown key 'ignore[0].path'. Did you mean 'paths'?"),
        ("servers.ty = false", "servers.ty must be a table"),
        ("servers.ty.command = 'ty server'", "servers.ty.command must be a list of strings"),
        ("servers.ty.command = []", "servers.ty.command must name a program"),
        ("servers.ty.env.A = 1", "servers.ty.env must be a table of strings"),
        ("servers.ty.proof = 'push'", "servers.ty.proof must be one of 'auto', 'pull',"),
        ("servers.ty.syntax = '('", "servers.ty.syntax must be a regular expression"),
        ("servers.ty.origin = 'x'", "unknown key 'servers.ty.origin'"),
        ("servers.ty.languages = { '*.py' = 'python' }", "servers.ty.languages takes suffixes"),
        ("servers.ty.roots = ['/etc/*.toml']", "servers.ty.roots takes file names"),
        ("servers.ty.config = ['']", "servers.ty.config takes file names"),
        ("servers.ty.chosen_by = ['**.toml']", "servers.ty.chosen_by takes file names"),
        ("servers.ty.settings.since = 2020-01-01", "servers.ty.settings must hold only what JSON can"),
        ("servers.mine.command = ['x']", "servers.mine is a new server, so it needs languages"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(machine, text, complaint):
    with pytest.raises(SettingsError, match=f"{FILE}: .*{re.escape(complaint)}"):
        machine.write({FILE: text}).catalog()


def test_a_plugin_folder_in_nobody_s_home_is_skipped(machine):
    (skipped,) = machine.catalog(plugins=["~nobody-here/plugin"]).skipped
    assert "~nobody-here" in skipped


@pytest.mark.parametrize(
    ("rule", "mutes"),
    [
        ({"source": "TS"}, True),
        ({"code": 2322, "paths": ["tests/"]}, True),
        ({"code": 2322, "paths": ["src/"]}, False),
        ({"source": "ts", "code": "232"}, False),
    ],
)
def test_a_rule_mutes_what_matches_all_of_its_parts(machine, rule, mutes):
    (rule,) = machine.catalog(ignore=[rule]).settings.ignore
    assert rule.mutes(Diagnostic(path="tests/a.ts", line=1, source="ts", code="2322", message="")) == mutes


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    names = [field.name for field in attrs.fields(Settings) if field.metadata.get("setting", True)]
    assert [name for name in names if f"`{name}" not in manual] == []
