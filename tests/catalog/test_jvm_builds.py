"""Where the root of a Maven or Gradle build is, and which folders its server gets."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from passive_lsp.catalog.process_environment import command_line, prepare_environment
from passive_lsp.catalog.schema import SettingsError


def pom(*modules, around="{}"):
    listed = around.format(f"<modules>{''.join(f'<module>{name}</module>' for name in modules)}</modules>")
    return f'<project xmlns="http://maven.apache.org/POM/4.0.0">{listed}</project>'


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({"shop/pom.xml": pom("libs/core")}, "shop"),
        ({"shop/pom.xml": pom("libs"), "shop/libs/pom.xml": pom("core", "..")}, "shop"),
        ({"shop/pom.xml": pom("app"), "shop/app/pom.xml": pom("../libs/core/pom.xml")}, "shop"),
        ({"shop/pom.xml": pom("libs/core", around="<profiles><profile>{}</profile></profiles>")}, "shop"),
        ({"shop/pom.xml": "\ufeff" + pom("\r\n libs/core/\r\n")}, "shop"),
        ({"shop/pom.xml": pom("app")}, "shop/libs/core"),
        ({"shop/pom.xml": "<project><modules>"}, "shop/libs/core"),
        ({"shop/settings.gradle.kts": ""}, "shop"),
    ],
)
@pytest.mark.parametrize(("server", "file"), [("jdtls", "A.java"), ("kotlin-language-server", "A.kt")])
def test_a_build_of_several_modules_is_one_project(machine, files, root, server, file):
    machine.install(server).write({"shop/libs/core/pom.xml": pom(), **files})
    machine.check_servers(f"shop/libs/core/src/{file}", f"{server}@{root}")


def test_roots_of_one_name_share_no_data_and_have_nothing_to_download(machine):
    machine.install("jdtls").write({"a/app/pom.xml": pom(), "b/app/pom.xml": pom()})
    caches = set()
    for root in ("a/app", "b/app"):
        resolved = machine.resolved(f"{root}/A.java")
        caches.add(cache := Path(prepare_environment(resolved)["XDG_CACHE_HOME"]))
        with subprocess.Popen(["/bin/sh", "-c", ":"]) as ended:
            (left := cache / f"run-{ended.pid}-old").mkdir(parents=True)
        with ExitStack() as run:
            command = command_line(resolved, run)
            assert list(cache.glob("run-*")) == [Path(command[command.index("-data") + 1])] != [left]
        assert not list(cache.glob("run-*"))
        assert (cache / "tooling/gradle/versions.json").read_text() == "[]"
        assert f"--jvm-arg=-Djdk.net.hosts.file={cache}/hosts" in command
    assert len(caches) == 2


def test_a_cache_file_stays_in_the_cache(machine):
    with pytest.raises(SettingsError, match="cache_files takes paths inside the cache folder"):
        machine.route("A.java", servers={"jdtls": {"cache_files": {"../x": ""}}})
