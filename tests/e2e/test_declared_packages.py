"""Packages that a project or a script declares, but that are not installed."""

import json

import pytest

from tests.support.agent import SERVERS, places

OPTIONS = {"strict": True, "module": "esnext", "moduleResolution": "bundler", "jsx": "react-jsx", "lib": ["es2022"]}
NEEDS_PACKAGES = """\
import { readFile } from "node:fs";
import path from "path";
import { Server } from "@shop/server/http";
import "./look.css";

export class Shop extends Server {
  override open() { return this.port; }
}
readFile(path.join(__dirname, process.argv[2]), (error, { length }) => console.log(error, length));
describe("shop", () => expect(new Shop().listen(80)));
export const banner = <b>open</b>;
export function first(names: string[], last: string | null): string {
  const name = names.at(0);
  let size: number;
  if (!name || !last) process.exit(1);
  try { size = name.length + last.length; } catch { process.exit(1); }
  if (size) return "some";
  process.exit(0);
}
"""
MISTAKES = """\
import "./look.css";
import { a } from "undeclared";
import { b } from "./gone";
export const count: number = "three";
export function weigh(crates) { return [a, b, crates, nowhere]; }
weigh();
"""


@pytest.fixture(params=["tsc", "typescript-language-server"])
def node_project(request, project, monkeypatch):
    """A project without `node_modules`, whose compiler is on PATH."""
    version = "ts7" if request.param == "tsc" else "ts5"
    monkeypatch.setenv("PATH", str(SERVERS / version / "node_modules/.bin"), prepend=":")

    def make(dependencies, files=(), **tsconfig):
        manifest = json.dumps({"dependencies": dict.fromkeys(dependencies, "1")})
        config = json.dumps({"compilerOptions": OPTIONS} | tsconfig)
        files = {"package.json": manifest, "tsconfig.json": config, "look.css": "", "main.tsx": "", **dict(files)}
        return project(files).start(use=[request.param]).warmed()

    return make


def install(agent, name, types):
    agent.write(f"node_modules/{name}/package.json", json.dumps({"name": name}))
    agent.write(f"node_modules/{name}/index.d.ts", types)


@pytest.mark.parametrize("tsconfig", [{}, {"extends": "@shop/config/base.json", "compilerOptions": {}}])
def test_a_fresh_worktree_gives_one_notice_and_only_real_errors(node_project, tsconfig):
    agent = node_project(["@shop/server", "@shop/config", "react", "@types/node", "@types/jest"], **tsconfig)
    agent.write("main.tsx", NEEDS_PACKAGES)
    agent.write("all.ts", 'import { a } from "react";\nexport * from "react";\nexport default a;\n')
    agent.write("user.ts", 'import * as all from "./all";\nexport { a, b } from "./all";\nexport type C = all.C;\n')
    told = agent.turn()
    assert (places(told), told.text.count("are not installed")) == ([], 1)
    agent.append("main.tsx", "export const again = process.pid;\n")
    assert (agent.turn(), agent.stop()) == (None, None)
    agent.write("other.ts", MISTAKES)
    assert {d.line for d in agent.stop().diagnostics} >= {2, 3, 4, 5, 6}
    assert {d.path for d in agent.chat.standing()} == {"other.ts"}


def test_the_check_tool_gives_the_notice_in_place_of_the_errors(node_project):
    agent = node_project(["scales"], {"main.tsx": 'import { weigh } from "scales";\n\nweigh();\n'})
    answer = agent.chat.tools.check("main.tsx")
    assert (answer.data["diagnostics"], answer.status, answer.text.count("are not installed")) == ([], 0, 1)


def test_an_edit_of_a_file_whose_import_is_old_gets_the_notice(node_project):
    agent = node_project(["scales"], {"main.tsx": 'import { weigh } from "scales";\n'})
    agent.append("main.tsx", "weigh();\n")
    assert "are not installed" in agent.turn().text


def test_a_package_is_imported_then_declared_then_installed(node_project):
    agent = node_project(["crates"])
    install(agent, "crates", "export interface Crate { size: number }\n")
    agent.write("main.tsx", 'import { weigh } from "scales";\n\nweigh((grams) => grams, 2);\n')
    assert agent.sees() == ["main.tsx:1", "main.tsx:3"]
    agent.replace("package.json", '"crates"', '"scales": "1", "crates"')
    assert "not installed: scales." in agent.turn().text
    assert agent.stop() is None
    agent.write("other.ts", 'import { Crate } from "crates";\n\nexport const size = (c: Crate) => c.width;\n')
    assert agent.sees() == ["other.ts:3"]
    install(agent, "scales", "export function weigh(then: (grams: number) => void): void;\n")
    assert agent.sees() == ["main.tsx:3"]


