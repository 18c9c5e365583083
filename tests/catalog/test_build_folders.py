"""Which compile database is found, among presets' and other build folders."""

import json
import os

import pytest

from passive_lsp.catalog.table import built_in
from passive_lsp.languages.c.cmake_presets import preset_build_folders
from passive_lsp.languages.c.compile_database import find_compile_database


def write(file, content, encoding="utf-8"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content), encoding)


def build(root, folder, source="src/main.c", age=0):
    file = root / folder / "compile_commands.json"
    write(file, [{"directory": str(file.parent), "file": str(root / source), "command": "cc -c main.c"}], "utf-8-sig")
    os.utime(file, (1e9 - age, 1e9 - age))
    return file


def found(root):
    database = find_compile_database(built_in()["clangd"], root, root)
    return database and database.file


def test_presets_inherit_include_and_expand_macros(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "outer")
    shared = [
        {"name": "base", "hidden": True, "binaryDir": "${sourceDir}/b/${presetName}-$env{FLAVOUR}"},
        {"name": "other", "hidden": True, "binaryDir": "o/${sourceDirName}", "environment": {"FLAVOUR": "${dollar}"}},
    ]
    own = [
        {"name": "plain", "inherits": "base"},
        {"name": "both", "inherits": ["base", "other"]},
        {"name": "turned", "inherits": ["other", "base"]},
        {"name": "vendor", "binaryDir": "$vendor{x}"},
        {"name": "loop", "inherits": "loop"},
    ]
    mine = [{"name": "mine", "inherits": "both", "environment": {"FLAVOUR": "$penv{FLAVOUR}2"}}]
    write(tmp_path / "cmake/shared.json", {"configurePresets": shared, "include": ["../CMakePresets.json"]})
    write(tmp_path / "CMakePresets.json", {"include": ["cmake/shared.json"], "configurePresets": own}, "utf-8-sig")
    write(tmp_path / "CMakeUserPresets.json", {"configurePresets": mine})
    expected = ["b/mine-outer2", "b/plain-outer", "b/both-$", f"o/{tmp_path.name}"]
    assert preset_build_folders(tmp_path) == [tmp_path / folder for folder in expected]


@pytest.mark.parametrize(("version", "folder"), [(11, "out"), (12, "cmake/out")])
def test_which_file_an_inherited_file_dir_means(tmp_path, version, folder):
    base = {"name": "base", "hidden": True, "binaryDir": "${fileDir}/out"}
    own = {"include": ["cmake/shared.json"], "configurePresets": [{"name": "plain", "inherits": "base"}]}
    write(tmp_path / "cmake/shared.json", {"version": version, "configurePresets": [base]})
    write(tmp_path / "CMakePresets.json", own | {"version": version})
    assert preset_build_folders(tmp_path) == [tmp_path / folder]


@pytest.mark.parametrize("broken", ["{", "[]", '{"configurePresets": [1, {"name": [], "binaryDir": 2}], "include": 3}'])
def test_broken_presets_and_databases_hide_no_other_build(tmp_path, broken):
    write(tmp_path / "CMakePresets.json", broken)
    write(tmp_path / "build-new/compile_commands.json", broken)
    assert build(tmp_path, "builddir") == found(tmp_path)


@pytest.mark.parametrize("folder", ["build", "_build/x", "cmake-build-debug", "out/build/x", "out/Default", "dbg"])
def test_the_build_that_was_configured_last_wins(tmp_path, folder):
    build(tmp_path, "build/old", age=9)
    assert build(tmp_path, folder) == found(tmp_path)


def test_a_dependencys_database_is_not_the_projects(tmp_path):
    build(tmp_path, "build/zlib", "build/zlib-src/inflate.c")
    build(tmp_path, "vendor", "vendor/lib.c")
    assert found(tmp_path) is None
    assert build(tmp_path, "build/debug", age=9) == found(tmp_path)


def test_a_file_at_the_top_wins_and_a_clangd_file_can_switch_the_search_off(tmp_path):
    build(tmp_path, "build/debug")
    assert build(tmp_path, ".", age=9) == found(tmp_path)
    write(tmp_path / ".clangd", "CompileFlags: {CompilationDatabase: None}")
    assert found(tmp_path) is None
