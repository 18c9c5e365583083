"""SvelteKit's generated types, which lag behind the routes until `svelte-kit sync` runs."""

import json
import os

import pytest

from tests.support.agent import places

OPTIONS = {"strict": True, "module": "preserve", "types": [], "lib": ["es5"], "rootDirs": [".", ".svelte-kit/types"]}
SHOP, TYPES = "src/routes/shop", ".svelte-kit/types/src/routes/shop"
LOAD = "export const load = () => ({ net: 1 });\n"
PAGE = 'import type { Data } from "./$types";\nimport { resolve } from "$app/paths";\ndeclare const data: Data;\n'


def generated(project, loader, server="tsc"):
    """*loader* is the module from which the types take the page's data."""
    files = {
        ".gitignore": "node_modules\n.svelte-kit\n",
        "package.json": "{}",
        "tsconfig.json": json.dumps({"compilerOptions": OPTIONS, "include": ["src", ".svelte-kit/*.ts"]}),
        f"{SHOP}/+page.server.ts": LOAD,
        f"{SHOP}/+page.ts": PAGE,
        f"{TYPES}/proxy+page.server.ts": LOAD,
        f"{TYPES}/$types.d.ts": f"export type Data = ReturnType<typeof import('{loader}').load>;\n",
        ".svelte-kit/paths.d.ts": 'declare module "$app/paths" { function resolve(route: "/shop"): string }\n',
    }
    return project(files).use(server).warmed()


@pytest.mark.parametrize("is_copied", [True, False])
def test_an_error_holds_no_stop_while_the_types_have_an_old_copy_of_the_loader(project, is_copied):
    agent = generated(project, "./proxy+page.server.js" if is_copied else f"../../../../../{SHOP}/+page.server.js")
    agent.replace(f"{SHOP}/+page.server.ts", "net: 1", "net: 1, tax: 2")
    agent.append(f"{SHOP}/+page.ts", "data.tax;\ndata.tip;\n")
    assert ("svelte-kit sync" in agent.turn().text) is is_copied
    if is_copied:
        assert agent.stop() is None
        agent.replace(f"{TYPES}/proxy+page.server.ts", "net: 1", "net: 1, tax: 2")
        os.utime(agent.root / TYPES / "$types.d.ts")
    assert places(agent.stop()) == [f"{SHOP}/+page.ts:5"]


def test_a_link_holds_no_stop_while_the_types_lack_a_route(project):
    agent = generated(project, "./proxy+page.server.js")
    agent.write("src/routes/team/+page.ts", "export const prerender = true;\n")
    agent.append(f"{SHOP}/+page.ts", 'resolve("/team");\n')
    assert "svelte-kit sync" in agent.turn().text
    assert agent.stop() is None
    agent.remove("src/routes/team")
    assert places(agent.stop()) == [f"{SHOP}/+page.ts:4"]


def test_a_loader_breaks_its_page_in_the_same_turn(project):
    agent = generated(project, f"../../../../../{SHOP}/+page.server.js", "typescript-language-server")
    agent.append(f"{SHOP}/+page.ts", "data.net;\n")
    assert agent.sees() == []
    agent.replace(f"{SHOP}/+page.server.ts", "net", "gross")
    assert agent.sees() == [f"{SHOP}/+page.ts:4"]
