import json
import os

import pytest

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.languages.node.build_output import BuiltPackages

BUILT = {"main": "./dist/index.js"}
MAPPED = '{"compilerOptions": {"paths": {"@shop/*": ["./*/src"]}}}'


def notes(machine, manifest, edited="units/src/index.ts", **others):
    files = {
        "units/package.json": json.dumps({"name": "@shop/units", **manifest}),
        "units/src/index.ts": "",
        "app/package.json": '{"dependencies": {"@shop/units": "workspace:*"}}',
        **others.get("files", {}),
    }
    return BuiltPackages(machine.write(files).root, files).notes([edited], [])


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
        (BUILT, {"app/tsconfig.json": '{"references": [{"path": "../units/tsconfig.build.json"}]}'}),
        (BUILT, {"tsconfig.base.json": MAPPED}),
        (BUILT, {"app/tsconfig.json": '{"extends": "../a"}', "a.json": '{"extends": ["./b.json"]}', "b.json": MAPPED}),
        (BUILT, {"app/tsconfig.json": '{"extends": "base"}', "node_modules/base/tsconfig.json": MAPPED}),
    ],
)
def test_no_note_without_a_user_of_the_build_output(machine, manifest, files):
    assert notes(machine, manifest, files=files) == []


@pytest.mark.parametrize("own", ["{}", '{"extends": "./tsconfig.json"}', '{"extends": "../missing"}'])
def test_paths_count_only_in_a_configuration_that_the_user_extends(machine, own):
    (note,) = notes(machine, BUILT, files={"app/tsconfig.json": own, "tsconfig.docs.json": MAPPED})
    assert "@shop/units through units/dist/," in note


@pytest.mark.parametrize(("condition", "count"), [("source", 0), ("react-native", 1), ("browser", 1)])
def test_a_custom_condition_counts_only_if_it_leads_to_the_sources(machine, condition, count):
    exports = {"source": "./src/index.ts", "browser": "./dist/web.js", "default": "./dist/index.js"}
    files = {"app/tsconfig.json": json.dumps({"compilerOptions": {"customConditions": [condition]}})}
    assert len(notes(machine, {"exports": exports}, files=files)) == count


@pytest.mark.parametrize("edited", ["units/README.md", "units/src/index.test.ts", "app/main.ts"])
def test_no_note_for_a_file_that_is_not_built_into_it(machine, edited):
    assert notes(machine, BUILT, edited) == []


@pytest.mark.parametrize(
    ("path", "imported", "code", "is_awaited"),
    [
        ("app/main.ts", "units/sub", "2554", True),
        ("app/main.ts", "./local", "2339", True),
        ("app/main.ts", "@/local", "2339", True),
        ("app/main.ts", "parts", "2339", True),
        ("app/main.ts", "units", "2304", False),
        ("app/main.ts", "units", "no-console", False),
        ("app/main.ts", "node:fs", "2339", False),
        ("other/main.ts", "./local", "2339", False),
        ("units/src/index.ts", "./local", "2339", False),
    ],
)
def test_which_errors_await_a_rebuild(machine, path, imported, code, is_awaited):
    uses_units = '{"dependencies": {"units": "*"}}'
    files = {"app/package.json": uses_units, "parts/package.json": uses_units, "other/package.json": "{}"}
    files |= {
        "units/package.json": json.dumps({"name": "units", **BUILT}),
        "units/src/index.ts": "",
        path: f'import "{imported}";',
    }
    root = machine.write({**files, "units/dist/index.js": "", "node_modules/.keep": ""}).root
    for name in ("units", "parts"):
        (root / "node_modules" / name).symlink_to(root / name)
    error = Diagnostic(path=path, line=1, code=code, message="Wrong.")
    assert not BuiltPackages(root, files).awaited_by(error)
    os.utime(root / "units/dist/index.js", (1, 1))
    assert BuiltPackages(root, files).awaited_by(error) == ({"units/"} if is_awaited else set())
