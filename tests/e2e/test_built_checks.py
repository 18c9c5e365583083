"""Checks that read types from other files, other packages' builds, or a generator."""

import os
from pathlib import Path

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.languages import LANGUAGES
from tests.support.agent import SERVERS, places
from tests.support.declared import changed_files, manifest, passes, tsconfig, with_packages, workflow

TYPED_RULES = """import ts from "typescript-eslint";
export default [{ ignores: ["*.js"] }, ...ts.configs.recommendedTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } }];
"""
A_RUN_EACH = ["cd packages/lib && tsc -b", "cd packages/app && tsc -b"]


def checks_of(agent):
    return [check.resolved for check in Router(Catalog(agent.root, LANGUAGES)).checks()]


def monorepo(project, declaration, **library):
    files = {
        ".gitignore": "node_modules\ndist\n*.tsbuildinfo\n",
        **manifest(workspaces=["packages/*"]),
        **manifest("packages/lib/", name="lib", types="dist/index.d.ts", scripts={"build": "tsc"}),
        **tsconfig("packages/lib/", declaration=True, outDir="dist", rootDir="src", **library),
        "packages/lib/src/index.ts": "export const post = { content: 1 };\n",
        **manifest("packages/app/", name="app", dependencies={"lib": "*"}),
        **tsconfig("packages/app/", noEmit=True),
        "packages/app/src/a.ts": 'import { post } from "lib";\nexport const n: number = post.content;\n',
    }
    agent = with_packages(project(files | declaration))
    (agent.root / "node_modules/lib").symlink_to("../packages/lib")
    (agent.root / "node_modules/typescript-language-server").symlink_to(
        SERVERS / "ts5/node_modules/typescript-language-server"
    )
    assert passes(agent, "tsc -p packages/lib")
    return agent


def with_compiler(agent, release):
    for name in ("typescript", ".bin/tsc"):
        (agent.root / "node_modules" / name).unlink()
        (agent.root / "node_modules" / name).symlink_to(SERVERS / release / "node_modules" / name)
    return agent


@pytest.mark.parametrize(
    "declaration",
    [
        workflow("npm run build --workspace lib", "npx tsc -p packages/app"),
        workflow("npx tsc -b packages/lib packages/app"),
        {},
    ],
    ids=["a build in CI", "build mode", "only settings"],
)
def test_a_package_is_judged_by_what_its_dependency_would_build(project, declaration, monkeypatch):
    monkeypatch.setenv("PATH", str(SERVERS / "ts5/node_modules/.bin"), prepend=":")
    agent = monorepo(project, declaration).start()
    output = (agent.root / "packages/lib/dist/index.d.ts").read_text()
    agent.replace("packages/lib/src/index.ts", "content", "body")
    assert places(agent.stop()) == ["packages/app/src/a.ts:2"]
    agent.replace("packages/app/src/a.ts", "content", "body")
    assert (places(agent.turn()), agent.stop()) == ([], None)
    assert (agent.root / "packages/lib/dist/index.d.ts").read_text() == output
    assert changed_files(agent) == {"packages/lib/src/index.ts", "packages/app/src/a.ts", "packages/lib/dist/"}


@pytest.mark.parametrize("options", [{"composite": True}, {}], ids=["incremental", "not incremental"])
@pytest.mark.parametrize(
    ("release", "steps"),
    # TypeScript 7 builds such projects side by side, so in one run they would fail on a fresh checkout too.
    [("ts5", ["tsc -b packages/lib packages/app"]), ("ts5", A_RUN_EACH), ("ts7", A_RUN_EACH)],
    ids=["one run", "a run each", "TypeScript 7"],
)
def test_build_mode_skips_no_project_that_imports_a_change(project, monkeypatch, release, options, steps):
    """The application has no reference to the library, so `tsc -b` calls it up to date."""
    monkeypatch.setenv("PATH", str(SERVERS / release / "node_modules/.bin"), prepend=":")
    emitting = tsconfig("packages/app/", outDir="dist", rootDir="src", **options)
    agent = with_compiler(monorepo(project, workflow(*steps) | emitting, **options), release)
    assert passes(agent, "tsc -b packages/lib packages/app")
    agent.start(use=["tsc"]).append("packages/lib/src/index.ts", "// A remark.\n")
    assert agent.stop() is None
    agent.replace("packages/lib/src/index.ts", "content", "body")
    assert places(agent.stop()) == ["packages/app/src/a.ts:2"]
    agent.replace("packages/lib/src/index.ts", "body", "content")
    assert agent.stop() is None


def test_a_packages_tests_are_checked_after_its_build_and_without_its_bundler(project, monkeypatch):
    monkeypatch.setenv("PATH", str(SERVERS / "ts5/node_modules/.bin"), prepend=":")
    scripts = {"build": "tsc -b && rollup -c", "build:test": "tsc -b tests"}
    files = {
        **workflow("lerna run build --scope '!(example-)*'", "lerna run build:test"),
        **manifest("packages/lib/", name="lib", types="dist/index.d.ts", scripts=scripts),
        **tsconfig("packages/lib/tests/", outDir="dist", rootDir="src", composite=True),
        "packages/lib/tests/src/a.ts": 'import { post } from "lib";\nexport const n: number = post.content;\n',
    }
    agent = monorepo(project, files, composite=True).start(use=["tsc"])
    built_first = {tuple(one.server.command[1:] for one in check.builds) for check in checks_of(agent)}
    assert built_first == {(), (("-b",),)}
    for _ in range(2):
        agent.replace("packages/lib/src/index.ts", "content", "body")
        assert places(agent.stop()) == ["packages/lib/tests/src/a.ts:2"]
        agent.replace("packages/lib/src/index.ts", "body", "content")
        assert agent.stop() is None


