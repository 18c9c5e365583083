"""ESLint and oxlint, on components and with rules that need other files' types."""

import json

import pytest

from tests.support.agent import SERVERS, places

LIST = '<script setup>\nconst sizes = [1];\n</script>\n<template><p v-for="s in sizes" :key="s" /></template>\n'
TYPED_RULES = """\
import ts from "typescript-eslint";
const languageOptions = { parser: ts.parser, parserOptions: { %s } };
const rules = { "ts/no-unsafe-call": "error" };
export default [{ files: ["src/*.ts"], plugins: { ts: ts.plugin }, languageOptions, rules }];
"""


def linted(project, files, linter="eslint"):
    agent = project({"package.json": '{"type": "module"}', **files})
    (agent.root / "node_modules").symlink_to(SERVERS / "linters/node_modules")
    return agent.start(use=[linter]).warmed()


def test_eslint_checks_components(project):
    config = 'import vue from "eslint-plugin-vue";\nexport default vue.configs["flat/essential"];\n'
    agent = linted(project, {"eslint.config.js": config, "OrderList.vue": LIST})
    agent.replace("OrderList.vue", ' :key="s"', "")
    assert set(agent.sees()) == {"OrderList.vue:4"}
    assert set(places(agent.stop())) == {"OrderList.vue:4"}
    agent.replace("OrderList.vue", "[1]", "[1")
    assert "Parsing error" in agent.turn().text


def test_oxlint_checks_components(project):
    agent = linted(project, {".oxlintrc.json": '{"rules": {"no-debugger": "error"}}', "OrderList.vue": LIST}, "oxlint")
    agent.replace("OrderList.vue", "</script>", "debugger;\n</script>")
    assert agent.sees() == ["OrderList.vue:3"]


@pytest.mark.parametrize("config", [{"eslint.config.js": "export default [{}];\n"}, {".eslintrc.json": "{}"}])
def test_eslint_says_nothing_of_components_that_it_is_not_set_up_for(project, config, monkeypatch):
    monkeypatch.setenv("ESLINT_USE_FLAT_CONFIG", str("eslint.config.js" in config).lower())
    agent = linted(project, {**config, "main.js": ""})
    agent.write("OrderList.vue", LIST)
    agent.write("main.js", ")\n")
    assert agent.sees() == ["main.js:1"]


@pytest.mark.parametrize("option", ["projectService: true", "project: true"])
def test_a_finding_goes_when_another_file_mends_it(project, option):
    compiler = {"compilerOptions": {"strict": True, "types": [], "lib": ["es5"]}, "include": ["src"]}
    files = {"src/cart.ts": 'import * as prices from "./prices";\n', "src/prices.ts": "export {};\n"}
    agent = linted(project, {"eslint.config.js": TYPED_RULES % option, "tsconfig.json": json.dumps(compiler), **files})
    agent.append("src/cart.ts", "prices.net();\n")
    assert agent.sees() == ["src/cart.ts:2"]
    agent.append("src/prices.ts", "export function net() {}\n")
    assert agent.turn().fixed and agent.stop() is None

    # The caller is linted first, when ESLint still has the other file's earlier text.
    agent.append("src/cart.ts", "prices.gross();\n")
    agent.append("src/prices.ts", "export function gross() {}\n")
    assert agent.sees() == []

    agent.append("src/cart.ts", 'import { tax } from "./taxes";\ntax();\n')
    assert agent.sees() == ["src/cart.ts:5"]
    agent.write("src/taxes.ts", "export function tax() {}\n")
    assert agent.turn().fixed and agent.stop() is None
