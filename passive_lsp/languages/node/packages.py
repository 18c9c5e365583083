"""Tells which of TypeScript's errors only follow from packages that are declared, but not installed."""

import os
import re
from functools import cached_property
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.core.render import some

REQUIRED = ("dependencies", "devDependencies")
OPTIONAL = ("peerDependencies", "optionalDependencies")

# These are the compiler's codes, and the texts are its English messages.
_UNRESOLVED = {"2307", "2664", "2732", "2792", "2882", "7016"}
_UNKNOWN_NAME = {"2304", "2503", "2552"}
_SUGGESTS_TYPES = {"2580", "2581", "2582", "2584", "2591", "2592", "2593", "2867", "2868"}
_CONFIGURATION = {"2354", "2688", "5083", "6053"}
_JSX = {"2786", "2874", "2875", "7026"}
# What an unresolved import gives has the type `any`, which spreads to other files.
_UNTYPED = {"2347", "2571", "2578", "2698", "7005", "7006", "7019", "7031", "7034", "7053", "18046"}
# A type lacks the members that it would inherit from a package, and a module those that it would export again.
_LACKS_MEMBER = {"2339", "2353", "2551", "2559", "2561", "2607", "2741", "4112", "4113"}
_LACKS_EXPORT = {"2305", "2459", "2460", "2614", "2694", "2724"}
_MISMATCH = {"2322", "2344", "2345", "2352", "2554", "2739", "2740", "2769"}
# Without a package's types, its assertions narrow nothing, and a call such as `process.exit()` seems to return.
_NOT_NARROWED = {"2355", "2366", "2454", "2531", "2532", "2533", "2534", "2722", "7029", "7030"}
_NOT_NARROWED |= {"18047", "18048", "18049"}
_NEEDS_TYPES = _LACKS_MEMBER | _LACKS_EXPORT | _MISMATCH | _NOT_NARROWED
_PRIMITIVE = "'(string|number|boolean|bigint)'"
_NEEDS_NO_PACKAGE = re.compile(
    rf"(?i)type {_PRIMITIVE} is not assignable to (parameter of )?type {_PRIMITIVE}|on type {_PRIMITIVE}"
    r"|^Expected [1-9][\d-]* arguments"
)
_GLOBALS = re.compile(
    r"__dirname|__filename|global|process|require|module|exports|Buffer\w*|NodeJS|console|crypto|performance|fetch"
    r"|(set|clear)(Timeout|Interval|Immediate)|queueMicrotask|structuredClone|atob|btoa|URL\w*|Text(En|De)coder"
    r"|Abort\w+|Blob|File|FormData|Headers|Request\w*|Response\w*|\w+Stream|Event\w*|WebSocket"
    r"|describe|it|test|suite|expect|(before|after)(Each|All)?|vi|cy|JSX|\$"
)
_BUILT_IN = re.compile(
    r"node:.*|assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel|dns"
    r"|events|fs|http[2s]?|inspector|module|net|os|path|perf_hooks|process|querystring|readline|repl|stream"
    r"|string_decoder|timers|tls|tty|url|util|v8|vm|wasi|worker_threads|zlib"
)
_DECLARED_FUNCTION = re.compile(r"\s*(export\s+)?(default\s+)?(async\s+)?function\b[^{]*")
_SOURCE = re.compile(r"(\.[cm]?[jt]sx?|/[^.]*)$")