@pytest.mark.parametrize("release", ["ts5", "ts7"])
def test_build_mode_ends_although_a_source_is_dated_in_the_future(project, monkeypatch, release):
    monkeypatch.setenv("PATH", str(SERVERS / release / "node_modules/.bin"), prepend=":")
    other = {"packages/lib/src/other.ts": "export {};\n"}
    agent = with_compiler(monorepo(project, workflow("tsc -b packages/lib") | other, composite=True), release)
    os.utime(agent.root / "packages/lib/src/other.ts", (2**32, 2**32))
    agent.start().append("packages/lib/src/index.ts", "// A remark.\n")
    assert (agent.stop(), agent.chat.unchecked()) == (None, [])


def test_a_bundler_runs_if_it_writes_the_types(project):
    scripts = {"build": "tsc && rollup -c"}
    agent = monorepo(project, manifest("packages/lib/", name="lib", types="dist/bundle.d.ts", scripts=scripts))
    [check] = checks_of(agent)
    assert [Path(one.server.command[0]).name for one in check.builds] == ["tsc", "rollup"]


def test_build_mode_holds_no_stop_for_the_old_output_of_an_unknown_build(project, monkeypatch):
    monkeypatch.setenv("PATH", str(SERVERS / "ts5/node_modules/.bin"), prepend=":")
    files = {
        **workflow("npm run build --workspace lib", "cd packages/app && tsc -b"),
        **manifest("packages/lib/", name="lib", types="dist/index.d.ts", scripts={"build": "node build.js"}),
    }
    agent = monorepo(project, files).start(use=["tsc"])
    agent.replace("packages/lib/src/index.ts", "content", "body")
    agent.replace("packages/app/src/a.ts", "content", "body")
    assert agent.stop() is None


def test_a_package_that_cannot_be_affected_is_not_checked(project):
    agent = monorepo(project, workflow("tsc -p packages/lib", "tsc -p packages/app")).start(use=["tsc"])
    agent.append("packages/app/src/a.ts", "export const m = 1;\n")
    assert agent.stop() is None
    journal = str(agent.chat.tools.log().data)
    assert "tsc#2" in journal and "tsc#1" not in journal


def test_a_rule_that_needs_types_fails_in_a_caller_that_nobody_edited(project):
    files = {**manifest(scripts={"lint": "eslint ."}), **tsconfig(lib=["es2020"]), "eslint.config.js": TYPED_RULES}
    files |= {
        "src/store.ts": "export function save(): void {}\n",
        "src/a.ts": 'import { save } from "./store";\nsave();\n',
    }
    agent = with_packages(project(files)).start(use=["eslint"])
    agent.write("src/store.ts", "export const save = (): Promise<void> => Promise.resolve();\n")
    assert places(agent.stop()) == ["src/a.ts:2"]


def test_a_route_is_judged_by_the_types_that_would_be_generated(project):
    loader = (
        "import type { PageServerLoad } from './$types';\nexport const load: PageServerLoad = () => ({ net: 1 });\n"
    )
    files = {
        ".gitignore": "node_modules\n.svelte-kit\n",
        **manifest(devDependencies={"@sveltejs/kit": "2"}, scripts={"check": "svelte-kit sync && svelte-check"}),
        "svelte.config.js": "export default {};\n",
        "tsconfig.json": '{"extends": "./.svelte-kit/tsconfig.json", "compilerOptions": {"skipLibCheck": true}}',
        "src/app.html": "%sveltekit.head%%sveltekit.body%",
        "src/routes/+page.server.ts": loader,
        "src/routes/+page.svelte": '<script lang="ts">\n  let { data } = $props();\n</script>\n{data.net}\n',
    }
    agent = with_packages(project(files))
    assert passes(agent, "svelte-kit sync")
    agent.start(use=["svelte-check"]).replace("src/routes/+page.server.ts", "net", "gross")
    assert places(agent.stop()) == ["src/routes/+page.svelte:4"]
    agent.replace("src/routes/+page.svelte", "net", "gross")
    assert agent.stop() is None
    assert "net" in (agent.root / ".svelte-kit/types/src/routes/proxy+page.server.ts").read_text()


def test_a_loader_breaks_its_page_in_the_same_turn(project):
    """Only generated code joins the two, so the page does not name what has changed."""
    shop = "src/routes/shop"
    loader = f"../../../../../{shop}/+page.server.js"
    files = {
        ".gitignore": "node_modules\n.svelte-kit\n",
        **manifest(),
        **tsconfig(rootDirs=[".", ".svelte-kit/types"]),
        f"{shop}/+page.server.ts": "export const load = () => ({ net: 1 });\n",
        f"{shop}/+page.ts": 'import type { Data } from "./$types";\ndeclare const data: Data;\ndata.net;\n',
        f".svelte-kit/types/{shop}/$types.d.ts": f"export type Data = ReturnType<typeof import('{loader}').load>;\n",
    }
    agent = project(files).use("typescript-language-server").warmed()
    agent.replace(f"{shop}/+page.server.ts", "net", "gross")
    assert agent.sees() == [f"{shop}/+page.ts:3"]
