"""A change to a file that git does not list reaches the servers, and is told by its effect on the project's files."""

import pytest

from tests.support import samples
from tests.support.agent import SERVERS, places

PYTHON_CHECKERS = ["ty", "pyright", "pyrefly"]
TYPESCRIPT_CHECKERS = ["tsc", "typescript-language-server"]
TSCONFIG = '{"compilerOptions": {"strict": true, "module": "nodenext", "noEmit": true, "types": []}}'
ONE, TWO = "def fee(net: int) -> int: ...\n", "def fee(net: int, tax: int) -> int: ...\n"
ONE_TS = "export declare function fee(net: number): number;\n"
TWO_TS = ONE_TS.replace("net: number", "net: number, tax: number")

warm_and_cold = pytest.mark.parametrize("warm", [True, False], ids=["warm", "cold"])


def python_user(module):
    return {"pyproject.toml": "", "till.py": f"from {module} import fee\n\nfee(1)\nold_mistake\n"}


def typescript_user(module):
    return {
        "package.json": "{}",
        "tsconfig.json": TSCONFIG,
        "till.ts": f'import {{ fee }} from "{module}";\n\nfee(1);\nold_mistake;\n',
    }


def breaks_and_mends(agent, path, broken, mended, place):
    agent.write(path, broken)
    assert agent.sees() == [place]
    agent.write(path, mended)
    turn = agent.turn()
    assert (places(turn), turn.fixed) == ([], 1)
    assert agent.stop() is None


@warm_and_cold
@pytest.mark.parametrize("server", PYTHON_CHECKERS)
def test_an_ignored_python_module(project, server, warm):
    agent = project(python_user("ignored_pb2") | {"ignored_pb2.py": ONE}).use(server, warm=warm).warmed()
    breaks_and_mends(agent, "ignored_pb2.py", TWO + "its_own_mistake\n", ONE, "till.py:3")


