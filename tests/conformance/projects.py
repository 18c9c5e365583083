"""Projects shaped as real ones are: a class in one module, whose method a class in another module calls."""

from attrs import evolve

from tests.support import samples


def _reshaped(sample, files, **fields):
    """It keeps the sample's file with an old error, which the checks other than the broken caller edit."""
    return evolve(sample, files={sample.legacy: sample.files[sample.legacy], **files}, **fields)


PYTHON = _reshaped(
    samples.PYTHON,
    {
        "pyproject.toml": samples.PYTHON.files["pyproject.toml"],
        "zoo/__init__.py": "from .feed import Feeder as Feeder\n",
        "zoo/feed.py": "class Feeder:\n    def ration(self, weight: int) -> int:\n        return weight // 10\n",
        "staff/__init__.py": "",
        "staff/keeper.py": "from zoo import Feeder\n\n\nclass Keeper:\n"
        "    def lunch(self, feeder: Feeder) -> int:\n        return feeder.ration(80)\n",
    },
    caller="staff/keeper.py:6",
)
TYPESCRIPT = _reshaped(
    samples.TYPESCRIPT,
    {
        **{name: samples.TYPESCRIPT.files[name] for name in ("package.json", "tsconfig.json", "zoo/index.ts")},
        "zoo/feed.ts": "export class Feeder {\n  ration(weight: number) {\n    return weight / 10;\n  }\n}\n",
        "staff/keeper.ts": 'import type { Feeder } from "../zoo";\n\nexport class Keeper {\n'
        "  lunch(feeder: Feeder) {\n    return feeder.ration(80);\n  }\n}\n",
    },
    caller="staff/keeper.ts:5",
)
DENO = {
    "deno.json": "{}\n",
    "zoo/feed.ts": TYPESCRIPT.files["zoo/feed.ts"],
    "staff/keeper.ts": TYPESCRIPT.files["staff/keeper.ts"].replace("../zoo", "../zoo/feed.ts"),
}
GO = _reshaped(
    samples.GO,
    {
        "go.work": "go 1.22\n\nuse (\n\t.\n\t./keeper\n)\n",
        "go.mod": samples.GO.files["go.mod"],
        "feed/feed.go": "package feed\n\ntype Feeder struct{}\n\n"
        "func (Feeder) Ration(weight int) int { return weight / 10 }\n",
        "keeper/go.mod": "module keeper\n\ngo 1.22\n",
        "keeper/keeper.go": 'package keeper\n\nimport "zoo/feed"\n\ntype Keeper struct{ Feeder feed.Feeder }\n\n'
        "func (k Keeper) Lunch() int { return k.Feeder.Ration(80) }\n",
    },
    caller="keeper/keeper.go:7",
)
_CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'.format
RUST = _reshaped(
    samples.RUST,
    {
        "Cargo.toml": _CRATE("zoo") + '\n[workspace]\nmembers = ["staff"]\n',
        "src/lib.rs": "pub mod attic;\npub mod feed;\n",
        "src/feed.rs": "pub struct Feeder;\n\nimpl Feeder {\n"
        "    pub fn ration(&self, weight: u32) -> u32 {\n        weight / 10\n    }\n}\n",
        "staff/Cargo.toml": _CRATE("staff") + '\n[dependencies]\nzoo = { path = ".." }\n',
        "staff/src/lib.rs": "pub struct Keeper(pub zoo::feed::Feeder);\n\nimpl Keeper {\n"
        "    pub fn lunch(&self) -> u32 {\n        self.0.ration(80)\n    }\n}\n",
    },
    caller="staff/src/lib.rs:5",
)
CPP = evolve(
    samples.C,
    files={
        "compile_flags.txt": "-xc++\n-std=c++17\n-Iinclude\n",
        "include/feed.h": "class Feeder {\n public:\n  int ration(int weight) const;\n};\n",
        "staff/keeper.cc": '#include "feed.h"\n\nstruct Keeper {\n'
        "  int lunch(const Feeder& feeder) { return feeder.ration(80); }\n};\n",
        "attic.cc": samples.C.files["attic.c"],
    },
    library="include/feed.h",
    caller="staff/keeper.cc:4",
    legacy="attic.cc",
)
PHP = {
    "composer.json": '{"autoload": {"psr-4": {"Zoo\\\\": "src/"}}}\n',
    "src/Feed/Feeder.php": "<?php\nnamespace Zoo\\Feed;\n\nclass Feeder {\n"
    "  public static function ration(int $weight): int { return $weight; }\n}\n",
    "src/Staff/Keeper.php": "<?php\nnamespace Zoo\\Staff;\n\nuse Zoo\\Feed\\Feeder;\n\nclass Keeper {\n"
    "  public function lunch(): int { return Feeder::ration(80); }\n}\n",
}
_POM = '<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>{}</project>\n'.format
_ARTIFACT = "<groupId>zoo</groupId><artifactId>{}</artifactId><version>1</version>".format
JAVA = {
    "pom.xml": _POM(
        f"{_ARTIFACT('zoo')}<packaging>pom</packaging><modules><module>feed</module><module>staff</module></modules>"
    ),
    "feed/pom.xml": _POM(f"<parent>{_ARTIFACT('zoo')}</parent><artifactId>feed</artifactId>"),
    "staff/pom.xml": _POM(
        f"<parent>{_ARTIFACT('zoo')}</parent><artifactId>staff</artifactId>"
        f"<dependencies><dependency>{_ARTIFACT('feed')}</dependency></dependencies>"
    ),
    "feed/src/main/java/feed/Feeder.java": "package feed;\n\npublic class Feeder {\n"
    "  public int ration(int weight) { return weight / 10; }\n}\n",
    "staff/src/main/java/staff/Keeper.java": "package staff;\n\nimport feed.Feeder;\n\npublic class Keeper {\n"
    "  public int lunch(Feeder feeder) { return feeder.ration(80); }\n}\n",
}
# With a build file, the server would run the build and download what it needs.
KOTLIN = {
    "feed/Feeder.kt": "package feed\n\nclass Feeder {\n    fun ration(weight: Int): Int = weight / 10\n}\n",
    "staff/Keeper.kt": "package staff\n\nimport feed.Feeder\n\nclass Keeper {\n"
    "    fun lunch(feeder: Feeder): Int = feeder.ration(80)\n}\n",
}
