"""A tiny project for each server, and the edits to make in it."""

from attrs import evolve, field, frozen

from tests.conformance import projects


@frozen(kw_only=True)
class Case:
    language: str
    path: str
    """The file that is edited."""
    clean: str
    mistake: str
    """Appended to the clean text, to break it."""
    harmless: str
    """Put at the top, which moves every line."""
    files: dict[str, str] = field(factory=dict)
    caller: tuple[str, str, str, str] | None = None
    """A library, a text in it, the replacement, and the unopened file that this breaks."""
    package: str = ""
    """The pinned package that tells the version, where `--version` does not."""
    node_modules: str = ""
    """The installed part whose packages the project has."""
    programs: str = ""
    """An installed part whose programs come first on PATH."""
    beside: tuple[str, ...] = ()
    """Other servers that do part of its work."""


def _from_sample(language, sample, **fields):
    return Case(
        language=language,
        path=sample.legacy,
        clean="".join(sample.files[sample.legacy].splitlines(keepends=True)[:-1]),
        mistake=sample.twin,
        harmless=sample.comment,
        files=sample.files,
        caller=(sample.library, *sample.widen, sample.caller.partition(":")[0]),
        **fields,
    )


def _case(language, path, clean, mistake, harmless="\n", **fields):
    return Case(language=language, path=path, clean=clean, mistake=mistake, harmless=harmless, **fields)


_WEB = "conformance/web_project"
_EXTRACTED = "vscode-langservers-extracted"
_PYTHON = _from_sample("Python", projects.PYTHON)
_TYPESCRIPT = _from_sample("TypeScript", projects.TYPESCRIPT)
_TOML = _case("TOML", "zoo.toml", 'name = "zoo"\n', "size = = 1\n", "# top\n")
_COMPONENTS = {
    "package.json": '{"name": "zoo", "type": "module"}\n',
    "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "module": "esnext", "target": "esnext", '
    '"moduleResolution": "bundler", "skipLibCheck": true, "jsx": "preserve"}}\n',
}


def _linter(files, **fields):
    files = {"package.json": _COMPONENTS["package.json"], **files}
    clean = "export const size = 1;\n"
    return _case("JavaScript", "zoo.js", clean, "debugger;\n", "// top\n", files=files, node_modules=_WEB, **fields)


def _component(language, path, clean, mistake, package):
    """A second component, which nobody opens, calls a method in a TypeScript file."""
    keeper = path.replace("Zoo", "Keeper")
    files = _COMPONENTS | {"feed.ts": _FEEDER, keeper: clean}
    caller = ("feed.ts", "kilos: number", "kilos: number, days: number", keeper)
    return _case(language, path, clean, mistake, files=files, caller=caller, node_modules=_WEB, package=package)


_FEEDER = "export class Feeder {\n  ration(kilos: number) {\n    return kilos / 10;\n  }\n}\n"
_CALL = 'import { Feeder } from "./feed";\nconst lunch = new Feeder().ration(80);\n'
_VUE = _component(
    "Vue",
    "Zoo.vue",
    f'<script setup lang="ts">\n{_CALL}</script>\n',
    "<template>{{ nowhere }}</template>\n",
    "@vue/language-server",
)