class MissingPackages:
    """What one file lacks, as the disk is now. It is made anew for each result."""

    def __init__(self, workspace: Path, path: str, report: FileDiagnostics) -> None:
        self._folder, self._report = (workspace / path).parent, report
        self._above = folders_above(self._folder, workspace)
        places = (f"{folder}/node_modules" for folder in (self._folder, *self._folder.parents))
        self._homes = list(filter(os.path.isdir, places))
        self._required, self._optional = self._lacking(REQUIRED), self._lacking(OPTIONAL)

    def notice_for(self, diagnostic: Diagnostic) -> str:
        """What to say in place of this error. It is empty if an installation would not mend the error."""
        if not (self._required or self._optional) or not self._explains(diagnostic):
            return ""
        if marked(self._above, [".pnp.cjs", ".pnp.js"]):
            cause = "The checker cannot read the packages that Yarn Plug'n'Play installs"
        elif any(self._is_installed(name) for name in self._declared(REQUIRED)):
            cause = f"Declared in package.json, but not installed: {some(sorted(self._required or self._optional))}"
            return f"{cause}. Errors that may follow from that are not listed."
        else:
            cause = "The dependencies in package.json are not installed"
        return f"{cause}, so errors that may follow from that are not listed."

    def _explains(self, diagnostic: Diagnostic) -> bool:
        code, message = diagnostic.code, diagnostic.message
        quoted = found[1] if (found := re.search(r"""'"?(.*?)"?'""", message)) else ""
        if code in _UNRESOLVED:
            return self._would_resolve(quoted)
        if not self._required or not code.isdigit() or _NEEDS_NO_PACKAGE.search(message):
            return False
        if code in _SUGGESTS_TYPES or (code in _UNKNOWN_NAME and _GLOBALS.fullmatch(quoted)):
            return self._lacks_globals or self._lacks_base_configuration
        if code in _UNKNOWN_NAME:
            return self._would_declare(quoted)
        if code == "7006" and _DECLARED_FUNCTION.fullmatch(self._report.line_of(diagnostic)[: diagnostic.column - 1]):
            return False  # Only a callback gets its parameters' types from elsewhere.
        if self._lacks_base_configuration or code in _CONFIGURATION | _JSX | _UNTYPED:
            return True
        return code in _NEEDS_TYPES and (self._lacks_globals or self._names_missing_package)

    def _would_resolve(self, specifier: str) -> bool:
        package = package_of(specifier)
        if {package, _types_of(package)} & (self._required | self._optional):
            return True
        if not self._required:
            return False
        if _BUILT_IN.fullmatch(package):
            return self._lacks_globals
        # Frameworks declare modules such as `*.css`, `$app/state` and `astro:content`.
        is_asset = not _SOURCE.search(f"/{specifier}")
        if specifier.startswith("."):
            return "/$" in specifier or (is_asset and os.path.lexists(self._folder / specifier.partition("?")[0]))
        is_alias = specifier.startswith(("@/", "~", "#"))
        return bool(re.match(r"\$|\w+:", specifier)) or (is_alias and (is_asset or self._lacks_base_configuration))

    def _would_declare(self, name: str) -> bool:
        """A global may be named after its package, as `chrome` is, or come from a package that holds only types."""
        is_namesake = any(name.lower() in re.split("[@/.-]", package) for package in self._required)
        return is_namesake or (name[:1].isupper() and any(package.endswith("types") for package in self._required))

    @cached_property
    def _lacks_globals(self) -> bool:
        """Packages of types can also come with other packages, so with nothing installed they are taken as lacking."""
        listed = (package_of(name) for _, name in self._configured("compilerOptions.types"))
        return (
            any(name.startswith("@types/") or name.endswith("types") for name in self._required)
            or not self._required.isdisjoint(listed)
            or self._required >= self._declared(REQUIRED) - {"typescript"}
        )

    @cached_property
    def _lacks_base_configuration(self) -> bool:
        """The compiler then runs with other options, and almost any error can follow."""
        return any(
            not (os.path.lexists(folder / base) or os.path.lexists(folder / f"{base}.json"))
            if base.startswith(".")
            else package_of(base) in self._required
            for folder, base in self._configured("extends")
        )

    @cached_property
    def _names_missing_package(self) -> bool:
        return not self._required.isdisjoint(map(package_of, specifiers_in(self._report.text or "")))

    def _configured(self, key: str) -> list[tuple[Path, str]]:
        """The values of a key in the compiler's configurations above the file, each with its folder."""
        files = (file for folder in self._above for file in folder.glob("[jt]sconfig*.json"))
        return [(f.parent, value) for f in files for value in _strings(read_marker(f.parent, f"{f.name}#{key}"))]

    def _declared(self, keys: tuple[str, ...]) -> set[str]:
        return {name for folder in self._above for name in declared_in(folder, keys)}

    def _lacking(self, keys: tuple[str, ...]) -> set[str]:
        return {name for name in self._declared(keys) if not self._is_installed(name)}

    def _is_installed(self, name: str) -> bool:
        return any(os.path.isdir(f"{home}/{name}") for home in self._homes)  # noqa: PTH112 - there may be hundreds


def may_follow_from_missing_types(diagnostic: Diagnostic) -> bool:
    return diagnostic.code in _UNTYPED | _NEEDS_TYPES and not _NEEDS_NO_PACKAGE.search(diagnostic.message)


def is_about_import(diagnostic: Diagnostic) -> bool:
    return diagnostic.code in _UNRESOLVED | _LACKS_EXPORT


def is_untyped(diagnostic: Diagnostic) -> bool:
    return diagnostic.code in _UNTYPED


def declared_in(folder: Path, keys: tuple[str, ...]) -> set[str]:
    tables = (read_marker(folder, f"package.json#{key}") for key in keys)
    return {name for table in tables if isinstance(table, dict) for name in table}


def specifiers_in(text: str) -> list[str]:
    return re.findall(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""", text)


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _types_of(package: str) -> str:
    return "@types/" + package.removeprefix("@").replace("/", "__")


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
