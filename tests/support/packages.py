"""Installs made-up packages, leaving on the disk what pip and npm leave."""

import json
import shutil

FUNCTIONS = {
    "py": {"1": "def weigh(grams: int) -> None: ...\n", "2": "def weigh(grams: int, unit: str) -> None: ...\n"},
    "ts": {
        "1": "export function weigh(grams: number): void;\n",
        "2": "export function weigh(grams: number, unit: string): void;\n",
    },
}


def pip_install(packages, version, name="crate_scales", module="scales"):
    """With no version it uninstalls. Version 2 wants one more argument than version 1."""
    for folder in (packages / module, *packages.glob(f"{name}-*.dist-info")):
        shutil.rmtree(folder, ignore_errors=True)
    if version:
        (packages / module).mkdir()
        (packages / module / "__init__.py").write_text(FUNCTIONS["py"][version])
        (packages / module / "py.typed").touch()
        (metadata := packages / f"{name}-{version}.0.dist-info").mkdir()
        (metadata / "RECORD").write_text(f"{module}/__init__.py,,\n{metadata.name}/RECORD,,\n")


def npm_install(packages, version, name="scales"):
    shutil.rmtree(packages / name, ignore_errors=True)
    if version:
        (packages / name).mkdir(parents=True)
        (packages / name / "package.json").write_text(json.dumps({"name": name, "version": f"{version}.0.0"}))
        (packages / name / "index.d.ts").write_text(FUNCTIONS["ts"][version])
    (packages / ".package-lock.json").write_text(json.dumps({name: version}))
