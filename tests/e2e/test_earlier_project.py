"""Old and new stay exact when files are created, deleted or moved, because a copy of the earlier project is checked."""

import pytest

from passive_lsp.files import project_copy
from passive_lsp.system.state_dir import state_folder
from tests.support import samples
from tests.support.agent import places

USER = "from shop import price\n\nprice(1)\nold_mistake\n"
SHOP = {
    "pyproject.toml": "",
    "shop/__init__.py": "from shop.api import *\n",
    "shop/api.py": "from shop.impl import price as price\n",
    "shop/impl.py": "def price(net: int) -> int:\n    return net\n",
    "user.py": USER,
}


@pytest.mark.parametrize("server", ["ty", "pyrefly"])  # To pyright, the standard library comes first.
def test_a_new_file_that_shadows_a_library_module(project, server):
    files = {"pyproject.toml": "", "dice.py": "import colorsys\n\ncolorsys.rgb_to_hls(1, 1, 1)\nold_mistake\n"}
    agent = project(files).use(server, warm=False)
    agent.write("colorsys.py", "SEED = 1\n")
    assert agent.sees() == ["dice.py:3"]


@pytest.mark.parametrize("warm", [True, False])
def test_a_deletion_that_shows_only_through_a_star_import(project, warm):
    agent = project(SHOP).use("ty", warm=warm).warmed()
    agent.append("user.py", "# harmless\n")
    agent.sh("rm shop/api.py")
    assert agent.sees() == ["shop/__init__.py:1", "user.py:1"]


