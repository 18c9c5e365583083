"""An edited file that the project's checks leave out is named once, with the cause."""

import json
import os
import subprocess

import pytest

from tests.support.agent import PATIENCE, eventually, places

pytestmark = pytest.mark.real

TYPESCRIPT = pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
MODULE = {"go.mod": "module zoo\n\ngo 1.22\n", "zoo.go": "package zoo\n\nfunc Feed() {}\n"}
MANIFEST = '[package]\nname = "zoo"\nversion = "0.1.0"\nedition = "2021"\n'


def named(agent):
    """The causes that the next turn gives, by file. It may tell no problem."""
    attachment = agent.turn()
    assert places(attachment) == [], attachment.text
    return {item.path: item.reason for item in attachment.unchecked} if attachment else {}


def test_go_files_that_the_build_leaves_out(project):
    agent = project(MODULE).use("gopls").warmed()
    agent.write("night.go", "\ufeff//go:build night\r\n\r\npackage zoo\r\n\r\nvar _ = owl\r\n")
    agent.write("day.go", "//go:build !night\n\npackage zoo\n")
    agent.write("testdata/cage.go", "package cage\n\nvar _ = lion\n")
    agent.write("gen.go", "//go:build ignore\n\npackage main\n\nfunc main() { helper() }\n")
    causes = named(agent)
    assert causes.keys() == {"night.go", "gen.go", "testdata/cage.go"}
    assert "`night`" in causes["night.go"]
    agent.append("night.go", "var _ = bat\r\n")
    assert named(agent) == {}
    agent.write("night.go", "package zoo\n\nvar _ = owl\n")
    assert agent.sees() == ["night.go:3"]
    assert [item.path for item in agent.chat.unchecked()] == ["gen.go", "testdata/cage.go"]


def test_a_go_file_for_another_system_is_checked_but_holds_no_stop(project):
    files = {
        "gate_unix.go": "//go:build unix\n\npackage zoo\n\nvar gate = 1\n",
        "use.go": "package zoo\n\nvar _ = gate\n",
    }
    agent = project(MODULE | files).use("gopls").warmed()
    agent.write("gate_windows.go", "package zoo\n\nvar _ = latch\n")
    assert places(agent.turn()) == ["gate_windows.go:3"]
    assert agent.stop() is None


def test_cgo_definitions_follow_the_go_file_and_its_header(project, monkeypatch):
    monkeypatch.setenv("CGO_ENABLED", "1")
    monkeypatch.setenv("CC", "gcc")
    files = {
        "pump.go": 'package zoo\n\n// #include "pump.h"\nimport "C"\n\nvar _ = C.LOW\n',
        "pump.h": "enum { LOW, HIGH };\n",
    }
    agent = project(MODULE | files).use("gopls").warmed()
    agent.append("pump.go", "var _ = C.HIGH\n")
    assert agent.sees() == []
    agent.append("pump.go", "var _ = C.FLOOD\n")
    assert places(agent.turn())
    agent.replace("pump.h", "HIGH", "HIGH, FLOOD")
    assert agent.turn().fixed
    assert agent.stop() is None


def test_an_embedded_file_comes_and_goes(project):
    agent = project(MODULE).use("gopls").warmed()
    agent.write("sign.go", 'package zoo\n\nimport _ "embed"\n\n//go:embed signs/gate.txt\nvar Sign string\n')
    assert places(agent.turn()) == ["sign.go:5"]
    agent.write("signs/gate.txt", "Welcome\n")
    assert agent.turn().fixed == 1
    agent.sh("rm signs/gate.txt")
    assert places(agent.turn()) == ["sign.go:5"]