CASES = {
    "ty": _PYTHON,
    "pyright": evolve(_PYTHON, package="pyright"),
    "basedpyright": evolve(_PYTHON, package="basedpyright"),
    "pyrefly": _PYTHON,
    "mypy": _PYTHON,
    "zuban": evolve(_PYTHON, package="zuban"),
    "ruff": evolve(_PYTHON, caller=None),
    "pylsp": evolve(_PYTHON, caller=None),
    "tsc": evolve(_TYPESCRIPT, node_modules="ts7"),
    "typescript-language-server": evolve(_TYPESCRIPT, node_modules="ts5"),
    "deno": evolve(_TYPESCRIPT, files=projects.DENO),
    "gopls": _from_sample("Go", projects.GO, package="gopls"),
    "go": _from_sample("Go", projects.GO, package="go-nocgo"),
    "rust-analyzer": _from_sample("Rust", projects.RUST),
    "cargo": _from_sample("Rust", projects.RUST),
    "clangd": _from_sample("C++", projects.CPP),
    "vscode-json-language-server": _case("JSON", "zoo.json", '{"size": 1}\n', "]\n", package=_EXTRACTED),
    "vscode-css-language-server": _case("CSS", "zoo.css", "a { color: red; }\n", "b { color }\n", package=_EXTRACTED),
    "vscode-html-language-server": _case(
        "HTML", "zoo.html", "<p>Zoo</p>\n", "<style>b { color }</style>\n", package=_EXTRACTED
    ),
    "yaml-language-server": _case("YAML", "zoo.yaml", "size: 1\n", "size: 2\n", package="yaml-language-server"),
    "tombi": _TOML,
    "taplo": _TOML,
    "rumdl": _case(
        "Markdown", "zoo.md", "# Zoo\n", "\n### Deep\n", "<!-- top -->\n\n", files={".rumdl.toml": "[global]\n"}
    ),
    "marksman": _case(
        "Markdown",
        "zoo.md",
        "# Zoo\n",
        "\n[[nowhere]]\n",
        files={".marksman.toml": "", "feed.md": "# Feed\n\n## Ration\n", "keeper.md": "# Keeper\n\n[[feed#ration]]\n"},
        caller=("feed.md", "Ration", "Portion", "keeper.md"),
        package="marksman",
    ),
    "docker-langserver": _case(
        "Dockerfile", "Dockerfile", "FROM scratch\n", "FORM x\n", package="dockerfile-language-server-nodejs"
    ),
    "prisma-language-server": _case(
        "Prisma",
        "schema.prisma",
        'datasource db {\n  provider = "sqlite"\n}\n',
        "model Pen {\n  id Nowhere @id\n}\n",
        package="@prisma/language-server",
    ),
    "bash-language-server": _case(
        "shell", "zoo.sh", "# shellcheck shell=bash\necho zoo\n", 'echo "$nowhere"\n', package="bash-language-server"
    ),
    "eslint": _linter(
        {"eslint.config.js": 'export default [{ rules: { "no-debugger": "error" } }];\n'}, package=_EXTRACTED
    ),
    "biome": _linter({"biome.json": "{}\n"}),
    "oxlint": _linter({".oxlintrc.json": "{}\n"}),
    "vue-language-server": evolve(
        _VUE, node_modules="components", programs="components/node_modules/.bin", beside=("typescript-language-server",)
    ),
    "vue-language-server@2y": evolve(_VUE, programs=f"{_WEB}/node_modules/.bin"),
    "svelteserver": _component(
        "Svelte",
        "Zoo.svelte",
        f'<script lang="ts">\n{_CALL}</script>\n<p>{{lunch}}</p>\n',
        "<p>{nowhere}</p>\n",
        "svelte-language-server",
    ),
    "astro-ls": _component(
        "Astro", "Zoo.astro", f"---\n{_CALL}---\n<p>{{lunch}}</p>\n", "<p>{nowhere}</p>\n", "@astrojs/language-server"
    ),
    "lua-language-server": _case(
        "Lua",
        "zoo.lua",
        "print(1)\n",
        "print(nowhere)\n",
        files={
            ".luarc.json": "{}\n",
            "zoo/feed.lua": "---@class Feeder\nlocal Feeder = {}\n\n---@param weight number\n"
            "function Feeder:ration(weight)\n  return weight / 10\nend\n\nreturn Feeder\n",
            "staff/keeper.lua": 'local feeder = require("zoo.feed")\n\nreturn feeder:ration(80)\n',
        },
        caller=(
            "zoo/feed.lua",
            "function Feeder:ration(weight)",
            "---@param age number\nfunction Feeder:ration(weight, age)",
            "staff/keeper.lua",
        ),
        package="lua-language-server",
    ),
    "intelephense": _case(
        "PHP",
        "zoo.php",
        "<?php\necho 1;\n",
        "nowhere();\n",
        files=projects.PHP,
        caller=("src/Feed/Feeder.php", "): int { return", ", int $age): int { return $age +", "src/Staff/Keeper.php"),
        package="intelephense",
    ),
    "fortls": _case(
        "Fortran", "zoo.f90", "module zoo\nend module\n", "module pen\ninteger :: a\ninteger :: a\nend module\n"
    ),
    "gleam": _case(
        "Gleam",
        "src/zoo.gleam",
        "pub fn size() {\n  1\n}\n",
        "pub fn broken() {\n  nowhere\n}\n",
        files={
            "gleam.toml": 'name = "zoo"\nversion = "1.0.0"\ntarget = "javascript"\n',
            "src/zoo/feed.gleam": "pub fn ration(weight: Int) {\n  weight / 10\n}\n",
            "src/staff/keeper.gleam": "import zoo/feed\n\npub fn lunch() {\n  feed.ration(80)\n}\n",
        },
        caller=("src/zoo/feed.gleam", "weight: Int", "weight: Int, _age: Int", "src/staff/keeper.gleam"),
    ),
    "jdtls": _case(
        "Java",
        "staff/src/main/java/staff/Zoo.java",
        "package staff;\n\nclass Zoo { feed.Feeder feeder; }\n",
        'class Pen { int size = "wide"; }\n',
        files=projects.JAVA,
        caller=(
            *("feed/src/main/java/feed/Feeder.java", "int weight", "int weight, int age"),
            "staff/src/main/java/staff/Keeper.java",
        ),
        package="jdtls",
    ),
    "kotlin-language-server": _case(
        "Kotlin",
        "Zoo.kt",
        "class Zoo(val feeder: feed.Feeder)\n",
        'val size: Int = "wide"\n',
        files=projects.KOTLIN,
        caller=("feed/Feeder.kt", "Int): Int =", "Int, age: Int): Int = age +", "staff/Keeper.kt"),
        package="kotlin-language-server",
    ),
    "dart": _case(
        "Dart",
        "lib/zoo.dart",
        "int size() => 1;\n",
        "int broken() => nowhere;\n",
        files={
            "pubspec.yaml": "name: zoo\nenvironment:\n  sdk: ^3.0.0\n",
            "lib/feed.dart": "class Feeder {\n  int ration(int weight) => weight;\n}\n",
            "lib/keeper.dart": "import 'feed.dart';\n\nclass Keeper {\n  int lunch(Feeder it) => it.ration(80);\n}\n",
        },
        caller=("lib/feed.dart", "int weight) =>", "int weight, int age) => age +", "lib/keeper.dart"),
    ),
    "r-languageserver": _case(
        "R", "zoo.R", "size <- 1\n", "pen <- )\n", "# top\n", files={"zoo.Rproj": ""}, package="r-languageserver"
    ),
    "buf": _case(
        "Protobuf",
        "zoo/v1/zoo.proto",
        'syntax = "proto3";\n\npackage zoo.v1;\n',
        "message Pen {\n  Nowhere size = 1;\n}\n",
        "// top\n",
        files={
            "buf.yaml": "version: v2\n",
            "feed/v1/feed.proto": 'syntax = "proto3";\n\npackage feed.v1;\n\nmessage Ration {}\n',
            "staff/v1/keeper.proto": 'syntax = "proto3";\n\npackage staff.v1;\n\nimport "feed/v1/feed.proto";\n\n'
            "message Keeper {\n  feed.v1.Ration lunch = 1;\n}\n",
        },
        caller=("feed/v1/feed.proto", "Ration", "Portion", "staff/v1/keeper.proto"),
    ),
    "graphql-lsp": _case(
        "GraphQL",
        "zoo.graphql",
        "query Size {\n  size\n}\n",
        "query Broken {\n  nowhere\n}\n",
        files={
            ".graphqlrc.yml": "schema: schema.graphql\ndocuments: zoo.graphql\n",
            "schema.graphql": "type Query {\n  size: Int\n}\n",
        },
        package="graphql-language-service-cli",
    ),
    "dotnet": _case(
        "C#",
        "Zoo.cs",
        "class Zoo { int Size() => 1; }\n",
        "class Pen { int Size() => nowhere; }\n",
        files={
            "Zoo.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
            "<TargetFramework>net10.0</TargetFramework></PropertyGroup></Project>\n",
            "Feed.cs": "class Feed { public static int Ration(int weight) => weight; }\n",
            "Keeper.cs": "class Keeper { int Lunch() => Feed.Ration(80); }\n",
        },
        caller=("Feed.cs", "int weight", "int weight, int age", "Keeper.cs"),
    ),
    "sqruff": _case(
        "SQL",
        "zoo.sql",
        "SELECT size FROM zoo;\n",
        "SELECT size from pen;\n",
        "-- top\n",
        files={".sqruff": "[sqruff]\ndialect = ansi\n"},
    ),
}

# Projects lock their tools, so releases about one and two years old are run too. Such a case is named `entry@age`.
for _age, _part in {"1y": "conformance/one_year_old", "2y": "conformance/two_years_old"}.items():
    CASES |= {
        f"pyright@{_age}": evolve(CASES["pyright"], programs=f"{_part}/node_modules/.bin"),
        f"ruff@{_age}": evolve(CASES["ruff"], programs=f"{_part}/bin"),
        f"typescript-language-server@{_age}": evolve(CASES["typescript-language-server"], node_modules=_part),
    }


def entry_of(name):
    """The entry of the server table that a case runs."""
    return name.partition("@")[0]