def test_a_new_stub_hides_a_name_of_its_module(project):
    agent = project(SHOP).use("ty", warm=False)
    agent.write("shop/impl.pyi", "def price(net: int, tax: int) -> int: ...\n")
    assert agent.sees() == ["user.py:3"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_a_renamed_package_brings_no_old_error_back(project, server):
    files = {"pyproject.toml": "", "shop/__init__.py": "", "shop/m.py": "K = b''\nlost\n"}
    agent = project(files | {"use.py": "from shop.m import K\n\nold: int = K\n"}).use(server, warm=False)
    agent.sh("mv shop store && perl -pi -e s/shop/store/ use.py")
    assert agent.sees() == []
    assert agent.stop() is None


def test_a_renamed_subproject_brings_no_old_error_back(project):
    agent = project({"api/ty.toml": "", "api/main.py": "print('some code')\nlost\n"}).use("ty", warm=False)
    agent.sh("mv api backend")
    assert agent.sees() == []


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_typescript_file_that_takes_the_place_of_a_folder(project, server):
    files = samples.TYPESCRIPT.files | {"keeper.ts": samples.TYPESCRIPT.files["keeper.ts"] + "export const a = lost;\n"}
    agent = project(files).use(server, warm=False)
    agent.write("zoo.ts", "export function ration() {}\n")
    assert agent.sees() == ["keeper.ts:3"]


@pytest.mark.parametrize("through", ["pth file", "import hook", "variable"])
def test_the_search_path_leads_to_the_copy_and_not_to_the_edited_package(project, monkeypatch, through):
    package = {"libs/a/shop/__init__.py": "from shop.gone import *\n", "libs/a/shop/gone.py": "X = 1\n"}
    agent = project({"ty.toml": "", **package, "use.py": "from shop import X\n\nprint(X, lost)\n"})
    packages = agent.make_venv()
    if through == "pth file":
        (packages / "shop.pth").write_text(f"{agent.root}/libs/a\n")
    elif through == "import hook":
        mapping = {"shop": f"{agent.root}/libs/a/shop"}
        (packages / "__editable___shop_0_finder.py").write_text(f"MAPPING: dict[str, str] = {mapping}\n")
    else:
        monkeypatch.setenv("PYTHONPATH", str(agent.root / "libs/a"))
    agent.use("ty", warm=False).sh("rm libs/a/shop/gone.py")
    assert agent.sees() == ["libs/a/shop/__init__.py:1", "use.py:1"]
    assert places(agent.stop()) == ["libs/a/shop/__init__.py:1", "use.py:1"]


def test_warnings_that_a_first_edit_kept_rustc_from_giving_stay_old(project):
    crate = {"Cargo.toml": samples.RUST.files["Cargo.toml"], "src/attic.rs": "fn forgotten() {}\n"}
    agent = project(crate | {"src/lib.rs": "pub mod attic;\npub const A: u8 = 1;\n"}).use("rust-analyzer", warm=False)
    agent.replace("src/lib.rs", "= 1", "= one")
    assert agent.sees() == ["src/lib.rs:2"]
    agent.replace("src/lib.rs", "= one", "= 2")
    assert agent.sees() == []
    assert agent.stop() is None


def test_warnings_behind_an_old_compile_error_are_not_called_new(project):
    crate = {"Cargo.toml": samples.RUST.files["Cargo.toml"], "src/attic.rs": "fn forgotten() {}\n"}
    agent = project(crate | {"src/lib.rs": "pub mod attic;\npub const A: u8 = one;\n"}).use("rust-analyzer").warmed()
    agent.replace("src/lib.rs", "= one", "= 1")
    assert agent.turn() is None
    assert agent.stop() is None


def test_without_a_copy_the_users_of_a_deleted_file_have_an_unknown_past(project, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_FILES", 2)
    agent = project(SHOP).use("ty", warm=False)
    agent.sh("rm shop/api.py")
    told = {f"{d.path}:{d.line}": d.maybe_old for d in agent.turn().diagnostics}
    assert told == {"shop/__init__.py:1": True, "user.py:1": True, "user.py:4": True}
    assert agent.stop() is None


CRATE = {
    "Cargo.toml": samples.RUST.files["Cargo.toml"],
    "src/lib.rs": "mod attic;\npub mod cart;\npub mod prices;\n",
    "src/attic.rs": "fn forgotten() {}\n",
    "src/prices.rs": "pub fn total() -> u8 {\n    1\n}\n",
    "src/cart.rs": "use crate::prices::total;\npub fn pay() -> u8 {\n    total()\n}\n",
}


def test_without_a_copy_a_file_that_was_seen_clean_can_hold_a_later_stop(project, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_FILES", 2)
    agent = project(CRATE).use("rust-analyzer", warm=False)
    agent.replace("src/prices.rs", "    1", "    2")
    assert agent.stop() is None
    agent.replace("src/prices.rs", "total()", "total(_tax: u8)")
    assert places(agent.stop()) == ["src/cart.rs:3"]


def test_without_a_copy_a_build_that_stopped_shows_no_file_to_be_clean(project, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_FILES", 2)
    old_error = {"src/bin/till.rs": "fn main() {\n    let _: u8 = true;\n}\n"}
    agent = project(CRATE | old_error).use("rust-analyzer", warm=False)
    agent.replace("src/prices.rs", "total()", "sum()")
    assert places(agent.turn()) == ["src/cart.rs:1"]
    agent.replace("src/prices.rs", "sum() -> u8 {\n    1", "total() -> u8 {\n    2")
    assert agent.stop() is None


def test_the_copy_leaves_the_project_alone_and_is_removed(project):
    agent = project(SHOP).use("ty", warm=False)
    agent.sh("rm shop/api.py")
    assert agent.sees()
    assert list((state_folder(agent.root) / "copies").iterdir())
    agent.close()
    assert not list((state_folder(agent.root) / "copies").iterdir())
    agent.sh('test "$(git status --porcelain --ignored)" = " D shop/api.py"')


def test_the_copy_of_a_crate_builds_in_a_folder_that_goes_with_it(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    crate = {
        "Cargo.toml": samples.RUST.files["Cargo.toml"],
        "src/lib.rs": "pub const A: u8 = 1;\npub const B: u8 = A;\n",
    }
    agent = project(crate).use("rust-analyzer", warm=False)
    agent.replace("src/lib.rs", "const A", "const C")
    assert agent.sees() == ["src/lib.rs:2"]
    copies = state_folder(agent.root) / "copies"
    assert list(copies.glob("*/cache/target/debug"))
    agent.close()
    assert not list(copies.iterdir())
    owners = (tmp_path / "cache").glob("passive-lsp/builds/*/workspace")
    assert [owner.read_text() for owner in owners] == [str(agent.root)]


def test_a_new_module_that_nothing_imported_needs_no_copy(project):
    agent = project(SHOP).use("ty", warm=False)
    agent.write("shop/discounts.py", "RATE = 1\n")
    agent.append("user.py", "from shop.discounts import NONE\n")
    assert agent.sees() == ["user.py:5"]
    assert not (state_folder(agent.root) / "copies").exists()
