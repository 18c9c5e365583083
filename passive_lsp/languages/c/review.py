"""The doubts about clangd's findings, where the project's compiler is not Clang or its flags are unknown."""

import re
from collections.abc import Iterable

from passive_lsp.core.diagnostic import Diagnostic, Doubt, Effect, FileDiagnostics, doubted
from passive_lsp.language import Review
from passive_lsp.languages.c.compile_database import CompileDatabase

_ONLY_CLANG = Doubt(Effect.DROPPED, "it is a warning of Clang's, and the project is built with GCC")
_MAY_DIFFER = Doubt(
    Effect.UNSURE,
    "GCC, which builds the project, may accept it",
    "The checker is Clang and the project's compiler is GCC, which does not warn of all the same things.",
)
# Both compilers give these for the same code, under the same flags.
_ALIKE = re.compile(
    r"-W(unused-(variable|parameter|function|label|but-set-variable|local-typedef|result)|return-(type|mismatch)"
    r"|implicit-(function-declaration|int)|format(-extra-args|-insufficient-args|-security)?|sign-compare|switch"
    r"|reorder(-ctor)?|deprecated-declarations|macro-redefined|missing-prototypes|vla|undef|excess-initializers)"
)
# GCC has these too, but draws the line elsewhere, or calls an error what Clang calls a warning.
_SIMILAR = re.compile(
    r"-W(uninitialized|parentheses|shadow|conversion|sign-conversion|float-conversion|int-conversion|pointer-sign"
    r"|incompatible-[\w-]+|c\+\+11-narrowing|array-bounds|division-by-zero|return-stack-address|unused-value"
    r"|implicit-fallthrough|misleading-indentation|missing-field-initializers|delete-[\w-]+|non-virtual-dtor|cast-qual"
    r"|old-style-cast|double-promotion|float-equal|pointer-integer-compare|int-to-pointer-cast|pointer-to-int-cast"
    r"|shift-[\w-]+|unsequenced|infinite-recursion|switch-enum|nonnull|writable-strings|strict-prototypes|comment)"
)
_UNDECLARED = re.compile(r"(?:No member named|undeclared (?:identifier|function)|Unknown type name) '(\w+)'")


class CReview(Review):
    def missed_definition(self, diagnostic: Diagnostic) -> str:
        missed = _UNDECLARED.search(diagnostic.message)
        return rf"\b{missed[1]}\b" if missed else ""

    def doubt(self, report: FileDiagnostics) -> Iterable[Diagnostic]:
        database, file = self.resolved.build, self.resolved.workspace / report.diagnostics[0].path
        if not (isinstance(database, CompileDatabase) and database.uses_gcc(file)):
            return report.diagnostics
        return [doubted(d, _doubt_under_gcc(d.code)) for d in report.diagnostics]


def _doubt_under_gcc(code: str) -> Doubt | None:
    if not code.startswith("-W") or _ALIKE.fullmatch(code):
        return None
    return _MAY_DIFFER if _SIMILAR.fullmatch(code) else _ONLY_CLANG