@pytest.mark.parametrize("inotify", [True, False])
def test_an_ignored_package_that_is_generated_for_the_first_time(project, inotify):
    agent = project({"ty.toml": "", "till.py": ""})
    agent.make_venv()
    agent.use("ty", inotify=inotify).warmed()
    agent.write("till.py", "from ignored.api.fees import fee\n\nfee(1)\n")
    assert agent.sees() == ["till.py:1"]
    agent.write("ignored/api/fees.py", TWO)
    assert agent.sees() == ["till.py:3"]
    agent.sh("rm -r ignored")
    assert agent.sees() == ["till.py:1"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_an_ignored_file_is_reported_on_once_it_is_named(project, server):
    agent = project({"pyproject.toml": "", "a.py": "", "ignored.py": "print(old_mistake)\n"}).use(server).warmed()
    agent.append("ignored.py", "print(new_mistake)\n")
    agent.chat.edited("ignored.py")
    assert agent.sees() == ["ignored.py:2"]


def test_an_ignored_go_file(project):
    files = {"go.mod": "module shop\n\ngo 1.21\n", "till.go": "package shop\n\nvar Total = Fee(1)\n"}
    one = "package shop\n\nfunc Fee(net int) int { return net }\n"
    agent = project(files | {"ignored.pb.go": one}).use("gopls").warmed()
    breaks_and_mends(agent, "ignored.pb.go", one.replace("net int", "net, tax int"), one, "till.go:3")


@warm_and_cold
@pytest.mark.parametrize("server", TYPESCRIPT_CHECKERS)
def test_a_package_that_is_used_through_its_ignored_build_output(project, server, warm):
    package = {
        "fees/package.json": '{"name": "fees", "types": "ignored/index.d.ts"}',
        "fees/ignored/index.d.ts": ONE_TS,
    }
    agent = project(typescript_user("fees") | package)
    own_node_modules(agent, server)
    agent.sh("ln -s ../fees node_modules/fees")
    agent.start(use=[server], warm=warm).warmed()
    agent.sh("rm -r fees/ignored")
    breaks_and_mends(agent, "fees/ignored/index.d.ts", TWO_TS, ONE_TS, "till.ts:3")


@pytest.mark.parametrize("server", TYPESCRIPT_CHECKERS)
def test_global_types_that_a_framework_generates(project, server):
    tsconfig = TSCONFIG[:-1] + ', "include": ["*.ts", ".ignored/types/**/*.ts"]}'
    files = {".gitignore": "node_modules\n.ignored\n", "package.json": "{}", "tsconfig.json": tsconfig}
    routes = 'type Page = "/";\ntype Api = "/api";\ntype Route = Page | Api;\n'
    files |= {".ignored/types/routes.d.ts": routes, "link.ts": 'export const home: Route = "/";\n'}
    agent = project(files).use(server).warmed()
    breaks_and_mends(agent, ".ignored/types/routes.d.ts", routes.replace('"/"', '"/home"'), routes, "link.ts:1")


@warm_and_cold
@pytest.mark.parametrize("server", TYPESCRIPT_CHECKERS)
def test_a_client_that_is_generated_into_node_modules(project, server, warm):
    agent = project(typescript_user("@orm/client"))
    own_node_modules(agent, server)
    agent.write("node_modules/@orm/client/index.d.ts", 'export * from "../../.orm/client/index.js";\n')
    agent.write("node_modules/.orm/client/index.d.ts", ONE_TS)
    agent.start(use=[server], warm=warm).warmed()
    breaks_and_mends(agent, "node_modules/.orm/client/index.d.ts", TWO_TS, ONE_TS, "till.ts:3")


@warm_and_cold
@pytest.mark.parametrize("server", PYTHON_CHECKERS)
def test_a_linked_folder_outside_the_project(project, server, warm):
    agent = project(python_user("common.fees") | {"../common/fees.py": ONE})
    agent.sh("ln -s ../common common && git add -A && git commit -qm link")
    agent.use(server, warm=warm).warmed()
    breaks_and_mends(agent, "../common/fees.py", TWO, ONE, "till.py:3")


def test_a_link_that_is_made_to_lead_elsewhere(project):
    agent = project(python_user("fees") | {"one.py": ONE, "two.py": TWO})
    agent.sh("ln -s one.py fees.py && git add -A && git commit -qm link")
    agent.use("ty").warmed().sh("ln -sf two.py fees.py")
    assert agent.sees() == ["till.py:3"]


@warm_and_cold
@pytest.mark.parametrize("server", PYTHON_CHECKERS)
def test_an_editable_package_outside_the_project(project, server, warm):
    agent = project(python_user("fees") | {"../library/src/fees/__init__.py": ONE})
    (agent.make_venv() / "fees.pth").write_text(f"{agent.root.parent}/library/src\n")
    agent.use(server, warm=warm).warmed()
    if (server, warm) != ("pyrefly", False):
        breaks_and_mends(agent, "../library/src/fees/__init__.py", TWO, ONE, "till.py:3")
        return
    # pyrefly cannot rewind a caller, and a copy of the project does not undo a change outside it.
    agent.write("../library/src/fees/__init__.py", TWO)
    assert [(d.line, d.maybe_old) for d in agent.turn().diagnostics] == [(3, True), (4, True)]
    assert agent.stop() is None


@pytest.mark.parametrize("server", TYPESCRIPT_CHECKERS)
def test_an_ignored_package_leads_to_the_earlier_text_of_a_deleted_file(project, server):
    package = {"fees/package.json": '{"types": "dist/index.d.ts"}', "fees/.gitignore": "dist\n", "rates.d.ts": ONE_TS}
    package["fees/dist/index.d.ts"] = 'export * from "../../rates.js";\n'
    agent = project(typescript_user("fees") | package)
    own_node_modules(agent, server)
    agent.sh("ln -s ../fees node_modules/fees")
    agent.start(use=[server], warm=False).sh("rm rates.d.ts")
    assert places(agent.stop()) == ["till.ts:1"]


def test_a_file_that_rust_includes(project):
    library = 'pub const LIMIT: u8 = include!("limit.txt");\npub const TWICE: u8 = LIMIT * 2;\n'
    files = {"Cargo.toml": samples.RUST.files["Cargo.toml"], "src/lib.rs": library, "src/limit.txt": "1"}
    breaks_and_mends(project(files).use("rust-analyzer").warmed(), "src/limit.txt", "200", "2", "src/lib.rs:2")


def test_a_build_script_that_writes_into_the_project_at_every_check(project):
    script = """fn main() {
        println!("cargo:rerun-if-changed=missing");
        std::fs::write("built-at.txt", format!("{:?}", std::time::SystemTime::now())).unwrap();
    }"""
    files = {"Cargo.toml": samples.RUST.files["Cargo.toml"], "build.rs": script, "src/lib.rs": "pub const A: u8 = 1;\n"}
    agent = project(files).use("rust-analyzer").warmed()
    agent.replace("src/lib.rs", "1", "one")
    assert agent.sees() == ["src/lib.rs:1"]


def own_node_modules(agent, server):
    """The shared one must not be written to."""
    shared = SERVERS / {"tsc": "ts7", "typescript-language-server": "ts5"}[server] / "node_modules"
    agent.sh(f"mkdir node_modules && ln -s {shared}/* {shared}/.bin node_modules")
