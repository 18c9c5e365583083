"""The same small project in each language: a library, a caller that nobody opens, and old errors."""

from attrs import frozen


@frozen(kw_only=True)
class Sample:
    files: dict[str, str]
    library: str
    widen: tuple[str, str]
    """The replacement in the library that breaks the caller."""
    caller: str
    """Where it then fails."""
    legacy: str
    """Has one old error, on its last line."""
    twin: str
    """A line with the same mistake."""
    comment: str
    syntax_error: str


PYTHON = Sample(
    files={
        "pyproject.toml": '[project]\nname = "zoo"\nversion = "1"\n',
        "zoo/__init__.py": "from .feed import ration as ration\n",
        "zoo/feed.py": "def ration(weight: int) -> int:\n    return weight // 10\n",
        "keeper.py": "from zoo import ration\n\nLUNCH = ration(80)\n",
        "attic.py": "# top\nfirst = nowhere\n",
    },
    library="zoo/feed.py",
    widen=("weight: int", "weight: int, age: int"),
    caller="keeper.py:3",
    legacy="attic.py",
    twin="second = nowhere\n",
    comment="# top\n",
    syntax_error="def (\n",
)
PLAIN_EXPORT = {"zoo/__init__.py": "from .feed import ration\n"}  # ty renames nothing beyond an alias
TYPESCRIPT = Sample(
    files={
        "package.json": '{"name": "zoo"}\n',
        "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "types": []}}\n',
        "zoo/index.ts": 'export * from "./feed";\n',
        "zoo/feed.ts": "export function ration(weight: number) {\n  return weight / 10;\n}\n",
        "keeper.ts": 'import { ration } from "./zoo";\n\nexport const lunch = ration(80);\n',
        "attic.ts": "// top\nexport const first = nowhere;\n",
    },
    library="zoo/feed.ts",
    widen=("weight: number", "weight: number, age: number"),
    caller="keeper.ts:3",
    legacy="attic.ts",
    twin="export const second = nowhere;\n",
    comment="// top\n",
    syntax_error="const text = `open\n",
)
GO = Sample(
    files={
        "go.mod": "module zoo\n\ngo 1.22\n",
        "feed/feed.go": "package feed\n\nfunc Ration(weight int) int { return weight / 10 }\n",
        "keeper/keeper.go": 'package keeper\n\nimport "zoo/feed"\n\nvar Lunch = feed.Ration(80)\n',
        "attic/attic.go": "package attic\n\n// top\nvar First = nowhere\n",
    },
    library="feed/feed.go",
    widen=("weight int", "weight, age int"),
    caller="keeper/keeper.go:5",
    legacy="attic/attic.go",
    twin="var Second = nowhere\n",
    comment="// top\n",
    syntax_error="func (\n",
)
RUST = Sample(
    files={
        "Cargo.toml": '[package]\nname = "zoo"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub mod attic;\npub mod feed;\npub mod keeper;\n",
        "src/feed.rs": "pub fn ration(weight: u32) -> u32 {\n    weight / 10\n}\n",
        "src/keeper.rs": "pub fn lunch() -> u32 {\n    crate::feed::ration(80)\n}\n",
        "src/attic.rs": "// top\npub fn first() -> u32 { nowhere }\n",
    },
    library="src/feed.rs",
    widen=("weight: u32", "weight: u32, _age: u32"),
    caller="src/keeper.rs:2",
    legacy="src/attic.rs",
    twin="pub fn second() -> u32 { nowhere }\n",
    comment="// top\n",
    syntax_error="pub fn broken( {\n",
)
C = Sample(
    files={
        "compile_flags.txt": "-xc\n-std=c11\n",
        "feed.h": "int ration(int weight);\n",
        "keeper.c": '#include "feed.h"\n\nint lunch(void) { return ration(80); }\n',
        "attic.c": "// top\nint first(void) { return nowhere; }\n",
    },
    library="feed.h",
    widen=("int weight", "int weight, int age"),
    caller="keeper.c:3",
    legacy="attic.c",
    twin="int second(void) { return nowhere; }\n",
    comment="// top\n",
    syntax_error="int broken(void) {\n",
)

BY_SERVER = {
    "ty": PYTHON,
    "pyright": PYTHON,
    "basedpyright": PYTHON,
    "pyrefly": PYTHON,
    "tsc": TYPESCRIPT,
    "typescript-language-server": TYPESCRIPT,
    "tsserver": TYPESCRIPT,
    "gopls": GO,
    "rust-analyzer": RUST,
    "clangd": C,
}
