"""TypeScript projects and frameworks, from their source releases and official scaffolds."""

import json
import os
import re
import shutil
from pathlib import Path

from attrs import evolve

from tests.benchmarks.common import downloads
from tests.benchmarks.common.judge import Finding
from tests.benchmarks.common.shell import digest, made_once, run
from tests.benchmarks.field.project import Check, Project, Replacement, matching
from tests.support.install_servers import CACHE

_NODE = CACHE / "node22"
# A scaffold has no lock file, so its versions are pinned by a date.
_PINNED = ("--before=2026-12-28", "--no-audit", "--no-fund")
_GLOBAL_PACKAGES = (
    *("@vue/language-server@3.3.14", "typescript@6.0.3"),
    *("svelte-language-server@0.18.4", "typescript-svelte-plugin@0.3.53"),
)
_COMPILER_ERRORS = matching(r"^(?P<path>\S+)\((?P<line>\d+),\d+\): error TS(?P<code>\d+): (?P<message>.*)$")
_BIOME_FINDINGS = matching(
    r"^::(?P<severity>error|warning) title=(?P<code>[^,]*),"
    r"file=(?P<path>[^,]+),line=(?P<line>\d+)[^:]*::(?P<message>.*)$"
)


def node(*command, cwd=None, **variables):
    return run(*command, cwd=cwd, env=os.environ | variables | {"PATH": f"{_NODE}{os.pathsep}{os.environ['PATH']}"})


def environment(root):
    """No project installs its framework's server, so those are where `npm install -g` puts them."""

    def install(folder):
        node("npm", "install", "--global", "--prefix", folder, *_PINNED, *_GLOBAL_PACKAGES)

    servers = made_once(f"downloads/npm-global-{digest(_GLOBAL_PACKAGES)}", install)
    return {"PATH": f"{servers / 'bin'}{os.pathsep}{_NODE}"}


# The options that are added to a project's commands change only how the findings are printed. `--fix` is left out.


def compiler(command):
    def skipped(output, root):
        configurations = re.findall(r"Skipping build of project '(.*?)'", output)
        files = (file for path in configurations for file in (root / path).parent.glob("src/**/*.ts"))
        return [file.relative_to(root).as_posix() for file in files]

    return Check(f"node_modules/.bin/{command} --pretty false", _COMPILER_ERRORS, skipped, checks_types=True)


def eslint(arguments):
    def read(output, root):
        files = json.loads(next(line for line in output.splitlines() if line.startswith("[{")))
        least = 1 if "--max-warnings 0" in arguments else 2
        return [
            Finding(
                *(Path(file["filePath"]).relative_to(root).as_posix(), one["line"], 1),
                *("error" if one["severity"] >= least else "warning", one["ruleId"] or "", one["message"]),
            )
            for file in files
            for one in file["messages"]
        ]

    return Check(f"node_modules/.bin/eslint {arguments} --format json", read)


OXLINT = Check(
    "node_modules/.bin/oxlint . --format unix",
    matching(r"^(?P<path>\S+?):(?P<line>\d+):\d+: (?P<message>.*) \[(?P<severity>Error|Warning)/?(?P<code>.*)\]$"),
)
SVELTE_CHECK = Check(
    "node_modules/.bin/svelte-kit sync && node_modules/.bin/svelte-check --tsconfig ./tsconfig.json --output machine",
    matching(r'^\d+ (?P<severity>ERROR|WARNING) "(?P<path>.*?)" (?P<line>\d+):\d+ "(?P<message>.*)"$'),
    checks_types=True,
)
BIOME = Check(
    "node_modules/.bin/biome check . --reporter=github --max-diagnostics=none",
    lambda output, root: [
        evolve(found, line=0) if found.code == "format" else found for found in _BIOME_FINDINGS(output, root)
    ],
)
CSPELL = Check(
    "node_modules/.bin/cspell --cache --no-progress '**/*'",
    matching(r"^(?P<path>\S+):(?P<line>\d+):\d+ - (?P<message>.*)$"),
)


