"""Components and TypeScript files that import each other."""

import json

import pytest

from tests.support.agent import SERVERS, places

OPTIONS = {"strict": True, "noEmit": True, "skipLibCheck": True, "types": [], "paths": {"@/*": ["./src/*"]}}
OPTIONS |= {"module": "esnext", "target": "esnext", "moduleResolution": "bundler"}
BODY = 'import { total } from "./totals";\nconst due: number = total(1);\n</script>\n'
WIDTH = "export const width = (size: number) => size;\n</script>\n"
CARDS = {
    "vue": f'<script lang="ts">\n{WIDTH}<script setup lang="ts">\n{BODY}<template><p>{{{{ due }}}}</p></template>\n',
    "svelte": f'<script module lang="ts">\n{WIDTH}<script lang="ts">\n{BODY}<p>{{due}}</p>\n',
}


def shop(project, framework, packages):
    agent = project(
        {
            "package.json": '{"type": "module"}',
            "tsconfig.json": json.dumps({"compilerOptions": OPTIONS, "include": ["src/**/*"]}),
            "src/prices.ts": "export const price = (net: number) => net;\n",
            "src/totals.ts": 'import { price } from "./prices";\nexport const total = (net: number) => price(net);\n',
            f"src/Card.{framework}": CARDS[framework],
            "src/main.ts": "export {};\n",
        }
    )
    (agent.root / "node_modules").symlink_to(SERVERS / packages / "node_modules")
    return agent


def importing(framework):
    return f'import Card, {{ width }} from "./Card.{framework}";\nexport const parts = [Card, width(1)];\n'


@pytest.mark.parametrize("framework", CARDS)
def test_components_and_scripts_see_each_other(project, framework):
    agent, card = shop(project, framework, "components").start(warm=False), f"src/Card.{framework}"
    # No server runs yet, and the component reaches this module only through another.
    agent.replace("src/prices.ts", "=> net", "=> String(net)")
    agent.turn()
    assert places(agent.stop()) == [f"{card}:6"]
    agent.replace("src/prices.ts", "String(net)", "net")
    agent.write("src/main.ts", importing(framework))
    assert agent.sees() == []

    tools = agent.chat.tools
    assert f"{card}:6:21" in tools.references("src/totals.ts:2:total").text
    assert "src/main.ts:2:29" in tools.references(f"{card}:2:width").text
    assert tools.rename("src/totals.ts:2:total", "sum").data["changes"][0]["files"] == [card, "src/totals.ts"]
    assert tools.rename(f"{card}:2:width", "span").data["changes"][0]["files"] == [card, "src/main.ts"]

    agent.replace(card, "size: number", "size: number, gap: number")
    assert agent.sees() == ["src/main.ts:2"]
    agent.append(card, "<style>\n")
    assert any(place.startswith(card) for place in agent.sees())


@pytest.mark.parametrize("packages", ["ts5", "ts7"])
def test_without_the_component_s_server_there_is_a_notice_and_no_false_error(project, packages):
    agent = shop(project, "vue", packages).start().warmed()
    agent.write("src/main.ts", importing("vue") + 'export { default } from "@/Card.vue";\n')
    attachment = agent.turn()
    assert "cannot read .vue files" in attachment.text
    assert "vue-language-server is not installed" in attachment.text
    assert not attachment.diagnostics and agent.stop() is None
    assert (
        "Not searched, but holding this name: src/Card.vue" in agent.chat.tools.references("src/totals.ts:2:total").text
    )

    agent.append("src/main.ts", 'import A from "./Gone.vue";\nimport B from "@/Gone.vue";\nconst size: number = "";\n')
    agent.turn()
    assert places(agent.stop()) == ["src/main.ts:4", "src/main.ts:5", "src/main.ts:6"]


def test_a_component_is_checked_against_the_json_file_that_it_imports(project):
    card = '<script lang="ts">\nimport limits from "./limits.json";\n</script>\n<p>{limits.most}</p>\n'
    agent = shop(project, "svelte", "components")
    agent.write("src/Card.svelte", card)
    agent.write("src/limits.json", '{"most": 1}')
    agent.start(use=["svelteserver"]).warmed().write("src/limits.json", '{"max": 1}')
    assert agent.sees() == ["src/Card.svelte:4"]


def test_a_new_required_property_breaks_the_component_s_users_at_once(project):
    agent = shop(project, "vue", "components")
    agent.write("src/Card.vue", '<script setup lang="ts">\ndefineProps<{\n  title: string\n}>();\n</script>\n')
    page = '<script setup lang="ts">\nimport C from "./Card.vue";\n</script>\n<template><C title="" /></template>\n'
    agent.write("src/Page.vue", page)
    agent.start().warmed().replace("src/Card.vue", "}>", "  tone: string\n}>")
    assert agent.sees() == ["src/Page.vue:4"]


def test_what_svelte_s_server_generates_as_it_starts_is_no_edit(project, tmp_path_factory):
    agent, starts = shop(project, "svelte", "components"), tmp_path_factory.mktemp("log") / "starts"
    generator = f"""\
import fs from "node:fs";
fs.appendFileSync({json.dumps(str(starts))}, "started\\n");
fs.writeFileSync(new URL(".svelte-kit/ambient.d.ts", import.meta.url), `declare const at: ${{Date.now()}};`);
export default {{}};
"""
    agent.write("svelte.config.js", generator)
    agent.write(".svelte-kit/ambient.d.ts", "declare const at: 0;\n")
    agent.append(".gitignore", ".svelte-kit\n")
    agent.start(use=["svelteserver"]).warmed().replace("src/Card.svelte", "total(1)", "total()")
    assert agent.sees() == ["src/Card.svelte:6"]
    assert starts.read_text() == "started\n"  # An edit would have called for a second server, on a copy.


@pytest.mark.parametrize(("folder", "starts"), [(".vite-temp", 1), (".prisma", 2)])
def test_what_vite_writes_to_load_its_configuration_restarts_no_server(project, folder, starts):
    agent = project({"a.x": "", f"node_modules/{folder}/first.x": ""})
    agent.script(server={"toolchain": "node"}).warmed().append("a.x", "\n")
    agent.turn()
    agent.write(f"node_modules/{folder}/second.x", "")
    agent.append("a.x", "\n")
    agent.stop()
    assert len(agent.server.received("started")) == starts