def test_rust_files_that_cargo_does_not_build(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    abandoned = tmp_path / "cache/passive-lsp/builds/abandoned"
    (abandoned / "target").mkdir(parents=True)
    (abandoned / "workspace").write_text(str(tmp_path / "gone"))
    library = (
        '#[cfg(feature = "night")]\npub mod owls;\npub mod bats;\n'
        '#[cfg(feature = "night")]\npub fn dusk() -> u8 { 1 }\n#[cfg(feature = "day")]\npub fn dawn() -> u8 { 2 }\n'
    )
    files = {"src/lib.rs": library, "src/owls.rs": "", "src/bats.rs": '#![cfg(feature = "night")]\n'}
    features = '[features]\ndefault = ["day"]\nday = []\nnight = []\n'
    agent = project({"Cargo.toml": MANIFEST + features, **files}).use("rust-analyzer").warmed()
    agent.replace("src/lib.rs", "2", "3")
    agent.write("examples/tour.rs", "fn main() {}\n")
    assert named(agent) == {}
    agent.write("src/moles.rs", "")
    for name in ("owls", "bats", "moles"):
        agent.append(f"src/{name}.rs", "pub const LEGS: u8 = many;\n")
    agent.replace("src/lib.rs", "1", "late")
    assert named(agent).keys() == {"src/owls.rs", "src/bats.rs", "src/moles.rs", "src/lib.rs"}
    agent.append("src/lib.rs", "pub const KEEPERS: u8 = few;\n")
    assert agent.sees() == ["src/lib.rs:8"]
    agent.write("src/moles.rs", "pub const LEGS: u8 = 4;\n")
    assert named(agent) == {}
    agent.write("src/lib.rs", library + "pub mod moles;\n")
    assert named(agent) == {}
    assert {item.path for item in agent.chat.unchecked()} == {"src/owls.rs", "src/bats.rs"}
    eventually(lambda: not abandoned.exists())


def test_a_build_script_follows_its_input_and_blocks_no_other_cargo(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    gate, waiting = tmp_path / "gate", tmp_path / "waiting"
    script = f"""use std::{{env, fs}};
    fn main() {{
        println!("cargo:rerun-if-changed=animal.txt");
        while env::var("BY_AGENT").is_err() && fs::metadata({json.dumps(str(gate))}).is_ok() {{
            fs::write({json.dumps(str(waiting))}, "").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(20));
        }}
        let code = format!("pub struct {{}};", fs::read_to_string("animal.txt").unwrap());
        fs::write(env::var("OUT_DIR").unwrap() + "/animal.rs", code).unwrap();
    }}"""
    library = 'include!(concat!(env!("OUT_DIR"), "/animal.rs"));\npub type Star = Lion;\n'
    files = {"Cargo.toml": MANIFEST, "build.rs": script, "animal.txt": "Lion", "src/lib.rs": library}
    agent = project(files).use("rust-analyzer").warmed()
    gate.touch()
    try:
        agent.write("animal.txt", "Tiger")
        agent.turn(wait=0)
        eventually(waiting.exists, PATIENCE)
        assert not (agent.root / "target").exists()
        variables = os.environ | {"BY_AGENT": "1"}
        command = ["cargo", "check", "--offline"]
        own = subprocess.run(command, cwd=agent.root, env=variables, capture_output=True, timeout=60, check=False)
    finally:
        gate.unlink()
    assert b"Lion" in own.stderr
    assert agent.sees() == ["src/lib.rs:2"]
    agent.write("animal.txt", "Lion")
    assert agent.turn().fixed == 1


@TYPESCRIPT
def test_a_file_outside_every_tsconfig(project, server):
    files = {"package.json": "{}", "tsconfig.json": '{"include": ["src"]}', "src/zoo.ts": "export {};\n"}
    agent = project(files).use(server).warmed()
    agent.write("tools/feed.ts", "export const hay = 1;\n")
    assert "tsconfig.json" in named(agent)["tools/feed.ts"]
    tools = agent.chat.tools
    for answer in (tools.check(["src", "tools"]), tools.check(since="HEAD")):
        assert not answer.text.startswith("No ")
        assert ([item["path"] for item in answer.data["skipped"]], answer.status) == (["tools/feed.ts"], 0)
    agent.write("src/zoo.ts", 'export { hay } from "../tools/feed";\n')
    agent.append("tools/feed.ts", "straw;\n")
    assert agent.sees() == ["tools/feed.ts:2"]


@TYPESCRIPT
def test_without_a_tsconfig_only_what_no_option_mends_holds_a_stop(project, server):
    agent = project({"package.json": "{}", "zoo.ts": "export {};\n"}).use(server).warmed()
    sound = (
        'import fs from "node:fs";\nexport const feed = (hay) => [fs, hay, process.pid, __dirname];\nawait feed(1);\n'
    )
    agent.write("zoo.ts", sound)
    assert named(agent) == {}
    agent.append("zoo.ts", 'export const legs: number = "four";\n')
    assert agent.sees() == ["zoo.ts:4"]
    assert agent.stop() is None
    agent.append("zoo.ts", 'export { lion } from "./lion";\nfeed(straw);\n')
    assert places(agent.stop()) == ["zoo.ts:5", "zoo.ts:6"]


@TYPESCRIPT
def test_plain_javascript_is_named_only_for_an_undeclared_name(project, server):
    agent = project({"package.json": "{}", "zoo.js": "\n"}).use(server).warmed()
    sound = "#!/usr/bin/env node\n/* global keeper */\n/** @type {Cage} */\nconst cage = {};\n"
    agent.write("zoo.js", sound + "cage.at = [__dirname, process.pid, keeper, Buffer];\n")
    assert named(agent) == {}
    agent.append("zoo.js", "console.log(lion);\n")
    assert "`lion`" in named(agent)["zoo.js"]
    assert agent.stop() is None
    agent.append("zoo.js", "function lion() {}\n")
    assert named(agent) == {}
    assert agent.chat.unchecked() == []


def test_a_python_file_that_pyright_is_told_to_leave_out(project):
    agent = project({"pyrightconfig.json": '{"exclude": ["attic"]}', "attic/old.py": "", "zoo.py": ""}).start().warmed()
    agent.write("attic/old.py", "print(dodo)\n")
    agent.write("zoo.py", "print(1)\n")
    assert named(agent) == {"attic/old.py": "the checker's own configuration leaves it out"}
    agent.append("attic/old.py", "print(moa)\n")
    assert named(agent) == {}
    assert agent.stop() is None
    answer = agent.chat.tools.check(since="HEAD")
    assert (answer.text.partition(":")[0], answer.status) == ("Incomplete", 0)


@pytest.mark.parametrize("settings", [{"pyrightconfig.json": "{}"}, {"pyrefly.toml": ""}], ids=["pyright", "pyrefly"])
def test_a_python_file_in_a_hidden_folder_that_the_checkers_command_passes_over(project, settings):
    agent = project(settings | {"zoo.py": ""}).start().warmed()
    agent.write(".github/tally.py", "print(dodo)\n")
    assert named(agent).keys() == {".github/tally.py"}
    assert agent.stop() is None


@TYPESCRIPT
def test_a_nested_package_is_checked_under_the_tsconfig_above_it(project, server):
    files = {"package.json": "{}", "tsconfig.json": '{"compilerOptions": {"strict": true}}', "pond/package.json": "{}"}
    agent = project(files | {"zoo.ts": "export {};\n"}).use(server).warmed()
    agent.write("pond/duck.ts", "export const feed = (crumbs) => crumbs;\n")
    assert agent.sees() == ["pond/duck.ts:1"]


@pytest.mark.parametrize("last", ["print(2", "print(2))", "print([2"])
def test_a_bracket_at_the_end_does_not_make_a_file_look_left_out(project, last):
    agent = project({"ty.toml": "", "zoo.py": ""}).start(warm=False)
    agent.write("zoo.py", f"{last}\n")
    told = agent.turn()
    assert told.diagnostics
    assert not told.unchecked
