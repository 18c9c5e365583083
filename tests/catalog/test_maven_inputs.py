"""What a command may change behind the back of a server that has imported a Maven build."""

import time

import pytest
from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.table import built_in
from passive_lsp.languages.jvm import maven

POM = "<project></project>"
START = {"work/pom.xml": POM, "work/src/A.java": "", "user/.m2/repository/a/b/1/b-1.jar": ""}
LISTED = {"pom.xml", "src/A.java", "lib/own.jar", "target/Listed.java"}


@pytest.fixture
def changes(tmp_path, monkeypatch):
    """Says whether writing *after* counts as a change, for a server that was started once *before* was there."""
    monkeypatch.setattr(maven, "_COARSEST_CLOCK", 0)

    def write(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)

    def changes(after, before=None, options=""):
        write(START | (before or {}))
        since, mark = time.time_ns(), tmp_path / "mark"
        mark.touch()
        while mark.stat().st_mtime_ns < since:  # Files are stamped by a coarser clock.
            mark.touch()
        write(after)
        server = evolve(built_in()["jdtls"], env={"JAVA_TOOL_OPTIONS": f"-Duser.home={tmp_path / 'user'} {options}"})
        resolved = ResolvedServer(server=server, workspace=tmp_path / "work", root=tmp_path / "work", chosen=True)
        return maven.may_have_changed(resolved, LISTED, since)

    return changes


def test_an_edit_and_what_a_test_run_writes_change_nothing(changes):
    written = ("src/A.java", "target/classes/A.class", "target/surefire-reports/TEST-A.xml")
    settings = {"user/.m2/settings.xml": "<settings><!-- <localRepository>/x</localRepository> --></settings>"}
    assert not changes({f"work/{path}": "new" for path in written}, settings)


@pytest.mark.parametrize(
    "path",
    [
        "work/target/generated-sources/B.java",
        "work/target/Listed.java",
        "work/lib/own.jar",
        "work/.mvn/maven.config",
        "pom.xml",
        "user/.m2/repository/a/b/1/b-1.jar",
        "user/.m2/repository/a/parent/1/parent-1.pom",
        "user/.m2/settings.xml",
    ],
)
def test_generated_code_dependencies_and_settings_are_changes(changes, path):
    assert changes({path: "new"})


@pytest.mark.parametrize(
    ("before", "options"),
    [
        ({"work/build.gradle": ""}, ""),
        ({"work/pom.xml": "<project><modules><module>../other</module></modules></project>"}, ""),
        ({"work/.mvn/maven.config": "-s own.xml"}, ""),
        ({"user/.m2/settings.xml": "<settings><localRepository>/x</localRepository></settings>"}, ""),
        ({}, "-Dmaven.repo.local=/x"),
    ],
)
def test_a_build_that_reads_from_elsewhere_may_always_have_changed(changes, before, options):
    assert changes({}, before, options)
