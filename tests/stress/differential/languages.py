"""How the trial's statements are written in Python and in TypeScript, and where their modules lie.

In a form, `|` marks a place where a line may break, and each `>` after it one level of indentation.
"""

import json
import posixpath
import re
from typing import ClassVar

from attrs import frozen

_BREAK = re.compile(r"( ?)\|(>*)")


@frozen
class Style:
    """How one project lays out its code."""

    wraps: bool
    has_semicolons: bool

    def lay_out(self, code):
        if not self.wraps:
            return _BREAK.sub(r"\1", code if self.has_semicolons else code.removesuffix(";"))
        code = _BREAK.sub(lambda found: "\n" + "    " * len(found[2]), code)
        return re.sub(r"\n\s*\n", "\n", code if self.has_semicolons else code.replace(";", ""))


class Python:
    comment, suffix, stub_suffix, package_file = "#", ".py", ".pyi", "__init__.py"
    types: ClassVar = {"int": "1", "str": '"a"'}
    settings: ClassVar = {"ty.toml": ""}
    other_settings: ClassVar = {"ty.toml": '[rules]\ninvalid-assignment = "ignore"\n'}
    library_file = "random.py"
    """A project's file of this name takes the place of something that the language provides."""
    library_user = ("import random", "{value}: int = random.randint(1, 2)")
    library_text = "def randint(a: int) -> int: return a"
    function = "def {name}(|>{parameters}|) -> {type}: |>return {literal}"
    classes = (
        "class {name}:\n    size: {type} = {literal}\n    def get(self) -> {type}: |>>return {literal}",
        "class {name}:\n    def __init__(self) -> None: |>>self.size = {literal}\n"
        "    def get(self) -> {type}: |>>return {literal}",
    )
    stub_classes = ("class {name}:\n    size: {type}\n    def get(self) -> {type}: ...",)
    instance = "{name}()"
    constant = "{name} = {expression}"
    stub_function = "def {name}({parameters}) -> {type}: ..."
    stub_constant = "{name}: {type}"
    use = "{value}: {type} = {expression}"
    import_name = re_export = "from {module} import {name}"
    import_all = "from {module} import *"
    import_module = "import {module} as {alias}"
    typo = "{value} = = 1"
    header = ()
    module_in_line = re.compile(r"^(?:from|import) ([\w.]+)")

    def specifier(self, module, importer):
        return module.replace("/", ".")

    def module_of(self, specifier, importer):
        return specifier.replace(".", "/")


class TypeScript:
    comment, suffix, stub_suffix, package_file = "//", ".ts", ".d.ts", "index.ts"
    types: ClassVar = {"number": "1", "string": '"a"'}
    _options: ClassVar = {"strict": True, "noEmit": True, "lib": ["es5"], "types": [], "module": "preserve"}
    settings: ClassVar = {"package.json": "{}", "tsconfig.json": json.dumps({"compilerOptions": _options})}
    other_settings: ClassVar = {"tsconfig.json": json.dumps({"compilerOptions": _options | {"lib": ["es2015"]}})}
    library_file = "globals.d.ts"
    library_user = ("export const {value}: number = Math.sign(1);",)
    library_text = "interface Math { sign(a: number): number }"
    function = "export function {name}(|>{parameters}|): {type} {{ |>return {literal}; |}}"
    stub_classes = (
        "export interface {name} {{ |>size: {type}; |>get(): {type}; |}}",
        "export declare class {name} {{ |>size: {type}; |>get(): {type}; |}}",
    )
    classes = (
        *stub_classes,
        "export class {name} {{ |>size: {type} = {literal}; |>get(): {type} {{ |>>return {literal}; |>}} |}}",
        "export abstract class {name} {{ |>abstract size: {type}; |>abstract run(): void; "
        "|>get() {{ |>>return {literal}; |>}} |}}",
    )
    instance = "({{}} as {name})"
    constant = "export const {name} = {expression};"
    stub_function = "export declare function {name}({parameters}): {type};"
    stub_constant = "export declare const {name}: {type};"
    use = "export const {value}: {type} = {expression};"
    import_name = 'import {{ |>{name} |}} from "{module}";'
    re_export = 'export {{ {name} }} from "{module}";'
    import_all = 'export * from "{module}";'
    import_module = 'import * as {alias} from "{module}";'
    typo = "export const {value} = ;"
    header = ("export {};",)
    module_in_line = re.compile(r'from "([^"]+)"')

    def specifier(self, module, importer):
        relative = posixpath.relpath(f"/{module}", f"/{posixpath.dirname(importer)}")
        return relative if relative.startswith(".") else f"./{relative}"

    def module_of(self, specifier, importer):
        return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
