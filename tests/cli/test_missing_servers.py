"""`doctor`, and the servers that `doctor --fix` downloads."""

import json
import os
import shutil

import pytest

from passive_lsp.catalog import downloads
from passive_lsp.cli import main
from tests.support.agent import SERVERS
from tests.support.platforms import not_on_windows
from tests.support.samples import GO, TYPESCRIPT

pytestmark = [pytest.mark.real, not_on_windows("Node.js and Go are not installed under Wine")]
LIST = '<script setup lang="ts">\nimport { ration } from "./zoo";\nration(1);\n</script>\n'


def doctor(agent, capsys, *options):
    status = main(["doctor", "--root", str(agent.root), *options])
    return status, "".join(capsys.readouterr())


def test_a_server_is_downloaded_only_when_asked_and_then_checks(project, capsys):
    agent = project(TYPESCRIPT.files | {"package.json": '{"dependencies": {"vue": "3"}}', "List.vue": LIST})
    agent.install_typescript("tsserver")
    assert "`passive-lsp doctor --fix` installs vue-language-server" in doctor(agent, capsys)[1]
    assert main(["install", "claude", "--root", str(agent.root)]) == 0
    assert "doctor --fix --yes" in capsys.readouterr().out
    assert doctor(agent, capsys, "--fix")[0] == 1
    assert not downloads.folder_of("").exists()

    assert "Installed vue-language-server" in doctor(agent, capsys, "--fix", "--yes")[1]
    assert json.loads(doctor(agent, capsys, "--json")[1])["installable"] == []
    agent.start().warmed().replace("List.vue", "ration(1)", "ration()")
    assert agent.sees() == ["List.vue:3"]


def test_a_failed_download_names_its_cause_and_leaves_nothing(project, capsys, tmp_path, monkeypatch):
    (folder := tmp_path / "toolchain").mkdir()
    for name in ("go", "git"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), "/usr/bin", "/bin"]))
    monkeypatch.setenv("GOPROXY", "off")
    status, printed = doctor(project(GO.files), capsys, "--fix", "--yes")
    assert status == 1 and "gopls was not installed: go ended with 1" in printed
    assert not downloads.folder_of("gopls").exists()


def test_doctor_is_short_and_misses_nothing_that_the_project_has(project, capsys):
    files = {f"packages/{n}/{name}": text for n in range(20) for name, text in TYPESCRIPT.files.items()}
    files |= {"eslint.config.js": "export default [];\n", "README.md": "", "ci.yml": "", "limits.toml": ""}
    agent = project(files | {"package.json": "{}"})
    (agent.root / "node_modules").symlink_to(SERVERS / "node_checks/node_modules")
    status, printed = doctor(agent, capsys)
    assert (status, "not installed" in printed, "markdown" in printed) == (0, False, False)
    assert len(printed.splitlines()) <= 30 < len(doctor(agent, capsys, "--all")[1].splitlines())