def prettier(targets):
    return Check(
        f"node_modules/.bin/prettier --check {targets}", matching(r"^\[(?:warn|error)\] (?P<path>\S+\w)(?::|$)")
    )


def lumino(root):
    shutil.copytree(downloads.debian_source("lumino=2024.3.25-1", "trixie"), root, dirs_exist_ok=True, symlinks=True)
    # Debian leaves out the copy of Yarn that the repository holds.
    yarn = downloads.npm("@yarnpkg/cli-dist@3.6.0") / "bin/yarn.js"
    registry = node("npm", "config", "get", "registry").stdout.strip().removesuffix("/")
    variables = {"YARN_IGNORE_PATH": "1", "YARN_ENABLE_TELEMETRY": "0", "YARN_NPM_REGISTRY_SERVER": registry}
    node("node", yarn, "install", "--immutable", "--mode=skip-build", cwd=root, **variables)
    node("sh", "-c", "node_modules/.bin/tsc --build packages/*/tsconfig.json", cwd=root)


def graphql(root):
    release = downloads.debian_source("node-graphql=16.8.1-2", "trixie")
    shutil.copytree(release, root, dirs_exist_ok=True, symlinks=True)
    node("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=root)


def sveltekit(root):
    options = ("--template", "demo", "--types", "ts", "--add", "eslint", "--no-install")
    node("npx", "--yes", "sv@0.17.1", "create", root.name, *options, cwd=root.parent)
    node("npm", "install", *_PINNED, cwd=root)


def vue(root):
    options = ("--ts", "--router", "--pinia", "--eslint", "--vitest")
    node("npx", "--yes", "create-vue@3.24.0", *options, root.name, cwd=root.parent)
    node("npm", "install", *_PINNED, cwd=root)


def t3(root):
    options = ("--CI", "--noGit", "--noInstall", "--trpc", "--drizzle", "--nextAuth", "--appRouter", "--biome")
    node("npx", "--yes", "create-t3-app@7.40.0", root.name, *options, cwd=root.parent)
    node("npm", "install", *_PINNED, "--save-dev", "@biomejs/biome@2.3.8", cwd=root)  # Its settings need this release.
    # The scaffold does this too, when it installs the packages itself.
    node("node_modules/.bin/biome", "check", "--write", "--unsafe", cwd=root)


_LUMINO_PROJECTS = "packages/*/tsconfig.json packages/*/tests examples/*/tsconfig.json"
_GAME, _ABOUT = "src/routes/sverdle", "src/routes/about"
_LOADER = "export const load = () => ({ team: 'Svelte' });"
_USES_LOADER = "\tlet { data } = $props();\n</script>\n\n<p>{data.team}</p>"
_POSTS = "src/server/api/routers/post.ts"
_GREETING = "src/components/HelloWorld.vue"


def cached_eslint(arguments):
    """Its cache goes by each file's own text, so it can repeat an error that another file has caused. CI has none."""
    timed = eslint(f"--cache {arguments}")
    # A run without `--cache` deletes the cache that it is pointed at.
    return evolve(timed, is_judge=False), evolve(eslint(f"--cache-location .unused {arguments}"), is_timed=False)


PROJECTS = [
    Project(
        name="lumino",
        checked_by="tsc in 17 packages, ESLint, Prettier",
        is_monorepo=True,
        prepare=lumino,
        # Its scripts start `tsc --build` in each of these folders in turn.
        checks=(
            evolve(compiler(f"tsc --build --verbose {_LUMINO_PROJECTS}"), is_judge=False),
            # Without `--force` it skips a project that imports the edited package but has no reference to it.
            evolve(compiler(f"tsc --build --force --verbose {_LUMINO_PROJECTS}"), is_timed=False),
            prettier('"**/*{.ts,.tsx,.js,.jsx,.css,.json,.md}"'),
            *cached_eslint("--ext .js,.jsx,.ts,.tsx ."),
        ),
        sources=("packages/**/*.ts", "examples/**/*.ts"),
        edited=("packages/*/src/**/*.ts",),
        environment=environment,
    ),
    Project(
        name="graphql",
        checked_by="tsc, ESLint, Prettier, CSpell",
        prepare=graphql,
        checks=(compiler("tsc"), *cached_eslint("--max-warnings 0 ."), prettier("."), CSPELL),
        sources=("src/**/*.ts",),
        edited=("src/*/*.ts", "src/validation/rules/*.ts"),
        environment=environment,
    ),
    Project(
        name="t3",
        checked_by="tsc, Biome",
        prepare=t3,
        checks=(BIOME, compiler("tsc --noEmit")),
        sources=("src/**/*.ts", "src/**/*.tsx"),
        edited=("src/**/*.ts", "src/**/*.tsx"),
        extra_edits=(
            Replacement("body", _POSTS, "Hello ${input.text}", "Good day, ${input.text}"),
            Replacement("rename", _POSTS, "getLatest:", "getNewest:"),
            Replacement("layout", _POSTS, "return post ?? null;", "return post  ??  null"),
            Replacement("lint", "src/app/_components/post.tsx", 'type="submit"', ""),
        ),
        environment=environment,
    ),
    Project(
        name="sveltekit",
        checked_by="svelte-check, ESLint",
        prepare=sveltekit,
        checks=(SVELTE_CHECK, eslint(".")),
        sources=("src/**/*.ts", "src/**/*.svelte"),
        edited=("src/**/*.ts", "src/**/*.svelte"),
        extra_edits=(
            Replacement("page-data", f"{_GAME}/+page.server.ts", "guesses: game.guesses,", "tries: game.guesses,"),
            Replacement("page-data", f"{_GAME}/game.ts", "\tanswers: string[];", "\tanswers: number[];"),
            Replacement("route", "src/routes/Header.svelte", "resolve('/about')", "resolve('/team')"),
            Replacement(
                "property",
                "src/routes/Counter.svelte",
                "\tconst count = new Spring(0);",
                (
                    "\tlet { step }: { step: number } = $props();\n\tconst count = new Spring(0);\n"
                    "\t$effect(() => void count.set(step));"
                ),
            ),
            # These two are right together, but the types that are on disk know nothing of the new loader.
            Replacement("body", f"{_ABOUT}/+page.ts", "export const csr", f"{_LOADER}\n\nexport const csr"),
            Replacement("page-data", f"{_ABOUT}/+page.svelte", "</script>", _USES_LOADER),
            Replacement("lint", f"{_GAME}/+page.svelte", "as letter, index (index)}", "as letter}"),
        ),
        environment=environment,
    ),
    Project(
        name="vue",
        checked_by="vue-tsc, oxlint, ESLint",
        prepare=vue,
        checks=(
            compiler("vue-tsc --build"),
            OXLINT,
            eslint(". --cache"),
            Check("node_modules/.bin/vite build", is_static=False),
        ),
        sources=("src/**/*.ts", "src/**/*.vue"),
        edited=("src/**/*.ts", "src/**/*.vue"),
        extra_edits=(
            Replacement("misspell", "src/stores/counter.ts", "count.value++", "count.values++"),
            Replacement("body", "src/stores/counter.ts", "count.value * 2", "count.value + count.value"),
            Replacement("property", _GREETING, "msg: string", "msg: number"),
            Replacement("property", _GREETING, "msg: string", "msg: string\n  tone: string"),
            Replacement("template", _GREETING, "{{ msg }}", "{{ message }}"),
            Replacement("body", _GREETING, "What's next?", "What now?"),
            Replacement("slot", "src/components/WelcomeItem.vue", 'name="heading"', 'name="title"'),
            Replacement("export", "src/router/index.ts", "export default router", "export { router }"),
            Replacement("import", "src/views/HomeView.vue", "/TheWelcome.vue", "/Welcome.vue"),
            Replacement("lint", "src/App.vue", '<RouterLink to="/">', '<RouterLink v-for="n in 2" :to="`/${n}`">'),
            Replacement("lint", "src/components/TheWelcome.vue", "() => fetch(", "(): any => fetch("),
        ),
        environment=environment,
    ),
]
