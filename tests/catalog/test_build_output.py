import json

import pytest

from passive_lsp.catalog.build_output import rebuild_notes

BUILT = {"main": "./dist/index.js"}


def notes(machine, manifest, edited="units/src/index.ts", **others):
    files = {
        "units/package.json": json.dumps({"name": "@shop/units", **manifest}),
        "units/src/index.ts": "",
        "app/package.json": '{"dependencies": {"@shop/units": "workspace:*"}}',
        **others.get("files", {}),
    }
    return rebuild_notes(machine.write(files).root, [edited], files)


@pytest.mark.parametrize(
    "manifest",
    [
        BUILT,
        {"types": "dist/index.d.ts", "main": "src/index.ts"},
        {"exports": {".": {"import": {"types": "./dist/index.d.mts"}}, "./package.json": "./package.json"}},
        {"exports": {"./*": {"types": "./dist/*.d.ts", "default": "./src/*.ts"}}},
    ],
)
def test_a_package_that_is_used_through_ignored_files_gets_a_note(machine, manifest):
    (note,) = notes(machine, manifest)
    assert "@shop/units through units/dist/," in note


@pytest.mark.parametrize(
    ("manifest", "files"),
    [
        ({}, {}),
        ({"main": "src/index.js"}, {}),
        ({"exports": {"./*": {"types": "./src/*.ts", "default": "./dist/*.js"}}}, {}),
        (BUILT, {"app/package.json": "{}"}),
        (BUILT, {"tsconfig.base.json": '{"compilerOptions": {"paths": {"@shop/*": ["./*/src"]}}}'}),
    ],
)
def test_no_note_without_a_user_of_the_build_output(machine, manifest, files):
    assert notes(machine, manifest, files=files) == []


@pytest.mark.parametrize("edited", ["units/README.md", "units/src/index.test.ts", "app/main.ts"])
def test_no_note_for_a_file_that_is_not_built_into_it(machine, edited):
    assert notes(machine, BUILT, edited) == []
