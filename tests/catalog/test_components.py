import json

import pytest

from passive_lsp.catalog.table import built_in
from passive_lsp.languages.node.components import FRAMEWORKS

TSSERVER, VUE = "typescript-language-server", "vue-language-server"
COMPILER = {"package.json": "{}", "node_modules/typescript/lib/tsserver.js": ""}


def with_vue(machine, version, at="."):
    """As pnpm installs it: the program is a script, and the plugin lies beside the server's real folder."""
    store = f"{at}/node_modules/.pnpm/server/node_modules/@vue"
    manifest = json.dumps({"version": version})
    machine.write({f"{store}/{name}/package.json": manifest for name in ("language-server", "typescript-plugin")})
    (machine.root / at / "node_modules/@vue").mkdir()
    (machine.root / at / "node_modules/@vue/language-server").symlink_to(machine.root / store / "language-server")
    return machine.install(VUE, folder=f"{at}/node_modules/.bin")


def plugins(machine, path="a.ts", **config):
    options = machine.resolved(path, **config).server.initialization_options
    return {plugin["name"]: plugin["languages"] for plugin in options.get("plugins", ())}


@pytest.mark.parametrize(
    ("version", "servers", "languages"), [("2.2.8", [VUE], []), ("3.0.0", [TSSERVER, VUE], ["vue"])]
)
def test_one_server_checks_the_types_of_a_vue_file(machine, version, servers, languages):
    with_vue(machine.install(TSSERVER).write(COMPILER), version)
    assert not machine.check_servers("A.vue", *servers).obstacles
    assert plugins(machine) == {"@vue/typescript-plugin": languages}


def test_a_plugin_in_one_package_of_a_monorepo_is_loaded(machine):
    machine.install(TSSERVER).write(COMPILER | {"pnpm-workspace.yaml": "", "apps/web/package.json": "{}"})
    with_vue(machine, "3.0.0", at="apps/web").check_servers("apps/web/A.vue", TSSERVER, f"{VUE}@apps/web")


def test_beside_typescript_7_vue_files_need_an_older_compiler(machine):
    with_vue(
        machine.install("tsc").write({"package.json": "{}", "node_modules/typescript/package.json": "{}"}), "3.0.0"
    )
    assert "types in components are not checked" in machine.check_servers("A.vue", VUE).obstacles[0]
    machine.install(TSSERVER, folder="../global/node_modules/server")
    machine.write({"../global/node_modules/typescript/lib/tsserver.js": ""})
    (machine.root / "../path" / TSSERVER).symlink_to(machine.root / "../global/node_modules/server" / TSSERVER)
    assert not machine.check_servers("A.vue", TSSERVER, VUE).obstacles
    machine.check_servers("a.ts", "tsc")


def test_plugins_that_the_user_lists_are_left_as_they_are(machine):
    with_vue(machine.install(TSSERVER).write(COMPILER), "3.0.0")
    entry = {"initialization_options": {"plugins": [{"name": "mine", "languages": []}]}}
    assert plugins(machine, servers={TSSERVER: entry}) == {"mine": []}


@pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda framework: framework.name)
def test_no_install_hint_changes_the_project_s_typescript(framework):
    hint = built_in()[framework.program].install
    assert "typescript" not in [word.partition("@")[0] for word in hint.split()]