def test_plug_and_play_is_named_as_the_cause(node_project):
    agent = node_project(["scales"], {".pnp.cjs": ""})
    agent.write("main.tsx", 'import { weigh } from "scales";\n\nweigh((grams) => grams);\n')
    told = agent.turn()
    assert (places(told), "Plug'n'Play" in told.text, agent.stop()) == ([], True, None)


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly"])
def test_a_python_script_s_own_dependencies_are_not_missing(project, server):
    agent = project({"pyproject.toml": "", "shop/__init__.py": ""})
    agent.make_venv()
    header = '# /// script\r\n# dependencies = [\r\n#   "Crate.Scales[si]>=2", "PyYAML",\r\n# ]\r\n# ///\r\n'
    agent.use(server).warmed().write("audit.py", f"{header}import crate_scales\r\nprint(crate_scales)\r\n")
    assert agent.turn() is None
    agent.append("audit.py", "import yaml\r\nimport shop.gone\r\nprint(yaml, shop, nowhere)\r\n")
    told = agent.turn()
    assert (places(told), "imports `yaml`" in told.text) == (["audit.py:10", "audit.py:9"], True)
    agent.write("plain.py", "import crate_scales\n\nprint(crate_scales)\n")
    assert agent.sees() == ["plain.py:1"]


@pytest.mark.parametrize("settings", [{}, {"use": ["ty"]}, {"use": ["pyright"]}, {"use": ["pyrefly"]}], ids=str)
def test_another_version_of_a_script_s_dependency_holds_no_stop(project, settings):
    agent = project({"pyproject.toml": "", "main.py": ""})
    (agent.make_venv() / "scales.py").write_text("def weigh(): ...\n")
    header = '# /// script\n# dependencies = ["scales>=2"]\n# ///\n'
    agent.start(**settings).warmed()
    agent.write("audit.py", f"{header}from scales import tare, weigh\n\nweigh(), tare\nprint(nowhere)\n")
    assert places(agent.stop()) == ["audit.py:7"]


@pytest.mark.parametrize(
    ("framework", "command", "route"),
    [
        (
            "@sveltejs/kit",
            "svelte-kit sync",
            'import type { Load } from "./$types";\nexport const l: Load = (e) => e;\n',
        ),
        ("next", "next typegen", 'export type Props = PageProps<"/shop">;\n'),
    ],
)
def test_types_that_a_framework_has_yet_to_generate_hold_no_stop(node_project, framework, command, route):
    agent = node_project([framework])
    install(agent, framework, "")
    agent.write("main.tsx", route)
    assert agent.turn().text.count(command) == 1
    assert agent.stop() is None
    agent.write("main.tsx", f"nowhere;\n{route}")
    assert places(agent.stop()) == ["main.tsx:1"]


def test_a_workspace_package_that_is_used_through_its_build_output(node_project):
    manifest = '{"name": "units", "types": "dist/index.d.ts"}'
    files = {".gitignore": "node_modules\ndist\n", "units/package.json": manifest, "units/src/index.ts": "export {};\n"}
    agent = node_project(["units"], files | {"pnpm-workspace.yaml": "packages: [units]\n"})
    agent.sh("mkdir node_modules && ln -s ../units node_modules/units")
    agent.write("main.tsx", 'import { each } from "units";\n\neach((unit) => unit);\n')
    told = agent.turn()
    assert (places(told), told.text.count("use units through units/dist/")) == (["main.tsx:1", "main.tsx:3"], 1)
    assert agent.stop() is None
    agent.write("units/dist/index.d.ts", "export function each(then: (unit: string) => void): void;\n")
    assert agent.turn().fixed == 2
    agent.append("main.tsx", "each((unit) => unit, 2);\n")
    assert agent.sees() == ["main.tsx:4"]
    agent.append("units/src/index.ts", "export function each(then: (unit: string) => void, step = 1) {}\n")
    assert (agent.turn(), agent.stop()) == (None, None)
    agent.sh("touch units/dist/index.d.ts")
    assert places(agent.stop()) == ["main.tsx:4"]


def test_a_referenced_package_needs_no_rebuild(node_project):
    build = OPTIONS | {"composite": True, "rootDir": "src", "outDir": "dist"}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "units/package.json": '{"name": "units", "types": "dist/index.d.ts"}',
        "units/tsconfig.json": json.dumps({"compilerOptions": build, "include": ["src"]}),
        "units/src/index.ts": "export const kilo = 1000;\n",
    }
    agent = node_project(["units"], files, include=["main.tsx"], references=[{"path": "units"}])
    agent.sh("mkdir node_modules && ln -s ../units node_modules/units && tsc -b units")
    agent.turn()
    agent.append("units/src/index.ts", "export const mega = 1e6;\n")
    agent.write("main.tsx", 'export { mega } from "units";\nexport { giga } from "units";\n')
    told = agent.turn()
    assert (places(told), "rebuilt" in told.text, places(agent.stop())) == (["main.tsx:2"], False, ["main.tsx:2"])


def test_a_package_whose_own_tests_use_its_build_output(node_project):
    files = {
        ".gitignore": "node_modules\ndist\n",
        "units/package.json": '{"name": "units", "types": "dist/index.d.ts"}',
        "units/src/index.ts": "export const kilo = 1000;\n",
        "units/tests/tsconfig.json": "{}",
        "units/tests/kilo.ts": 'export { kilo } from "units";\n',
    }
    agent = node_project(["units"], files, include=["main.tsx"], references=[{"path": "units"}])
    agent.write("units/src/index.ts", "export const mega = 1e6;\n")
    assert "use units through units/dist/" in agent.turn().text
